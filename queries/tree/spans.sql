-- Every span of those runs in $runs that have plain spans, with its parent. The plain ones also
-- have the columns of a step; their `start_s` counts from the start of the first row of steps.sql.
with spans as materialized (
    select * from _plain_spans where run_id in (select unnest($runs::varchar[]))
),

origins as (
    select run_id, min(started_at) as origin
    from _timeline
    where run_id in (select unnest($runs::varchar[]))
    group by run_id
),

logged as (
    select run_id, event_id, parent_event_id from events where run_id in (select unnest($runs::varchar[]))
)

select
    run_id, event_id, agent_id, position as place,
    case when link = 'ok' then parent_event_id end as parent_event_id,
    case when spans.event_id is not null then 'span' end as kind, spans.name, spans.duration_s,
    case when spans.failed then 'failed' end as status,
    (epoch_us(started_at) - epoch_us(coalesce(origin, min(started_at) over (partition by run_id)))) / 1e6 as start_s
from (from event_tree where run_id in (select unnest($runs::varchar[])) and run_id in (select run_id from spans))
join logged using (run_id, event_id)
left join spans using (run_id, event_id)
left join origins using (run_id)
order by run_id, place;
