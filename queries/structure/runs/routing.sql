-- Grain: one row per agent in a routing table and intent routed to it. Key: run_id, agent, intent.
-- Needs: _steps where kind = 'routing_table'
create or replace view routing as
with tables as materialized (
    select run_id, detail from _steps where kind = 'routing_table'
),

declared as (
    select distinct run_id, entry.name as agent, coalesce(lower(entry.scope), 'supervisor') as scope
    from (
        select run_id, unnest(from_json(detail -> 'agents',
            '[{"name": "varchar", "scope": "varchar"}]')) as entry
        from tables
    )
    where entry.name is not null
),

routes as (
    select distinct run_id, route.key as intent, route.value as agent
    from (
        select run_id, unnest(map_entries(try(from_json(detail -> 'routes',
            '"map(varchar, varchar)"')))) as route
        from tables
    )
),

offered as (
    select run_id, agent, coalesce(scope, 'supervisor') as scope, intent
    from declared
    full join routes using (run_id, agent)
),

routed as (
    select run_id, name_key(name) as agent_key, count(*) as delegations
    from _agents
    semi join tables using (run_id)
    where role = 'worker' and invoked <> 'direct'
    group by run_id, agent_key
)

select offered.run_id, agent, scope, intent, coalesce(delegations, 0) as delegations
from offered
left join routed on routed.run_id = offered.run_id and routed.agent_key = name_key(agent);

comment on view routing is 'Each run''s routing table. One row per agent and intent routed to it.';
comment on column routing.run_id is 'Run that recorded the table.';
comment on column routing.agent is 'Name of a registered agent.';
comment on column routing.scope is 'supervisor, integration or research. A supervisor may delegate only to agents with the scope supervisor.';
comment on column routing.intent is 'Intent that leads to the agent; null if none does.';
comment on column routing.delegations is 'Times the agent was routed to, by any of its intents; direct calls are not counted.';
