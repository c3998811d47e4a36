-- The rows of `finding_impact`, less those of tasks with one trial: a lone trial has nothing to be
-- set against, so a data set's lone trials are pooled. Runs that name no task are a pool already.
with lone_tasks as materialized (
    select
        dataset, task,
        count(*) over (partition by dataset) as pool_runs,
        count(nullif(any_value(outcome), 'pass')) over (partition by dataset) as pool_failed
    from runs
    where outcome in ('pass', 'fail') and task is not null
    group by dataset, task
    having count(*) = 1
    qualify pool_runs > 1
),

placed as materialized (
    select impact.*, pool_runs, pool_failed
    from finding_impact as impact
    left join lone_tasks as lone on lone.task = impact.task and lone.dataset is not distinct from impact.dataset
),

pooled as (
    select
        dataset, kind, basis,
        -- No two tasks have the same tests.
        if(basis = 'grader', topic, subject) as pooled_subject,
        sum(runs_with)::bigint as runs_with,
        sum(failed_with)::bigint as failed_with,
        pool_runs, pool_failed
    from placed
    where pool_runs is not null and runs_with > 0
    group by all
),

contrasts as (
    select
        * exclude (topic, pool_runs, pool_failed),
        if(task is null, 'across tasks', 'within tasks') as contrast
    from placed
    where pool_runs is null
    union all by name
    select
        dataset, kind, basis, pooled_subject as subject, runs_with, failed_with,
        failed_with / runs_with as failure_rate_with,
        pool_runs - runs_with as runs_without,
        pool_failed - failed_with as failed_without,
        failed_without / nullif(runs_without, 0) as failure_rate_without,
        'across tasks' as contrast
    from pooled
)

from contrasts
order by failure_rate_with - failure_rate_without desc, task, kind, subject, dataset;
