-- Pass rates and mean use of any grouping of runs.
-- Grain: one row per group.
create or replace view _group_figures as
with counts as (
    select
        group_key,
        count(*) as runs,
        count(*) filter (where outcome = 'pass') as passed,
        count(*) filter (where outcome = 'fail') as failed,
        count(*) filter (where outcome = 'incomplete') as incomplete,
        count(*) filter (where outcome = 'ungraded') as ungraded,
        avg(llm_calls) as mean_llm_calls,
        avg(tool_calls) as mean_tool_calls,
        avg(delegations) as mean_delegations,
        avg(coalesce(input_tokens + output_tokens, tokens)) as mean_tokens,
        sum(tool_errors) / nullif(sum(tool_calls), 0) as tool_error_rate,
        -- A decimal mean does not depend on the order of its terms.
        avg(cast(duration_s as decimal(24, 6))) as mean_duration_s,
        avg(cast(cost_usd as decimal(30, 15))) as mean_cost_usd,
        count(coalesce(input_tokens + output_tokens, tokens)) as runs_with_tokens,
        count(cost_usd) as runs_with_cost,
        bool_or(simulated) as simulated
    from _grouped_runs
    group by group_key
),

wilson as (
    select
        *,
        nullif(passed + failed, 0) as graded,
        1.959963984540054e0 as z,
        (passed + z * z / 2) / (graded + z * z) as centre,
        z * sqrt(passed * failed / graded + z * z / 4) / (graded + z * z) as margin
    from counts
)

select
    group_key, runs, passed, failed, incomplete, ungraded,
    passed / graded as pass_rate,
    passed / (graded + incomplete) as raw_pass_rate,
    case when passed = 0 and failed > 0 then 0 else centre - margin end as ci_low,
    case when failed = 0 and passed > 0 then 1 else centre + margin end as ci_high,
    mean_llm_calls, mean_tool_calls, mean_delegations, mean_tokens, tool_error_rate,
    mean_duration_s, mean_cost_usd, runs_with_tokens, runs_with_cost, simulated
from wilson;
