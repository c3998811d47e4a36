-- Grain: one row per breach of a supervision rule. Key: run_id, rule, event_id, detail.
-- Needs: _steps where kind in ('kill', 'routing_table') or tools is not null or (kind = 'run' and contains(detail, '"limits"'))
create or replace view violations as
with pool_overdrawn as (
    select
        run_id, event_id,
        format('{} took the run to {} tokens, past its pool of {}.',
            coalesce(agent, 'A call'), thousands(spent_so_far), thousands(pool_tokens)) as detail
    from budget_ledger
    join _run_setups using (run_id)
    where status = 'spent' and spent_so_far > pool_tokens
    qualify row_number() over (partition by run_id order by seq) = 1
),

first_kills as (
    select run_id, min(n) as kill_n from _steps where kind = 'kill' group by run_id
),

spends as materialized (
    select n, end_n, run_id, event_id, kind, agent_n, kill_n
    from _steps
    join first_kills using (run_id)
    -- A result whose call is missing does not show when that call began.
    where kind in ('reservation', 'llm') and (n is distinct from end_n or started_at is not null)
),

-- A call under an open reservation began with that reservation, which is judged in its place.
reserved_until as (
    select
        *,
        max(coalesce(end_n, 9223372036854775807)) filter (kind = 'reservation')
            over (partition by run_id, agent_n order by n) as until_n
    from spends
),

spend_after_kill as (
    select
        spend.run_id, event_id,
        format('{} {} after the kill switch was tripped.', coalesce(agent.name, 'The run'),
            case kind when 'llm' then 'called a model' else 'reserved tokens' end) as detail
    from reserved_until as spend
    left join _agents as agent on agent.n = spend.agent_n
    where spend.n > kill_n and (kind = 'reservation' or coalesce(until_n, 0) < spend.n)
),

depth_exceeded as (
    select
        run_id, agent_id as event_id,
        format('{} ran at depth {}, past the limit of {}.', name, depth, max_depth) as detail
    from _agents
    join _run_setups using (run_id)
    where depth > max_depth
),

scopes as (
    select run_id, name_key(agent) as agent_key, min(scope) as scope
    from routing
    group by run_id, agent_key
),

out_of_scope_route as (
    select
        worker.run_id, agent_id as event_id,
        name || ' was routed to, but ' || coalesce('its scope is ' || scope,
            'it is not in the routing table') || '.' as detail
    from (
        select * from _agents
        where run_id in (select run_id from _steps where kind = 'routing_table')
    ) as worker
    left join scopes on scopes.run_id = worker.run_id and agent_key = name_key(name)
    -- The table binds the supervisor; deeper agents may have helpers of their own.
    where role = 'worker' and invoked <> 'direct'
        and (scope <> 'supervisor' or (scope is null and depth <= 1))
),

tool_not_allowed as (
    select
        call.run_id, call.event_id,
        format('{} called {}, which is not among its tools.', agent.name, tool_name) as detail
    from tool_calls as call
    join _agents as agent on agent.n = call._agent_n
    where not list_contains(agent.tools, tool_name)
)

select run_id, 'pool_overdrawn' as rule, event_id, detail from pool_overdrawn
union all select run_id, 'spend_after_kill', event_id, detail from spend_after_kill
union all select run_id, 'depth_exceeded', event_id, detail from depth_exceeded
union all select run_id, 'out_of_scope_route', event_id, detail from out_of_scope_route
union all select run_id, 'tool_not_allowed', event_id, detail from tool_not_allowed;

comment on view violations is 'Supervision rules that a run broke. One row per violation.';
comment on column violations.run_id is 'Run in which the rule was broken.';
comment on column violations.rule is 'pool_overdrawn, spend_after_kill, depth_exceeded, out_of_scope_route or tool_not_allowed.';
comment on column violations.event_id is 'Event that broke it.';
comment on column violations.detail is 'One sentence that says how.';
