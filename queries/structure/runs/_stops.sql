-- Errors, stated endings and truncated replies that stopped a run or an agent. `met_limit` names the
-- run's own limit that was hit, and `fault` is 'provider' or 'harness'. Both are null for an error of
-- unknown origin.
-- Grain: one row per stop, and two for an error that ended both an agent and its run. Key: none.
-- Needs: _steps where kind = 'ending' or kind in ('llm', 'agent', 'run') and status = 'failed' or reply_limit(stop_reason) is not null
create or replace view _stops as
with last_calls as (
    select run_id, agent_n, max(n) as n, max(max(n)) over (partition by run_id) as run_n
    from _steps
    where kind = 'llm'
    group by run_id, agent_n
),

stated as (
    select
        run_id, 'ending' as source, n as own_n, event_id as own_event_id, true as ends_run,
        detail ->> 'message' as message,
        case detail ->> 'why' when 'limit' then coalesce(nullif(detail ->> 'limit', ''), 'limit') end as stated_limit
    from _steps
    where kind = 'ending' and (detail ->> 'why') in ('limit', 'fault')
),

-- An earlier top-level agent's error is one that the run got past.
crashes as (
    select run_id, 'crash' as source, end_n as own_n, end_event_id as own_event_id, true as ends_run,
        error as message
    from _steps
    where kind in ('run', 'agent') and parent_agent_n is null and end_n is not null
    qualify status = 'failed' and end_n = max(end_n) over (partition by run_id, kind)
),

calls as (
    select
        call.run_id, if(status = 'failed', 'call', 'reply') as source, call.n, call.event_id, call.agent_n,
        call.n = run_n as ends_run, call.n = last_calls.n as ends_agent,
        if(status = 'failed', error, stop_reason) as message,
        case when status <> 'failed' then reply_limit(stop_reason) end as stated_limit
    from _steps as call
    join last_calls on last_calls.run_id = call.run_id and last_calls.agent_n is not distinct from call.agent_n
    where kind = 'llm' and if(status = 'failed', ends_agent, stated_limit is not null)
),

-- An ending shows at the last thing that the run did.
endings as (
    select
        ending.* exclude (own_n, own_event_id), coalesce(n, own_n) as n,
        coalesce(event_id, own_event_id) as event_id, agent_n, true as ends_agent
    from (from stated union all by name from crashes) as ending
    left join _last_steps using (run_id)
)

select
    * exclude (stated_limit),
    coalesce(stated_limit, own_limit(message)) as met_limit,
    case when met_limit is null then outside_fault(message) end as fault
from (from endings union all by name from calls);
