-- The task specs in force: the last one ingested under each name.
-- Grain: one row per task, and one named `*` for the lists of tools that hold for all tasks. Key: task.
-- Needs: _notes where kind = 'task'
create or replace view _task_specs as
select
    subject as task,
    unnest(from_json(arg_max(body, note_id) filter (json_exists(body, 'checks') or not json_exists(body, 'gold_files')), '{
        "prompt_contains": "varchar",
        "facts": ["varchar"], "changing_tools": ["varchar"], "lookup_tools": ["varchar"],
        "checks": [{
            "kind": "varchar", "subject": "varchar", "limit": "bigint", "text": "varchar", "arguments": "json",
            "conditions": [{"path": "varchar", "test": "varchar", "value": "json"}]
        }]
    }')),
    -- A data set gives only these, and leaves the rest of a spec in force.
    arg_max(from_json(body -> 'gold_files', '["varchar"]'), note_id) as gold_files
from _notes
where kind = 'task'
group by subject;
