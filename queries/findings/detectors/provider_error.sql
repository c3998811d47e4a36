-- An agent's last model call failed, or the provider or the harness ended the run. An error is ignored
-- if a later call succeeded.
-- Needs: _stops where met_limit is null
create or replace view _provider_error as
with failed_calls as (
    select run_id, n, agent_n, event_id, model, message, 'provider' as fault, true as is_call
    from _stops
    join (select _n as n, model from llm_calls) using (n)
    where source = 'call' and met_limit is null
),

endings as (
    select run_id, n, agent_n, event_id, message, fault, false as is_call
    from _stops
    anti join failed_calls using (run_id)
    where source in ('ending', 'crash') and fault is not null
    qualify row_number() over (partition by run_id order by source desc, n) = 1
)

select
    stop.run_id,
    fault || '_error' as kind,
    stop.n,
    agent_n,
    stop.event_id,
    stop.model as subject,
    format('{}: {}.',
        if(is_call, format('The last model call of {} failed', coalesce(agent.name, 'the run')),
            format('An error of the {} ended the run', fault)),
        rtrim(excerpt(coalesce(message, 'error'), 200), '.')) as evidence,
    'provider_error' as ranked_as,
    'incomplete' as failure_class
from (from failed_calls union all by name from endings) as stop
left join _agents as agent on agent.n = agent_n;
