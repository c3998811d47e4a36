-- What turns the trees of the runs in $runs into waterfalls: their plain spans, and for every
-- step its parent event and its start.
with spans as materialized (
    select * from _plain_spans where run_id in (select unnest($runs::varchar[]))
),

timed as (
    select run_id, event_id, min(started_at) as started_at
    from (
        select run_id, event_id, started_at from _timeline where run_id in (select unnest($runs::varchar[]))
        union all
        select run_id, event_id, started_at from spans
    )
    group by run_id, event_id
),

parents as (
    select run_id, event_id, parent_event_id from events where run_id in (select run_id from spans)
)

select
    run_id, event_id, agent_id, position as place,
    case when link = 'ok' then parent_event_id end as parent_event_id,
    (epoch_us(timed.started_at) - min(epoch_us(timed.started_at)) over (partition by run_id)) / 1e6 as start_s,
    spans.event_id is not null as is_plain, spans.name, spans.duration_s,
    case when spans.failed then 'failed' end as status
from timed
join (from event_tree where run_id in (select unnest($runs::varchar[]))) using (run_id, event_id)
left join parents using (run_id, event_id)
left join spans using (run_id, event_id);
