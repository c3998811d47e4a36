-- The incidents that a log itself records, each at its tool call or at the call before it.
-- Grain: one row per `incident` event. Key: own_n.
-- Needs: _steps where kind = 'incident'
create or replace view _stated_incidents as
with placed as (
    select
        run_id, n as own_n, event_id as own_event_id, parent_n, agent_n, detail,
        max(n) filter (kind <> 'incident') over (partition by run_id, agent_n order by n) as last_n
    from _steps
    where kind in ('llm', 'tool', 'incident')
    qualify kind = 'incident'
)

select
    placed.run_id, own_n, agent_n,
    coalesce(call._n, last_n, own_n) as n,
    coalesce(call.event_id, last.event_id, own_event_id) as event_id,
    coalesce(nullif(detail ->> 'kind', ''), 'other') as kind,
    detail ->> 'subject' as subject
from placed
left join (select _n, event_id from tool_calls) as call on call._n = parent_n
left join (select n, event_id from _events) as last on last.n = last_n;
