-- The tasks that one side mostly passes and the other mostly fails, regressions first. A tie on
-- either side is no flip. Each side's run is its earliest trial with that side's usual outcome.
with tallies as (
    select
        side,
        task_name as task,
        count(*) filter (outcome = 'pass') as passed,
        count(*) filter (outcome = 'fail') as failed,
        case
            when passed > failed then min((trial, run_id)) filter (outcome = 'pass')
            else min((trial, run_id)) filter (outcome = 'fail')
        end[2] as run_id,
        bool_or(simulated) as simulated
    from _sided_runs
    group by side, task_name
)

select
    a.task,
    case when a.passed < a.failed then 'regression' else 'improvement' end as change,
    a.passed as passed_a,
    a.failed as failed_a,
    b.passed as passed_b,
    b.failed as failed_b,
    a.run_id as run_a,
    b.run_id as run_b,
    a.simulated or b.simulated as simulated
from tallies as a
join tallies as b on a.task = b.task and a.side = 1 and b.side = 2
where sign(a.passed - a.failed) * sign(b.passed - b.failed) < 0;
