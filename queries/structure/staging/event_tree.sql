-- Grain: one row per event. Key: run_id, event_id.
create or replace view event_tree as
select
    event.run_id,
    event.event_id,
    _tree.depth,
    agent.event_id as agent_id,
    _tree.link,
    event.place - first_place + 1 as position
from _events as event
join _tree using (n)
join _run_extents using (run_id)
left join (select n, event_id from _steps where kind = 'agent') as agent on agent.n = _tree.agent_n;

comment on view event_tree is 'Each event''s place in its run''s tree. One row per event.';
comment on column event_tree.run_id is 'Run that holds the event.';
comment on column event_tree.event_id is 'Unique within its run.';
comment on column event_tree.depth is 'Levels below the root, which has 0; null for an orphan, an event on a cycle, and their descendants.';
comment on column event_tree.agent_id is 'Nearest agent at or above the event; null outside any agent.';
comment on column event_tree.link is 'ok; orphan if the parent is not in the run; cycle if the event is its own ancestor.';
comment on column event_tree.position is 'Place in the run''s order, from 1.';
