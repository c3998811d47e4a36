-- Turns `_blocks` (source, lines, text: one JSON event a line) into the log's columns, and a
-- `problem` for each line that is not an event.
with _lines as (
    select source, unnest(lines::bigint[]) as line, unnest(string_split(text, chr(10))[:-2]) as text
    from _blocks
),

fields as (
    select
        source,
        line,
        text,
        -- An error inside `try` is slow, and a file may have many blank lines.
        if(regexp_matches(text, '\S'), text, null) as written,
        try(from_json(written, '{
            "event_id": "varchar", "parent_event_id": "varchar", "event_type": "varchar",
            "timestamp": "varchar", "run_id": "varchar", "payload": "json", "metadata": "json"
        }')) as event,
        try(json_keys(written)) as keys
    from _lines
),

typed as (
    select
        *,
        from_json(event.metadata, '{"run_id": "varchar", "seq": "double"}') as meta,
        _instant(event.timestamp) as instant
    from fields
),

checked as (
    select
        *,
        case
            when event is null or (event.event_id is null and not starts_with(ltrim(text), '{'))
                then case when json_valid(text) then 'is not a JSON object'
                else 'is not valid JSON' end || '. Write one whole event a line'
            when coalesce(event.event_id, '') = '' then 'has no event_id. Give each event an id'
            when coalesce(event.event_type, '') = '' then 'has no event_type. Give each event a type'
            when _is_nested(event.event_id, text, '$.event_id')
                or _is_nested(event.parent_event_id, text, '$.parent_event_id')
                or _is_nested(event.event_type, text, '$.event_type')
                or _is_nested(meta.run_id, text, '$.metadata.run_id')
                then 'has an id or an event_type that is an object or a list. Use text or a number'
            when event.event_id = 'NaN' then 'has the event_id NaN. Give each event an id'
            when not starts_with(event.payload, '{')
                then 'has a payload that is not an object. Write it as {"key": value}'
            when not starts_with(event.metadata, '{')
                then 'has metadata that is not an object. Write it as {"run_id": "..."}'
            when instant is null and event.timestamp <> '' then
                'has the timestamp "' || left(event.timestamp, 60) || '", '
                || case when regexp_matches(event.timestamp, '^\d\d?[-/.]\d\d?[-/.]\d\d')
                    then 'whose day and month could be read either way round'
                    else 'which is not a time' end
                || '. Write it as ISO 8601 (2026-07-06T09:00:00Z) or as seconds since 1970'
        end as problem
    from typed
)

select
    coalesce(_id(meta.run_id, text, '$.metadata.run_id'), _id(event.run_id, text, '$.run_id'))
        as run_id,
    _id(event.event_id, text, '$.event_id') as event_id,
    _id(event.parent_event_id, text, '$.parent_event_id') as parent_event_id,
    event.event_type as event_type,
    instant as timestamp,
    meta.seq as seq,
    coalesce(event.payload, '{}') as payload,
    coalesce(event.metadata, '{}') as metadata,
    -- Most lines have no other keys, and counting is the cheapest way to tell.
    case
        when problem is not null or len(keys) = 2 + (event.parent_event_id is not null)::integer
            + (event.timestamp is not null)::integer + (event.payload is not null)::integer
            + (event.metadata is not null)::integer then null
        when not list_has_all(
            ['event_id', 'parent_event_id', 'event_type', 'timestamp', 'payload', 'metadata'], keys)
        then nullif(json_merge_patch(text, '{
            "event_id": null, "parent_event_id": null, "event_type": null,
            "timestamp": null, "payload": null, "metadata": null
        }'), '{}')
    end as extra,
    source,
    line,
    problem,
    case when problem is not null then text end as raw
from checked;
