-- The selected failures by how they ended, with the passes that ended the same way. An ending says
-- more than the causes if it holds a third of the failures, and more of them than any group of
-- `failure_groups` does, and if it is at least twice as common in failures as in passes.
with ended as materialized (
    select group_key, run_id, outcome, simulated, ending, failures.failure_class, cause, topic
    from _selected
    join _endings using (run_id)
    left join failures using (run_id)
),

totals as (
    select group_key, count(cause) as all_failures, count(*) filter (outcome = 'pass') as all_passes
    from ended
    group by group_key
),

largest as (
    select group_key, max(runs) as largest_group
    from (select group_key, count(cause) as runs from ended group by group_key, failure_class, cause, topic)
    group by group_key
),

by_cause as (
    select
        group_key, ending, cause, count(cause) as cause_runs, count(*) filter (outcome = 'pass') as passes,
        min(run_id) as run_id, bool_or(simulated) as simulated
    from ended
    group by group_key, ending, cause
),

endings as (
    select
        group_key, ending, sum(cause_runs)::bigint as runs, sum(passes)::bigint as passed,
        list(cause order by cause_runs desc, cause) filter (cause is not null) as causes,
        list(cause_runs order by cause_runs desc, cause) filter (cause is not null) as cause_runs,
        arg_min(run_id, (-cause_runs, cause)) as example_run,
        bool_or(simulated) as simulated
    from by_cause
    group by group_key, ending
)

select
    group_key, ending, runs, runs / all_failures as share, passed, passed / nullif(all_passes, 0) as share_of_passes,
    causes, cause_runs, example_run,
    runs >= 3 and runs > largest_group and 3 * runs >= all_failures and ending <> 'submitted'
        and share >= 2 * coalesce(share_of_passes, 0) as says_more,
    simulated
from endings
join totals using (group_key)
join largest using (group_key)
where runs > 0;
