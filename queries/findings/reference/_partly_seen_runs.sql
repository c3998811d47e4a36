-- Runs in which a call may have been made that the trace does not show: events are missing, a
-- delegate's work is not traced, or a part that can hold calls was not understood.
-- Grain: one row per such run. Key: run_id.
create or replace view _partly_seen_runs as
select run_id from _run_extents where broken_links > 0
union
select run_id from _steps
where kind = 'delegation' and status <> 'failed' and end_event_id is distinct from event_id
    and n not in (select parent_n from _agents where parent_n is not null)
union
select run_id from _unread_parts where _hides_actions;
