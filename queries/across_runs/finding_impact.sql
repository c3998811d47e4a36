-- Grain: one row per task, kind and subject. Key: dataset, task, kind, subject.
create or replace view finding_impact as
with task_totals as (
    select dataset, task, count(*) as runs, count(*) filter (outcome = 'fail') as failed
    from runs
    where outcome in ('pass', 'fail')
    group by dataset, task
),

seen as (
    select
        dataset, task, kind, subject, min(topic) as topic, min(basis) as basis,
        count(distinct run_id) filter (outcome in ('pass', 'fail')) as runs_with,
        count(distinct run_id) filter (outcome = 'fail') as failed_with
    from findings
    join runs using (run_id)
    group by dataset, task, kind, subject
)

select
    seen.task, kind, subject, runs_with, failed_with,
    failed_with / nullif(runs_with, 0) as failure_rate_with,
    coalesce(task_totals.runs, 0) - runs_with as runs_without,
    coalesce(task_totals.failed, 0) - failed_with as failed_without,
    failed_without / nullif(runs_without, 0) as failure_rate_without,
    seen.dataset, topic, basis
from seen
left join task_totals
    on task_totals.task is not distinct from seen.task and task_totals.dataset is not distinct from seen.dataset
order by failure_rate_with - failure_rate_without desc, seen.task, kind, subject, seen.dataset;

comment on view finding_impact is 'Failure rates of graded runs with a finding and without it. One row per task, kind and subject.';
comment on column finding_impact.task is 'Task whose runs are compared.';
comment on column finding_impact.kind is 'The detector.';
comment on column finding_impact.subject is 'The field, tool, action or limit concerned.';
comment on column finding_impact.runs_with is 'Passed or failed runs that have the finding.';
comment on column finding_impact.failed_with is 'How many of runs_with failed.';
comment on column finding_impact.failure_rate_with is 'failed_with / runs_with.';
comment on column finding_impact.runs_without is 'The task''s other passed or failed runs.';
comment on column finding_impact.failed_without is 'How many of runs_without failed.';
comment on column finding_impact.failure_rate_without is 'failed_without / runs_without; null with no such run.';
comment on column finding_impact.dataset is 'Data set of the task.';
comment on column finding_impact.topic is 'As in `findings`.';
comment on column finding_impact.basis is 'As in `findings`. A finding whose basis is grader goes with failure by definition.';
