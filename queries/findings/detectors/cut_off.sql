-- The run hit one of its own limits, or a reply was truncated or filtered. Such a reply is not the
-- cause if its agent continued after it.
-- Needs: _stops where met_limit is not null
create or replace view _cut_off as
select
    stop.run_id,
    'cut_off' as kind,
    stop.n,
    agent_n,
    stop.event_id,
    met_limit as subject,
    case
        when source = 'reply' then format('{} reply of {} was cut off by its {} (stop reason "{}").',
            if(ends_agent, 'The last', 'A'), coalesce(agent.name, 'the run'), met_limit, excerpt(message, 40))
        else concat(if(ends_run, 'The run', coalesce(agent.name, 'An agent')), ' ended on its own limit (',
            excerpt(met_limit, 80), ')', ': ' || nullif(rtrim(excerpt(message, 200), '.'), ''), '.')
    end as evidence,
    case
        when source <> 'reply' then if(ends_run, 'run_cut_off', 'agent_cut_off')
        when ends_run then 'last_reply_cut_off'
        when ends_agent then 'agent_reply_cut_off'
    end as ranked_as,
    -1 as place,
    'task_failure' as failure_class,
    met_limit as topic
from _stops as stop
left join _agents as agent on agent.n = agent_n
where met_limit is not null
-- One ending shows in the call, the agent and the run alike.
qualify row_number() over (
    partition by stop.run_id, case when not ends_run then (agent_n, met_limit, ends_agent) end
    order by list_position(['ending', 'call', 'crash', 'reply'], source), stop.n) = 1;
