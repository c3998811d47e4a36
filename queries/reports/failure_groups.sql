-- The selected failures by class and cause. The example has the group's commonest subject.
with counted as (
    select
        failures.*, simulated,
        count(*) over (partition by failures.failure_class, cause, subject, agent) as alike
    from failures
    join _selected using (run_id)
),

groups as (
    select
        failure_class, cause, count(*) as runs, bool_or(simulated) as simulated,
        arg_min({subject: subject, agent: agent, example_run: run_id, evidence: evidence},
            (-alike, run_id)) as example
    from counted
    group by failure_class, cause
)

select failure_class, cause, runs, unnest(example), simulated
from groups
order by runs desc, failure_class, cause;
