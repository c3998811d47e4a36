-- Native events that end a step, each with the event that opened it, which may be itself.
-- Grain: one row per response, result, settlement, finish or error. Key: n.
create or replace view _end_events as
with end_events as materialized (
    select
        n, batch_row, event_type, parent_n, parent_type,
        case event_type
            when 'llm_response' then 'llm_call'
            when 'tool_result' then 'tool_call'
            when 'budget_settle' then 'budget_reserve'
        end as call_type
    from _links
    where event_type in (
        'llm_response', 'tool_result', 'budget_settle', 'error', 'run_finish',
        'supervisor_finish', 'agent_finish', 'worker_finish', 'revision_finish',
        'side_llm_call', 'side_tool_call', 'totals')
),

-- Some producers put a result beside its call instead of under it.
unlinked_ends as materialized (
    select n, batch_row, parent_n, call_type from end_events where parent_type <> call_type
),

siblings as (
    select n, batch_row, parent_n, event_type as call_type
    from _links
    semi join unlinked_ends using (parent_n)
    where event_type in ('llm_call', 'tool_call', 'budget_reserve')
),

named as materialized (
    select n, parent_n, call_type, is_call, coalesce(payload ->> 'tool_call_id', '') as call_id
    from _batch
    join (select *, false as is_call from unlinked_ends union all select *, true from siblings) using (batch_row)
),

-- A result may name its call by the first part of its id, as `call_1` names `call_1|fc_1`.
short_ids as (
    select parent_n, call_type, split_part(call_id, '|', 1) as call_id, min(call_id) as whole_id
    from named
    where is_call
    group by all
    having count(distinct named.call_id) = 1
),

results as (
    select n, parent_n, call_type, coalesce(whole_id, call_id) as call_id
    from named
    left join short_ids using (parent_n, call_type, call_id)
    where not is_call
),

paired_ends as (
    select result.n, call.n as call_n
    from results as result
    asof join (from named where is_call) as call
        on call.parent_n = result.parent_n and call.call_type = result.call_type
            and call.call_id = result.call_id and call.n < result.n
),

inner_agents as (
    select n as parent_n, parent_n as worker_n
    from _links
    where event_type = 'agent_start' and parent_type = 'worker_start'
)

select
    n, batch_row,
    event_type = 'error' as is_error,
    event_type = 'run_finish' as finishes_run,
    case
        when event_type in ('side_llm_call', 'side_tool_call', 'totals') then n
        when call_type is null then coalesce(worker_n, parent_n)
        when call_type = parent_type then parent_n
        -- A result whose call is missing stands for the call, so that its tokens still count.
        else coalesce(call_n, n)
    end as opener_n
from end_events
left join paired_ends using (n)
left join inner_agents using (parent_n);
