-- The passed and failed trials of each task that has both. Passing trials often make the very same
-- calls, and then one of them stands for all: `weight` is how many, and 0 for the others.
-- Grain: one row per run. Key: run_id.
create or replace view _contrasted_runs as
with trials as materialized (
    select run_id, dataset, task, variant, outcome = 'pass' as passed, digest
    from runs
    join _task_variants using (run_id)
    left join _call_digests using (run_id)
    where outcome in ('pass', 'fail') and llm_calls is not null
),

alike as (
    select min(run_id) as run_id, count(*) as copies from trials where passed group by dataset, task, variant, digest
),

tasks as (
    select dataset, task, variant, row_number() over (order by dataset, task, variant) as task_n,
        count(*) filter (passed) as passes
    from trials
    group by dataset, task, variant
    having passes between 1 and count(*) - 1
)

select run_id, trials.dataset, task_n, passed, passes,
    case when passed then coalesce(copies, 0) else 1 end as weight
from trials
left join alike using (run_id)
join tasks on tasks.task = trials.task and tasks.variant = trials.variant
    and tasks.dataset is not distinct from trials.dataset;
