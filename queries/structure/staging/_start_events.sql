-- Native events that start a step, each with the rows of `_batch` that say more about that step.
-- No payload is read until all of this is known, so that each is parsed once.
-- Grain: one row per step. Key: n.
-- Needs: _links where event_type not in ('span', 'log')
create or replace view _start_events as
with starts as materialized (
    select
        n, batch_row, parent_n,
        event_type = 'worker_start' as starts_worker,
        case event_type
            when 'llm_call' then 'llm'
            when 'tool_call' then 'tool'
            when 'agent_start' then if(parent_type = 'worker_start', 'inner_agent', 'agent')
            when 'run_start' then 'run'
            when 'supervisor_start' then 'agent'
            when 'worker_start' then 'agent'
            when 'budget_reserve' then 'reservation'
            when 'llm_response' then 'llm'
            when 'tool_result' then 'tool'
            when 'budget_settle' then 'reservation'
            when 'peer_handoff' then 'handoff'
            when 'critic_review' then 'critique'
            when 'revision_start' then 'revision'
            when 'side_llm_call' then 'side_llm'
            when 'side_tool_call' then 'side_tool'
            when 'messages' then 'said'
            else case when event_type in ('run_finish', 'routing_table', 'budget_refused', 'depth_refused',
                'kill', 'grade', 'reference', 'totals', 'ending', 'warning', 'incident') then event_type end
        end as kind
    from _links
    anti join (select n from _end_events where opener_n <> n and not finishes_run) using (n)
),

endings as (
    select
        opener_n as n,
        -- A result outranks an error beside it: the step was tried again, or was paid for.
        coalesce(max(case when not is_error then n end), max(n)) as end_n
    from _end_events
    group by opener_n
),

-- A worker_start and the agent_start directly under it are one agent.
inner_agents as (
    select parent_n as n, arg_min(batch_row, n) as inner_row
    from starts
    where kind = 'inner_agent'
    group by parent_n
),

delegating_calls as (
    select distinct parent_n as n, true as delegates from starts where starts_worker
)

select n, batch_row, kind, end_n, end_row, inner_row, delegates
from starts
left join (from endings join (select n as end_n, batch_row as end_row from _end_events) using (end_n)) using (n)
left join inner_agents using (n)
left join delegating_calls using (n)
where kind <> 'inner_agent';
