-- Where each run ended: its last model call, else the end of its last agent, else its last call.
-- Grain: one row per run that has any of them. Key: run_id.
create or replace view _last_steps as
select run_id, unnest(arg_max(
    {n: if(kind = 'agent', end_n, n), event_id: if(kind = 'agent', end_event_id, event_id), agent_n: agent_n},
    (kind = 'llm', if(kind = 'agent', end_n, n))))
from _steps
where kind in ('llm', 'tool') or kind = 'agent' and end_n is not null
group by run_id;
