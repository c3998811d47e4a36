-- The log as JSON Lines. `text` is the event as a trace would hold it, for events.jsonl. The other
-- columns are what such a line cannot say, for the same line of _places.jsonl.
with named as (
    select
        *,
        -- Events that were named after their file would make one run in a file that they share.
        coalesce(metadata ->> 'run_id', extra ->> 'run_id') is distinct from run_id as lacks_run_id
    from _log
)

select
    -- Joined as text, since a JSON merge would drop the nulls.
    concat(
        (json_object(
            'event_id', event_id,
            'parent_event_id', parent_event_id,
            'timestamp', strftime(timestamp at time zone 'UTC', '%Y-%m-%dT%H:%M:%S.%fZ'),
            'event_type', event_type
        )::varchar)[:-2],
        ',"payload":', payload,
        ',"metadata":', case when lacks_run_id
            then json_merge_patch(metadata, json_object('run_id', run_id)) else metadata end,
        coalesce(',' || (extra::varchar)[2:], '}')
    ) as text,
    run_id,
    event_id,
    seq,
    case when lacks_run_id then metadata end as given_metadata,
    extra,
    source,
    line
from named
-- The order of lines breaks ties between events, here as in the files that they came from.
order by source, line, seq, run_id, event_id;
