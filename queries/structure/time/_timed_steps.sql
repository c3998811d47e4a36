-- Agents, calls and other spans as one tree of time, in microseconds. A run is its root, with the
-- negative of its first `n`. A step that outlasts its parent, such as an agent in the background,
-- hangs from the trace's root span if that lasts long enough, and else from the run.
-- Grain: one row per run or step that took time. Key: n.
-- Needs: _run_extents where ended_at > started_at
create or replace view _timed_steps as
with recursive all_steps as (
    -- One span can be an agent and a call at once.
    select
        n, run_id, event_id, kind, event_type = 'span' as is_span, if(kind = 'llm', called_model, name) as name,
        case when event_type = 'span' then parent_n when kind = 'agent' then parent_agent_n else agent_n end as parent_n,
        -- An agent with no end of its own lasts as long as its calls.
        epoch_us(coalesce(started_at, if(kind = 'agent', min(started_at) over own, null))) as starts,
        epoch_us(coalesce(ended_at, if(kind = 'agent', max(ended_at) over own, null))) as ends
    from _steps
    join (select n, event_type from _events) using (n)
    left join (select _n as n, model as called_model from llm_calls) using (n)
    where kind in ('agent', 'llm', 'tool')
    window own as (partition by run_id, agent_n)
    qualify kind <> 'agent' or count(*) over (partition by n) = 1
    union all
    select _n, run_id, event_id, 'span', true, name, _parent_n, epoch_us(started_at),
        epoch_us(started_at) + round(duration_s * 1e6)::bigint
    from _plain_spans
),

-- What a model call's own spans do, such as its HTTP request, is that call's time. Some frameworks
-- also run tools inside it, and those keep their own.
model_spans as (
    select n, n as call_n from all_steps where kind = 'llm' and is_span
    union all
    select _n, call_n from _plain_spans join model_spans on n = _parent_n
),

steps as materialized (
    select step.* replace (coalesce(above.call_n, step.parent_n) as parent_n)
    from all_steps as step
    left join model_spans as above on above.n = step.parent_n
    where step.kind <> 'span' or above.n is null
),

-- A sub-agent's log can open with copies of older messages, so it starts with its first step.
timed as materialized (
    select steps.* replace (
        if(kind = 'agent' and parent_n is not null and not is_span, greatest(starts, first_starts), starts) as starts)
    from steps
    left join (select parent_n as n, min(starts) as first_starts from steps group by parent_n) using (n)
    where ends > starts
),

root_spans as (
    select run_id, unnest(arg_max({n: n, starts: starts, ends: ends}, (ends - starts, n)))
    from timed
    where is_span and parent_n is null
    group by run_id
),

runs as (
    select
        -first_n as n, extent.run_id, event_id, 'run' as kind,
        epoch_us(started_at) as starts, epoch_us(ended_at) as ends
    from _run_extents as extent
    join (select n as first_n, event_id from _events) using (first_n)
    where ended_at > started_at
)

select
    step.* exclude (is_span) replace (case
        when step.ends - parent.ends < (step.ends - step.starts) / 10 then step.parent_n
        when step.parent_n is not null and step.starts >= root.starts and step.ends <= root.ends then root.n
        else runs.n
    end as parent_n)
from timed as step
left join (select n, ends from timed) as parent on parent.n = step.parent_n
join runs using (run_id)
left join root_spans as root using (run_id)
union all by name
from runs;
