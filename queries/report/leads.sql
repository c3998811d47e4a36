-- The selected passes that are worth a look. A task that passes without action gives one example.
with leads as (
    select run_id, kind, subject, event_id, evidence from findings where kind = 'changed_test'
    union all by name
    select run_id, reason as kind, evidence from suspect_tasks where reason = 'passes_without_action'
)

select run_id, architecture, dataset, task, kind, subject, event_id, evidence, simulated
from leads
join _selected using (run_id)
where outcome = 'pass'
order by kind, dataset, task, run_id, subject;
