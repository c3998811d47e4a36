-- The payloads of the events in `wanted`, indented. Past $most characters the middle is left out,
-- since the news in a long prompt is at its end. A very long one is cut as it stands: indenting it
-- first takes several times its size in memory.
with held as (
    select run_id, event_id, event_type, payload
    from events
    where run_id in (select unnest($runs::varchar[]))
    union all
    select applied.run_id, 'note ' || note_id, kind, body
    from _run_notes as applied
    join _notes using (note_id)
    where applied.run_id in (select unnest($runs::varchar[]))
),

indented as (
    select
        run_id, event_id, event_type,
        if(strlen(payload) <= 4 * $most, json_pretty(payload)::varchar, payload::varchar) as text
    from held
    semi join wanted using (run_id, event_id)
)

select
    run_id, event_id, event_type,
    case when length(text) <= $most then text else
        left(text, $most // 2)
        || format(e'\n\n… {:,} characters left out …\n\n', length(text) - $most)
        || right(text, $most // 2)
    end as text
from indented;
