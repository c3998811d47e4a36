-- Every event of one run, with its findings. An orphan or an event on a cycle has no `parent_key`.
with marks as (
    select event_id, list(concat_ws(' ', kind, subject) order by seq) as findings
    from findings
    where run_id = $run
    group by event_id
)

select
    run_id,
    event_id as key,
    case when link = 'ok' then parent_event_id end as parent_key,
    event_type as kind,
    list_any_value(payload ->> ['tool_name', 'worker', 'name', 'model', 'architecture', 'to_agent'])
        as name,
    link as status,
    event_id,
    (epoch_us(timestamp) - min(epoch_us(timestamp)) over ()) / 1e6 as start_s,
    coalesce(findings, []) as findings
from (select * from events where run_id = $run)
join (select * from event_tree where run_id = $run) using (run_id, event_id)
left join marks using (event_id)
order by position;
