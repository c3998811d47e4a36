-- The rows of `_offered` that are not stored yet, numbered for `_notes`. One file's rows about one
-- target are compared together, because a statement may take several rows.
with offered as materialized (
    select kind, source, run_id::varchar as run_id, subject::varchar as subject, place,
        json_normalize(body::json)::varchar as body
    from _offered
),

offers as (
    select kind, source, run_id, subject, list(body order by place) as bodies
    from offered
    group by all
),

held as (
    select kind, source, run_id, subject, max(note_id) as last_id,
        list(body::varchar order by note_id) as bodies
    from _notes
    where source in (select source from offered)
    group by all
),

unchanged as (
    select offers.*
    from offers
    join held
        on held.kind = offers.kind and held.source = offers.source
            and held.run_id is not distinct from offers.run_id
            and held.subject is not distinct from offers.subject
    where held.bodies[-len(offers.bodies):] = offers.bodies
        and not ($insist and last_id < (
            select coalesce(max(note_id), 0) from _notes
            where kind in (select kind from offered) and source not in (select source from offered)))
)

select
    (select coalesce(max(note_id), 0) from _notes)
        + row_number() over (order by place, offered.source, offered.run_id) as note_id,
    kind, source, run_id, subject, body
from offered
anti join unchanged
    on unchanged.kind = offered.kind and unchanged.source = offered.source
        and unchanged.run_id is not distinct from offered.run_id
        and unchanged.subject is not distinct from offered.subject;
