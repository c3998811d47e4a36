-- The log again, from the lines of events.jsonl (`_lines`) and of _places.jsonl (`_places`).
select
    places.run_id,
    case when lines.event_id = places.event_id then places.event_id
        else error('the lines of events.jsonl are no longer in the order of _places.jsonl')
    end as event_id,
    lines.parent_event_id,
    lines.event_type,
    lines.timestamp,
    places.seq,
    lines.payload,
    coalesce(places.given_metadata, lines.metadata) as metadata,
    places.extra,
    places.source,
    places.line
from _lines as lines
positional join _places as places;
