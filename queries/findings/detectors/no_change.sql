-- The submitted patch changes no source file that the agent edited. It may still hold tests, scratch
-- files, and what the sandbox's set-up changed. The event is the last edit of a source file, if any.
-- Needs: _patch_files | _grader_details where len([1 for each in checks if each.name = 'no patch']) > 0
create or replace view _no_change as
with submitted as (
    select run_id from _patch_files
    union
    select run_id from _grader_details where len([1 for each in checks if each.name = 'no patch']) > 0
),

tried as (
    select run_id, unnest(arg_max({path: path, event_id: event_id, n: _n, agent_n: _agent_n, failed: failed,
        lasted: (run_id, seq) in (select (run_id, seq) from _lasting_changes)}, seq))
    from (
        select run_id, seq, kind, path, event_id, failed, _n, _agent_n
        from (select *, unnest(paths) as path from actions semi join submitted using (run_id) where kind in ('edit', 'create'))
        qualify arg_min(kind, seq) over (partition by run_id, path) = 'edit'
    )
    where not is_test_path(path) and not is_scratch_path(path)
    group by run_id
),

mentioned as (
    select run_id, path
    from (from tool_calls semi join (from actions where kind in ('run', 'create', 'edit')) using (run_id, event_id))
    join (select run_id, path from changed_files where event_id is null and not is_build_path(path)
        qualify row_number() over (partition by run_id order by path) <= 50) using (run_id)
    where contains(arguments, parse_filename(path))
),

-- A file that no call is known to have changed may still be the agent's work, by a program that it ran.
patched as (
    select
        run_id,
        list(file.path order by file.path) as paths,
        bool_and(file.event_id is null) as is_all_untraced,
        bool_or(not is_test and not is_scratch and (file.event_id is not null
            or ends_with(tried.path, '/' || file.path)
            or not is_build_path(file.path) and (tried.path is null or change = 'create'
                or (run_id, file.path) in (select (run_id, path) from mentioned)))) as has_source
    from changed_files as file
    left join tried using (run_id)
    where basis = 'patch'
    group by run_id
)

select
    run_id, 'no_change' as kind,
    coalesce(tried.n, last.n) as n, coalesce(tried.agent_n, last.agent_n) as agent_n,
    coalesce(tried.event_id, last.event_id) as event_id,
    tried.path as subject,
    if(tried.path is null, 'no source file was edited', 'the edit is not in the patch') as topic,
    concat(
        case when tried.path is null then 'The agent edited no source file'
            when failed then format('The agent''s last edit of {} failed', tried.path)
            when lasted then format('The agent''s edit of {} is not in the patch', tried.path)
            else format('The agent edited {} and then undid that', tried.path) end,
        case when paths is null then '. The patch is empty.'
            else concat('. The patch holds only ', first_few(paths),
                if(is_all_untraced, ', which no call of the agent is seen to change', ''), '.') end) as evidence,
    'no_change' as ranked_as, 'task_failure' as failure_class, true as only_if_failed
from submitted
semi join actions using (run_id)
anti join _partly_seen_runs using (run_id)
left join patched using (run_id)
left join tried using (run_id)
left join _last_steps as last using (run_id)
-- Where only the grader says that there was no patch, `failed_check` says as much.
where paths is null and (tried.path is not null
        or run_id in (select run_id from _steps where kind = 'run' and contains(detail, '"submission"')))
    or not has_source and run_id not in (select run_id from actions where kind = 'edit' and len(actions.paths) = 0 and not actions.failed);
