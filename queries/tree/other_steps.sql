-- The rows that a page's tree has beside those of steps.sql, for the runs in $runs: every event
-- that is no part of a step and no bookkeeping, every event that something points at, and the
-- grades and labels that came from outside the trace.
with drawn as (
    select run_id, unnest([event_id, end_event_id]) as event_id
    from _timeline
    where run_id in (select unnest($runs::varchar[]))
),

pointed_at as (
    select run_id, event_id, true as is_pointed_at
    from (
        select run_id, event_id from violations
        union
        select run_id, event_id from notes
    )
    where run_id in (select unnest($runs::varchar[]))
),

undrawn as (
    select run_id, event_id, event_type
    from events
    left join pointed_at using (run_id, event_id)
    left join (select distinct *, true as is_drawn from drawn) using (run_id, event_id)
    where run_id in (select unnest($runs::varchar[]))
        and (event_type = 'error' or is_drawn is null and (
            is_pointed_at or parent_event_id is null or event_type not in (
                'span', 'log', 'agent_start', 'agent_finish', 'llm_response', 'tool_call',
                'tool_result', 'budget_reserve', 'budget_settle')))
),

-- Only these payloads are read: the others may be very long.
named as (
    select
        run_id, event_id,
        case event_type
            when 'grade' then concat_ws(' ', payload ->> 'scorer',
                case payload ->> 'passed' when 'true' then 'pass' when 'false' then 'fail' end)
            else list_any_value(payload ->> ['message', 'architecture', 'why'])
        end as name
    from events
    where run_id in (select unnest($runs::varchar[]))
        and event_type in ('grade', 'error', 'run_start', 'ending')
)

select
    run_id, event_id, event_type as kind, name, agent_id, position as place,
    case when event_type = 'error' then 'failed' end as status
from undrawn
join (select * from event_tree where run_id in (select unnest($runs::varchar[])))
    using (run_id, event_id)
left join named using (run_id, event_id)
union all
select
    applied.run_id, 'note ' || note_id, if(kind = 'label', 'labels', kind),
    if(kind = 'label', 'from --label', 'from ' || parse_filename(source)), null,
    2147483647 + note_id, null
from _run_notes as applied
join _notes using (note_id)
where applied.run_id in (select unnest($runs::varchar[])) and kind in ('grade', 'label');
