-- Agents, each with the best name and role that its trace offers.
-- Grain: one row per agent. Key: n.
create or replace view _agents as
with agent_steps as materialized (
    select * from _steps where kind = 'agent'
),

markers as materialized (
    select
        n, run_id, kind, agent_n, parent_agent_n,
        nullif(detail ->> 'from_agent', '') as from_agent,
        nullif(detail ->> 'to_agent', '') as to_agent
    from _steps
    where kind in ('handoff', 'critique', 'revision')
),

top_level as materialized (
    select n, run_id, n = min(n) over (partition by run_id) as is_first
    from agent_steps
    where parent_agent_n is null
),

-- A hand-off or a review comes from the agent that holds it, else from the last one to start.
authored as materialized (
    select markers.*, coalesce(markers.agent_n, top_level.n) as author_n
    from markers
    asof left join top_level on top_level.run_id = markers.run_id and top_level.n < markers.n
),

authors as (
    select
        author_n as n,
        arg_min(from_agent, n) as sender_name,
        bool_or(kind = 'handoff') as hands_off,
        bool_or(kind = 'critique') as reviews
    from authored
    group by author_n
),

-- The receiver starts under its hand-off or, failing that, is the sender's next sibling.
receptions as (
    select agent_steps.n, markers.n as marker_n
    from agent_steps
    join markers on markers.n = agent_steps.parent_n and markers.n <> agent_steps.n
),

unreceived as materialized (
    select * from markers where kind = 'handoff' and n not in (select marker_n from receptions)
),

late_receptions as (
    select sibling.n, max(handoff.n) as marker_n
    from unreceived as handoff
    asof join (from agent_steps semi join unreceived using (run_id)) as sibling
        on sibling.run_id = handoff.run_id and sibling.n > handoff.n
            and coalesce(sibling.parent_agent_n, 0) = coalesce(handoff.parent_agent_n, 0)
    where sibling.n not in (select n from receptions)
    group by sibling.n
),

with_roles as (
    select
        agent.* exclude (role),
        marker.n as received_n,
        coalesce(marker.to_agent, sender_name) as handoff_name,
        case
            when agent.role is not null then agent.role
            when marker.kind = 'revision' then 'reviser'
            when marker.kind = 'handoff' then 'peer'
            -- Spans have no worker_start: nesting is all that shows a delegation.
            when called_by_tool or (not called_by_tool and agent.parent_agent_n is not null)
                then 'worker'
            when hands_off then 'peer'
            when reviews and not is_first then 'critic'
            when is_first and agent.run_id in (select run_id from markers where kind = 'critique')
                then 'proposer'
            when agent.n in (select parent_agent_n from agent_steps) then 'supervisor'
            else 'agent'
        end as role
    from agent_steps as agent
    left join authors using (n)
    left join top_level using (n, run_id)
    left join (from receptions union all from late_receptions) using (n)
    left join markers as marker on marker.n = marker_n
),

sent as (
    select author_n as n, list(n order by n) as sent_ns from authored group by author_n
)

select
    n, end_n, run_id, event_id as agent_id, end_event_id, parent_n, parent_agent_n,
    agent_depth as depth,
    coalesce(name, handoff_name, role) as name,
    role, status, input, output, error, model, provider, tools, started_at, ended_at,
    coalesce(detail ->> 'invoked', 'routed') as invoked,
    received_n,
    sent_ns
from with_roles
left join sent using (n);
