-- Each run's architecture, task and labels. Highest priority first: --label, a grades file, the run
-- itself, a task spec.
-- Grain: one row per run. Key: run_id.
create or replace view _run_identities as
with ranked as materialized (
    select
        run_id,
        (_kind = 'label', note_id) as rank,
        unnest(from_json(_body, '{
            "architecture": "varchar", "task": "varchar", "trial": "bigint", "labels": "json"
        }'))
    from _run_notes
),

supplied as (
    select
        run_id,
        arg_max(architecture, rank) as architecture,
        arg_max(task, rank) as task,
        arg_max(trial, rank) as trial,
        flatten(list(
            [json_object(label.key, label.value) for label in map_entries(labels::map(varchar, json))]
            order by rank)) as single_labels
    from ranked
    group by run_id
),

-- The longest match is the most specific: "order 12" is also in a prompt about order 123.
prompted as (
    select run_id, arg_max(spec.task, (length(prompt_contains), spec.task)) as task
    from _run_facts
    join _task_specs as spec on contains(prompt, prompt_contains)
    where _run_facts.task is null
    group by run_id
)

select
    run_id,
    -- A label keeps its first spelling, whatever the letter case of a later value's name.
    json_normalize(list_reduce(coalesce(single_labels, []), lambda merged, later: json_merge_patch(merged,
        json_object(
            [key for key in json_keys(merged) || json_keys(later) if lower(key) = lower(json_keys(later)[1])][1],
            json_extract(later, '$.*')[1])),
        own.labels::json))::json as labels,
    coalesce(supplied.architecture, own.architecture) as architecture,
    coalesce(supplied.task, own.task, prompted.task) as task,
    coalesce(supplied.trial, own.trial) as trial
from _run_facts as own
left join supplied using (run_id)
left join prompted using (run_id);
