-- One sample for each task, or for each prompt among runs that name no task.
with references_stated as (
    select run_id, arg_max(payload::json, line) as reference
    from events
    where event_type = 'reference'
    group by run_id
),

remarks as (
    select run_id, list(tag order by seq) filter (tag is not null) as tags,
        list(text order by seq) filter (text is not null) as notes
    from notes
    group by run_id
),

specs as (
    select subject as task, arg_max(body, note_id) as spec from _notes where kind = 'task' group by subject
)

select
    coalesce(task, min(run_id)) as task, dataset,
    dataset is not null and count(*) over (partition by coalesce(task, min(run_id))) > 1 as needs_dataset,
    arg_min(prompt, run_id) as input,
    arg_min(reference, run_id) as reference,
    any_value(spec) as spec,
    list_sort(list_distinct(flatten(list(tags)))) as tags,
    list_sort(list_distinct(flatten(list(notes)))) as notes,
    list(run_id order by run_id) as run_ids
from runs
left join references_stated using (run_id)
left join remarks using (run_id)
left join specs using (task)
group by dataset, task, if(task is null, prompt, null)
order by dataset, 1;
