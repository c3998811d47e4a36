-- Each event's place in its run: how deep it is, and which agent it belongs to.
-- Grain: one row per event. Key: n.
create or replace view _tree as
with recursive openers as (
    select n, true as opens from _start_events where kind = 'agent'
    union all
    select n, true from _span_steps where kind = 'agent'
),

nodes as materialized (
    select n, parent_n, link, coalesce(opens, false) as opens
    from _links
    left join openers using (n)
),

walk as (
    select
        n, parent_n, link,
        -- Below a break in the tree, the distance to the root is unknown.
        case when link = 'ok' then 0 end as depth,
        case when opens then n end as agent_n,
        null::bigint as parent_agent_n,
        opens::integer - 1 as agent_depth
    from nodes
    where parent_n is null
    union all
    select
        child.n, child.parent_n, child.link,
        walk.depth + 1,
        case when child.opens then child.n else walk.agent_n end,
        case when child.opens then walk.agent_n else walk.parent_agent_n end,
        walk.agent_depth + child.opens::integer
    from walk
    join nodes as child on child.parent_n = walk.n
)

select n, parent_n, link, depth, agent_n, parent_agent_n, agent_depth from walk;
