-- Pass rates and use of any grouping of runs.
-- Grain: one row per group. Key: group_key.
create or replace view _group_figures as
with sums as (
    select
        group_key,
        sum(columns('^(runs|passed|failed|incomplete|ungraded|grader_errors)$|_runs$|^runs_with_'))::bigint,
        sum(columns('^(llm_calls|tool_calls|tool_errors|delegations)$'))::bigint,
        sum(columns('^sum_'))::double,
        count(task) as tasks,
        count(task) filter (where passed + failed > 0) as graded_tasks,
        sum(pow(passed + failed, 2)) as squared_trials,
        list([passed, passed + failed]::double[]) filter (where passed + failed > 0) as tallies
    from _task_sums
    group by group_key
),

rates as (
    select *, nullif(passed + failed, 0) as graded, passed / graded as pass_rate from sums
),

-- The trials of one task are alike, so across tasks they are worth fewer independent ones.
spread as (
    select
        *,
        pass_rate * (1 - pass_rate) as variance,
        -- Kish's effective number of tasks: fewer, where some have most of the trials.
        pow(graded, 2) / squared_trials as even_tasks,
        -- The bias-reduced cluster-robust standard error. Sorting makes the sum repeatable.
        case when graded_tasks > 1 then sqrt(list_sum(list_sort(list_transform(tallies,
            lambda tally: pow(tally[1] - pass_rate * tally[2], 2) / (1 - tally[2] / graded)
        )))) / graded end as task_se
    from rates
),

effective as (
    select
        *,
        -- Near 0 and 1, few tasks show how alike trials are, so the estimate is drawn towards the
        -- worst case, that a task is one trial. The weight was set by simulation.
        16 * even_tasks * variance as evidence,
        case when graded_tasks >= 5 then (evidence + 1) / (
            16 * even_tasks * greatest(task_se * task_se, variance / graded) + 1 / even_tasks
        ) end as size,
        greatest(round(even_tasks)::bigint - 1, 1) as freedom
    from spread
),

-- The 97.5% points of the normal and of Student's t: a table, then Fisher's expansion.
points as (
    select
        *,
        1.959963984540054e0 as z,
        coalesce(([
            12.70620474, 4.30265273, 3.18244631, 2.77644511, 2.57058184, 2.44691185,
            2.36462425, 2.30600414, 2.26215716, 2.22813885, 2.20098516, 2.17881283
        ]::double[])[freedom], z + (
            2.37227123e0 + (2.82249862e0 + (2.55584968e0 + 1.58953405e0 / freedom) / freedom) / freedom
        ) / freedom) as t
    from effective
),

wilson as (
    select
        *,
        (passed + z * z / 2) / (graded + z * z) as centre,
        z * sqrt(passed * failed / graded + z * z / 4) / (graded + z * z) as margin,
        (pass_rate * size + t * t / 2) / (size + t * t) as task_centre,
        t * sqrt(variance * size + t * t / 4) / (size + t * t) as task_margin
    from points
)

select
    group_key, runs, passed, failed, incomplete, ungraded, pass_rate,
    passed / (graded + incomplete) as raw_pass_rate,
    case when passed = 0 and failed > 0 then 0 else centre - margin end as ci_low,
    case when failed = 0 and passed > 0 then 1 else centre + margin end as ci_high,
    llm_calls / runs_with_calls as mean_llm_calls,
    tool_calls / runs_with_calls as mean_tool_calls,
    delegations / runs_with_calls as mean_delegations,
    sum_tokens / runs_with_tokens as mean_tokens,
    tool_errors / nullif(tool_calls, 0) as tool_error_rate,
    sum_duration / runs_with_duration as mean_duration_s,
    sum_cost / runs_with_cost as mean_cost_usd,
    simulated_runs > 0 as simulated,
    tasks,
    case when passed = 0 and size > 0 then 0 else task_centre - task_margin end as task_ci_low,
    case when failed = 0 and size > 0 then 1 else task_centre + task_margin end as task_ci_high,
    task_se,
    case
        when graded is null then 'no run is graded'
        when graded_tasks = 0 then 'the graded runs name no task'
        when size is null then 'it takes 5 graded tasks, not ' || graded_tasks
    end as task_ci_note,
    case when runs_with_cost = runs then sum_cost end as total_cost_usd,
    case when runs_with_attempt_cost = runs then sum_attempt_cost / nullif(passed, 0) end as cost_per_pass_usd,
    grader_errors,
    passed / nullif(graded - grader_errors, 0) as pass_rate_without_grader_errors,
    -- For tracekit's own tables, which say what a sum leaves out.
    simulated_runs, llm_calls, tool_calls, columns('^(sum|runs_with)_')
from wilson;
