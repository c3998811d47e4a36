-- Each event's parent. `parent_n` is null at a root, an orphan and on a cycle, so following it
-- always ends.
-- Grain: one row per event. Key: n.
create or replace view _links as
with recursive edges as materialized (
    select
        child.n, child.run_row, child.batch_row, child.event_type,
        child.parent_event_id is not null as has_parent,
        parent.n as parent_n,
        parent.event_type as parent_type
    from _events as child
    left join _events as parent
        on parent.run_row = child.run_row and parent.event_id = child.parent_event_id
),

-- A cycle needs an event that comes before its parent, which few runs have. Each round doubles
-- the jump; whatever has not fallen off a root after 2^32 steps has landed on a cycle.
jumps as (
    select 0 as round, n, parent_n as target
    from edges
    where parent_n is not null and run_row in (select run_row from edges where parent_n >= n)
    union all
    select here.round + 1, here.n, there.target
    from jumps as here
    join jumps as there on there.n = here.target
    where here.round < 32
),

cycles as (
    select distinct target as n, true as on_cycle from jumps where round = 32
)

select
    n, batch_row, event_type,
    case when on_cycle is null then parent_n end as parent_n,
    case when on_cycle is null then parent_type end as parent_type,
    case
        when on_cycle then 'cycle'
        when has_parent and parent_n is null then 'orphan'
        else 'ok'
    end as link
from edges
left join cycles using (n);
