-- Side 1 against each other side, in every cause, behaviour and ending: a row for each, with the
-- figures of the tasks on which both sides have it. Incomplete runs are left out, as in pass rates.
with runs as materialized (
    select run_id, side, task_name, outcome, cause, ending, simulated
    from _sided_runs
    join _endings using (run_id)
    left join failures using (run_id)
    where outcome <> 'incomplete'
),

-- Each test makes the others stricter, so rare endings get none. The choice is blind to the sides.
common_endings as (
    select ending as name from runs where ending <> 'unknown'
    group by ending having count(*) >= 4 order by count(*) desc, ending limit 8
),

measured as (
    select run_id, 'cause' as aspect, name, (cause is not distinct from name)::double as value
    from runs, (select distinct cause as name from runs where cause is not null)
    where outcome <> 'ungraded'
    union all
    select run_id, 'ending', name, (ending = name)::double from runs, common_endings
    where ending <> 'unknown'
    union all
    select run_id, 'behaviour', name, value
    from (select run_id, columns(* exclude (run_id))::double from _behaviours)
        unpivot (value for name in (columns(* exclude (run_id))))
),

-- A run is high if more of its task's runs, on both sides together, lie below it than above it.
ranked as (
    select
        *,
        rank() over (partition by rival, aspect, name, task_name order by value)
            > rank() over (partition by rival, aspect, name, task_name order by value desc) as is_high
    from measured
    join runs using (run_id)
    join (select distinct side as rival from runs where side > 1) on side in (1, rival)
),

by_task as (
    select
        rival, aspect, name, task_name,
        avg(value) filter (side = 1) as mean_a,
        avg(value) filter (side > 1) as mean_b,
        [count(*) filter (side = 1 and is_high), count(*) filter (side = 1 and not is_high),
            count(*) filter (side > 1 and is_high), count(*) filter (side > 1 and not is_high)] as counts,
        max((value, run_id)) filter (side = 1 and value > 0)[2] as run_a,
        max((value, run_id)) filter (side > 1 and value > 0)[2] as run_b,
        bool_or(simulated) as simulated
    from ranked
    group by rival, aspect, name, task_name
    having mean_a is not null and mean_b is not null
)

select
    rival, aspect, name,
    list([mean_a, mean_b] order by task_name) as means,
    list(counts order by task_name) as counts,
    -- Each side's example is from the task on which it stands out most.
    arg_max(run_a, (mean_a - mean_b, task_name)) as run_a,
    arg_max(run_b, (mean_b - mean_a, task_name)) as run_b,
    bool_or(simulated) as simulated
from by_task
group by rival, aspect, name
having max(greatest(mean_a, mean_b)) > 0 or name = 'ran_tests';
