-- Where a kill or a refused delegation falls in the ledger of each run in $runs.
with steps as materialized (
    select * from _timeline where run_id in (select unnest($runs::varchar[]))
),

stops as materialized (
    select run_id, kind, min(position) as position
    from steps
    where kind in ('kill', 'depth_refused')
    group by run_id, kind
),

-- A model call enters the ledger when it is answered.
entries as (
    select entry.run_id, seq, place.position
    from (from budget_ledger semi join stops using (run_id)) as entry
    left join steps as call
        on call.run_id = entry.run_id and call.event_id = entry.event_id and call.kind = 'llm'
    join (from event_tree semi join stops using (run_id)) as place
        on place.run_id = entry.run_id
        and place.event_id = coalesce(call.end_event_id, entry.event_id)
)

select stops.run_id, kind, coalesce(max(seq), 0) as after_seq
from stops
left join entries on entries.run_id = stops.run_id and entries.position < stops.position
group by stops.run_id, kind
order by after_seq, kind;
