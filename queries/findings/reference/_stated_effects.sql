-- Tools that a task spec or a reference declares to be changing tools or look-ups. A task's own spec
-- overrides the lists for all tasks, and those override the reference.
-- Grain: one row per run and tool. Key: run_id, tool_name.
-- Needs: _references | _task_specs
create or replace view _stated_effects as
with lists as (
    select run_id, if(spec.task = '*', 1, 2) as rank, changing_tools, lookup_tools
    from _run_identities as run
    cross join unnest([run.task, '*']) as names (name)
    join _task_specs as spec on spec.task = name
    union all
    select
        run_id, 0,
        changing_tools || [each.tool for each in actions if each.changes],
        lookup_tools || [each.tool for each in actions if not each.changes]
    from (
        select * replace (coalesce(changing_tools, []) as changing_tools,
            coalesce(lookup_tools, []) as lookup_tools, coalesce(actions, []) as actions)
        from _references
    )
)

select run_id, tool_name, arg_max(changes, (rank, changes)) as changes
from (
    select run_id, rank, unnest(changing_tools) as tool_name, true as changes from lists
    union all
    select run_id, rank, unnest(lookup_tools), false from lists
)
group by run_id, tool_name;
