-- Tool spans and hand-offs, each call once. A tool span is a delegation if an agent runs inside it.
-- Grain: one row per call or hand-off that has a span. Key: n.
-- Needs: _span_ancestors where kind in ('tool', 'handoff')
create or replace view _span_tools as
with parts as (
    select
        holder_n as n,
        arg_max(columns('^(input|output|call_id)$'), n) as 'part_\0',
        arg_max_null(error, n) as part_error
    from _span_ancestors
    where kind = 'tool_part' and holder_kind = 'tool'
    group by holder_n
),

tools as (
    select
        n, end_n, run_id, event_id, started_at, ended_at, kind, party, scope, holder_n, agent_n, is_paused,
        coalesce(name, span_name) as name,
        coalesce(input, part_input) as input,
        coalesce(output, part_output) as output,
        coalesce(call_id, part_call_id) as call_id,
        coalesce(error, part_error) as error,
        n in (select holder_n from _span_ancestors where kind = 'agent' and holder_n > 0) as delegates
    from _span_ancestors
    left join parts using (n)
    where kind in ('tool', 'handoff')
        -- A span that names no tool and holds some is a batch of them.
        and (name is not null
            or n not in (select holder_n from _span_ancestors where kind = 'tool' and holder_n > 0))
),

-- Side by side, two spans with one id at one time are one call. Ids alone get reused.
gaps as (
    select
        *,
        call_id is null or coalesce(started_at >= max(ended_at) over (
            partition by run_id, agent_n, name, call_id order by n
            rows between unbounded preceding and 1 preceding), true) as is_apart
    from tools
),

overlapping as (
    select
        *,
        max(n) filter (is_apart) over (partition by run_id, agent_n, name, call_id order by n) as first_n
    from gaps
),

turns as (
    select *, dense_rank() over (partition by first_n, scope order by input) as turn from overlapping
)

select
    arg_min(columns(* exclude (kind, delegates, is_apart, first_n, turn)), n),
    case when bool_or(delegates and kind = 'tool') then 'delegation' else min(kind) end as kind
from turns
group by first_n, turn;
