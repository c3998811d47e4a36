-- The selected failures by class, cause and topic, largest group first. The example has the
-- group's commonest subject, and its tasks are listed by how many of its runs they hold.
with counted as (
    select
        failures.*, group_key, simulated, dataset, task,
        count(*) over (partition by group_key, failures.failure_class, cause, topic, subject, agent) as alike
    from failures
    join _selected using (run_id)
),

by_task as (
    select
        group_key, failure_class, cause, topic, dataset, task, count(*) as runs, bool_or(simulated) as simulated,
        min({rank: (-alike, run_id), subject: subject, agent: agent, run_id: run_id, evidence: evidence,
            basis: basis}) as example
    from counted
    group by group_key, failure_class, cause, topic, dataset, task
),

-- What `ask --why` said of a group's runs: by mode, or by who was at fault if there are no modes.
readings as (
    select group_key, failure_class, cause, topic, mode, count(*) as runs, min(run_id) as example_run,
        string_agg(distinct counted_as, ' or ' order by counted_as) as fault
    from counted
    join (select run_id, mode, counted_as from answers where name = 'why') using (run_id)
    group by group_key, failure_class, cause, topic, mode, if(mode is null, counted_as, '')
),

groups as (
    select
        group_key, failure_class, cause, topic, sum(runs)::bigint as group_runs, bool_or(simulated) as simulated,
        min(example) as example,
        coalesce(list(task order by runs desc, task, dataset) filter (task is not null), []) as tasks,
        coalesce(list(dataset order by runs desc, task, dataset) filter (task is not null), []) as task_datasets
    from by_task
    group by group_key, failure_class, cause, topic
)

select
    group_key, failure_class, cause, group_runs as runs, example.subject, example.agent, example.run_id as example_run,
    example.evidence, simulated, topic, group_runs / sum(group_runs) over (partition by group_key) as share,
    example.basis, len(tasks) as task_count, tasks, task_datasets,
    (
        select list({mode: mode, fault: fault, runs: runs, example_run: example_run} order by runs desc, mode, fault)
        from readings
        where (readings.group_key, readings.failure_class, readings.cause, readings.topic)
            is not distinct from (groups.group_key, groups.failure_class, groups.cause, groups.topic)
    ) as model_readings
from groups
order by runs desc, failure_class, cause, topic;
