-- What each group's runs of one task add up to. Every figure is a sum, so rows can be merged
-- into coarser groups without reading the runs again.
-- Grain: one row per group, data set and task. Key: group_key, dataset, task.
create or replace view _task_sums as
with measured as (
    select
        *,
        coalesce(input_tokens + output_tokens, tokens) as exact_tokens,
        -- A decimal sum does not depend on the order of its terms.
        try_cast(duration_s as decimal(18, 6)) as exact_duration,
        try_cast(cost_usd as decimal(30, 15)) as exact_cost,
        -- An ungraded run may be a pass that nobody has counted.
        case when outcome = 'ungraded' then 0 else exact_cost end as exact_attempt_cost,
        outcome = 'fail' and run_id in (select run_id from failures where cause = 'grader_error') as grader_erred
    from _grouped_runs
)

select
    group_key, dataset, task,
    count(*) as runs,
    count(*) filter (where outcome = 'pass') as passed,
    count(*) filter (where outcome = 'fail') as failed,
    count(*) filter (where outcome = 'incomplete') as incomplete,
    count(*) filter (where outcome = 'ungraded') as ungraded,
    count(*) filter (where simulated) as simulated_runs,
    count(*) filter (where grader_erred) as grader_errors,
    count(llm_calls) as runs_with_calls,
    sum(llm_calls) as llm_calls,
    sum(tool_calls) as tool_calls,
    sum(tool_errors) as tool_errors,
    sum(delegations) as delegations,
    -- The caller adds an `exact_` column for each measure that _analysis/columns.py defines.
    sum(columns('^exact_(.*)')) as "sum_\1",
    count(columns('^exact_(.*)')) as "runs_with_\1"
from measured
group by group_key, dataset, task;
