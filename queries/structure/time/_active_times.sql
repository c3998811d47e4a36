-- The time in which at least one model or tool call was under way.
-- Grain: one row per run with a timed call. Key: run_id.
-- Needs: _busy_times
create or replace view _active_times as
select run_id, max(busy_by_end) / 1e6 as active_s from _busy_times group by run_id;
