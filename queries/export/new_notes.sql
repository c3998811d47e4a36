-- The rows of `_offered`, another store's history of notes, that this store lacks. A history may repeat
-- itself (pass, fail, pass), so repeats are counted. Notes that follow a new one on the same target are
-- added again, so that the latest note stays the latest.
with offered as (
    select * replace (json_normalize(body)::varchar as body) from _offered
),

held as (
    select kind, source, run_id, subject, json_normalize(body)::varchar as body, count(*) as times
    from _notes
    group by all
),

compared as (
    select
        offered.*,
        coalesce(held.times, 0) < row_number() over (
            partition by offered.kind, offered.source, offered.run_id, offered.subject, offered.body
            order by place) as is_new
    from offered
    left join held
        on held.kind = offered.kind and held.source = offered.source and held.body = offered.body
            and held.run_id is not distinct from offered.run_id
            and held.subject is not distinct from offered.subject
),

missing as (
    select * from compared
    qualify is_new
        or (kind <> 'copy' and bool_or(is_new) over (partition by kind, run_id, subject order by place))
)

select
    (select coalesce(max(note_id), 0) from _notes) + row_number() over (order by place) as note_id,
    kind, source, run_id, subject, body
from missing;
