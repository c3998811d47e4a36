-- The payloads of the events in `wanted`, indented. Past $most characters the middle is left out,
-- since the news in a long prompt is at its end.
with indented as (
    select run_id, event_id, event_type, json_pretty(payload)::varchar as text
    from events
    semi join wanted using (run_id, event_id)
    where run_id in (select unnest($runs::varchar[]))
)

select
    run_id, event_id, event_type,
    case when length(text) <= $most then text else
        left(text, $most // 2)
        || format(e'\n\n… {:,} characters left out …\n\n', length(text) - $most)
        || right(text, $most // 2)
    end as text
from indented;
