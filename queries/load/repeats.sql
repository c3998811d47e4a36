-- The rows of `_parsed` whose key is already used in the log or earlier in the batch. `same` is true
-- for an exact duplicate, and false for an event that contradicts the existing one.
create or replace temp macro _same_json(a, b) as
    case when a::varchar is not distinct from b::varchar then true
        else coalesce(json_normalize(a)::varchar = json_normalize(b)::varchar, false) end;

-- Found from the ids alone, so that a run that only grows has none of its payloads read.
set variable _first_taken = (
    select min(_log.rowid)
    from _log
    semi join _parsed using (run_id, event_id)
    where _log.rowid >= getvariable('_first_held'));

create or replace temp table _repeats as
with valid as not materialized (
    select rowid as parsed_row, * from _parsed where problem is null
),

stored as (
    select -1 as parsed_row, *
    from _log
    where rowid >= getvariable('_first_taken') and run_id in (select run_id from valid)
),

first_rows as (
    select min(parsed_row) as parsed_row
    from valid
    anti join stored using (run_id, event_id)
    group by run_id, event_id
    having count(*) > 1
),

existing as (
    select * from stored
    union all by name
    select * from valid semi join first_rows using (parsed_row)
)

select
    valid.parsed_row,
    valid.run_id,
    valid.event_id,
    valid.source,
    existing.source as existing_source,
    existing.line as existing_line,
    existing.parsed_row = -1 and valid.event_type = 'span' and valid.source = existing.source
        and valid.source in (select source from _files) as is_read_again,
    valid.event_type = existing.event_type
        and valid.parent_event_id is not distinct from existing.parent_event_id
        and valid.timestamp is not distinct from existing.timestamp
        and case
            -- What a placeholder stands for can no longer be compared.
            when contains(concat(valid.payload, valid.metadata, valid.extra,
                existing.payload, existing.metadata, existing.extra), '[REDACTED:') then true
            when not (_same_json(valid.metadata, existing.metadata)
                and _same_json(valid.extra, existing.extra)) then false
            when _same_json(valid.payload, existing.payload) then true
            -- The same call or span, stored by a version that says more about it.
            else valid.event_type in ('llm_call', 'span') and _same_json(
                json_merge_patch(valid.payload, '{"messages_are": null, "remote_parent": null}'),
                json_merge_patch(existing.payload, '{"messages_are": null, "remote_parent": null}'))
        end as same
from valid
join existing using (run_id, event_id)
where valid.parsed_row <> existing.parsed_row;

-- A span that its own file now gives otherwise has been corrected, by a newer reader or its producer.
create or replace temp table _corrected as
select run_id, event_id from _repeats group by all having count(*) = 1 and bool_and(is_read_again and not same);

delete from _log
where rowid >= getvariable('_first_taken') and (run_id, event_id) in (select (run_id, event_id) from _corrected);

delete from _repeats where (run_id, event_id) in (select (run_id, event_id) from _corrected);

update _parsed
set
    problem = format(
        'reuses the id of event {} of run {} ({}:{}) with other content. '
        'Give it an event_id or a run_id of its own',
        left(_parsed.event_id, 80), left(_parsed.run_id, 80), existing_source, existing_line),
    raw = json_merge_patch(coalesce(extra, '{}'), json_object(
        'event_id', _parsed.event_id, 'parent_event_id', parent_event_id, 'event_type', event_type,
        'timestamp', timestamp)).json_set('$.payload', payload).json_set('$.metadata', metadata)
from _repeats
where _parsed.rowid = _repeats.parsed_row and not same;
