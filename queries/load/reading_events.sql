-- The events of the readings that are to be merged: each run's stored one, then its new ones.
select
    run_id, is_stored, source, line, format,
    event_id, parent_event_id, event_type, epoch_us(timestamp), payload::varchar, metadata::varchar
from (
    select
        false as is_stored, run_id, source, line, seq, event_id, parent_event_id, event_type,
        timestamp, payload, metadata
    from _parsed
    where problem is null
    union all
    select
        true, run_id, source, line, seq, event_id, parent_event_id, event_type,
        timestamp, payload, metadata
    from _log
    where rowid >= getvariable('_first_held') and run_id in (select run_id from _readings where needs_merging)
)
join (from _readings where needs_merging) using (is_stored, run_id, source)
order by run_id, place, seq;
