-- For each run in $runs, the passing run of the same task whose tool calls are most like its own:
-- by the share of calls in common, then of tools, then by having the same architecture.
with subjects as materialized (
    select
        run_id, architecture, calls, tools,
        hash(dataset, variant, coalesce(task, 'prompt: ' || prompt, '')) as task_key
    from runs
    join _call_signatures using (run_id)
    left join _task_variants using (run_id)
    where run_id in (select unnest($runs::varchar[])) and llm_calls is not null
),

-- Trials often make the very same calls, so each sequence is scored once.
candidates as (
    select
        hash(dataset, variant, coalesce(task, 'prompt: ' || prompt, '')) as task_key, architecture, calls,
        any_value(tools) as tools, min(run_id, 2) as run_ids
    from runs
    join _call_signatures using (run_id)
    left join _task_variants using (run_id)
    where outcome = 'pass' and llm_calls is not null and task_key in (select task_key from subjects)
    group by task_key, architecture, calls
),

scored as (
    select
        own.run_id,
        list_filter(run_ids, lambda id: id <> own.run_id)[1] as nearest_run_id,
        len(list_intersect(own.calls, other.calls))
            / greatest(list_unique(own.calls || other.calls), 1) as shared_calls,
        len(list_intersect(own.tools, other.tools))
            / greatest(list_unique(own.tools || other.tools), 1) as shared_tools,
        own.architecture is not distinct from other.architecture as same_architecture,
        abs(len(own.calls) - len(other.calls)) as length_gap
    from subjects as own
    join candidates as other using (task_key)
)

select run_id, arg_min(nearest_run_id,
    (-shared_calls, -shared_tools, not same_architecture, length_gap, nearest_run_id))
from scored
where nearest_run_id is not null
group by run_id;
