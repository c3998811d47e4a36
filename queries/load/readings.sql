-- A reading is one complete version of a run from a format's reader, marked on its first event.
-- `_readings` has those in `_parsed`, and the stored ones of the same runs.

-- Format version 1 marked none, and its transcripts are told by their first event.
create or replace temp macro _starts_reading(event_type, event_id, timestamp, metadata) as
    event_type = 'run_start' and event_id = '0'
    and (contains(metadata, '"reading":') or (timestamp is null and regexp_full_match(
        metadata, '\{"run_id":"[0-9a-f]{20}","seq":0\}')));

create or replace temp table _readings as
with events as (
    select false as is_stored, rowid as place, run_id, source, event_type, event_id, timestamp, metadata
    from _parsed
    where problem is null
    union all
    select true, -1, run_id, source, event_type, event_id, timestamp, metadata
    from _log
    where rowid >= getvariable('_first_held') and run_id in (select run_id from _parsed)
),

readings as materialized (
    select
        is_stored, run_id, source, min(place) as place, count(*) as events,
        unnest(from_json(
            any_value(coalesce(metadata -> 'reading', '{}'))
                filter (_starts_reading(event_type, event_id, timestamp, metadata)),
            '{"format": "varchar", "version": "integer", "digest": "varchar", "takes_from": ["varchar"]}'))
    from events
    group by is_stored, run_id, source
    having bool_or(_starts_reading(event_type, event_id, timestamp, metadata))
),

sifted as (
    select
        *,
        not is_stored and (format is null
            or row_number() over (partition by run_id, version, digest order by place) > 1) as is_repeat
    from readings
    -- Between two unmarked readings nothing decides, and they are compared event by event.
    where run_id in (select run_id from readings where format is not null)
)

select
    *,
    not is_repeat and count(*) filter (not is_repeat) over (partition by run_id) > 1 as needs_merging,
    count(*) over (partition by run_id) > 1 as has_company
from sifted;
