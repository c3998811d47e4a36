-- For each run in $runs, up to $most other runs of its task to compare it with: those with another
-- outcome first, then those of its own architecture.
with keyed as materialized (
    select run_id, dataset, coalesce(task, 'prompt: ' || prompt, '') as task_key, architecture, trial,
        outcome
    from runs
),

subjects as (
    select * from keyed where run_id in (select unnest($runs::varchar[]))
),

-- A task may have thousands of trials.
candidates as (
    select *
    from keyed
    where task_key in (select task_key from subjects)
    qualify row_number() over (
        partition by dataset, task_key, architecture, outcome order by trial, run_id) <= $most + 1
)

select
    own.run_id, other.run_id as other_id, other.architecture, other.trial, other.outcome,
    row_number() over (partition by own.run_id order by
        other.outcome = own.outcome, other.outcome not in ('pass', 'fail'),
        other.architecture is distinct from own.architecture,
        other.architecture, other.trial, other.run_id) as rank
from subjects as own
join candidates as other
    on other.task_key = own.task_key and other.dataset is not distinct from own.dataset
        and other.run_id <> own.run_id
qualify rank <= $most
order by own.run_id, rank;
