-- A reading is one complete version of a run from a format's reader, marked on its first event. Of a
-- run's readings in `_parsed` and in the log, only one is kept. `_readings` says which.

-- Format version 1 marked none, and its transcripts are told by their first event.
create or replace temp macro _starts_reading(event_type, event_id, timestamp, metadata) as
    event_type = 'run_start' and event_id = '0'
    and (contains(metadata, '"reading":') or (timestamp is null and regexp_full_match(
        metadata, '\{"run_id":"[0-9a-f]{20}","seq":0\}')));

create or replace temp table _readings as
with events as (
    select false as held, rowid as place, run_id, source, event_type, event_id, timestamp, metadata
    from _parsed
    where problem is null
    union all
    select true, -1, run_id, source, event_type, event_id, timestamp, metadata
    from _log
    where rowid >= getvariable('_first_held') and run_id in (select run_id from _parsed)
),

readings as materialized (
    select
        held, run_id, source, min(place) as place, count(*) as events, max(timestamp) as until,
        -- A copy that was cut short says so in events of its own, which make it no fuller.
        count(*) filter (event_type not in ('warning', 'ending')) as told,
        unnest(from_json(
            any_value(coalesce(metadata -> 'reading', '{}'))
                filter (_starts_reading(event_type, event_id, timestamp, metadata)),
            '{"format": "varchar", "version": "bigint", "digest": "varchar"}'))
    from events
    group by held, run_id, source
    having bool_or(_starts_reading(event_type, event_id, timestamp, metadata))
),

best as (
    from readings
    where not held
    qualify row_number() over (
        partition by run_id
        order by version desc nulls last, until desc nulls last, told desc, events, place) = 1
),

judged as (
    select
        best.run_id, best.source,
        old.source as old_source,
        best.format is distinct from old.format or best.version > old.version as by_newer_reader,
        case
            when old.run_id is null then true
            when best.format is null or best.digest = old.digest then false
            when by_newer_reader then true
            when best.version < old.version then false
            -- An earlier copy of a log, or one that lacks its neighbours, takes nothing away.
            else coalesce(best.until > old.until, false) or (
                coalesce(best.until = old.until, true)
                and ((best.told, -best.events) >= (old.told, -old.events)
                    or best.source = old.source))
        end as stays
    from best
    left join (from readings where held) as old using (run_id)
)

select
    run_id, readings.source, readings.events,
    stays and readings.source = judged.source as stays,
    if(judged.stays, judged.source, old_source) as kept_source,
    old_source,
    by_newer_reader
from readings
join judged using (run_id)
where not held
    -- Between two unmarked readings nothing decides, and they are compared event by event.
    and run_id in (select run_id from readings where format is not null);
