-- What a run's own events say about it, for the stages that do not read them.
-- Grain: one row per run. Key: run_id.
-- Kept: in the store
create or replace view _run_facts as
select
    run_id, source, sources, events, broken_links, started_at,
    seconds_between(started_at, ended_at) as duration_s,
    setup.* exclude (run_id, model, stated_model),
    totals.* exclude (run_id, model),
    coalesce(setup.stated_model, totals.model, setup.model) as model,
    active_s
from _run_extents
join _run_setups as setup using (run_id)
join _run_totals as totals using (run_id)
-- The time in which at least one model or tool call was under way.
left join (select run_id, max(busy_by_end) / 1e6 as active_s from _busy_times group by run_id) using (run_id);
