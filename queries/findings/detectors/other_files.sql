-- The run changed none of the files of the task's reference patch. A fix can lie elsewhere, so this
-- is a contrast and no cause.
-- Needs: _task_specs where len(gold_files) > 0
create or replace view _other_files as
with reference_files as (
    select run_id, coalesce(nullif([path for path in gold_files if not is_test_path(path)], []), gold_files) as gold
    from _run_identities
    join _task_specs using (task)
    where len(gold_files) > 0
),

touched as (
    select run_id, path, is_test or is_scratch as is_aside, change, event_id from changed_files
    union all by name
    select run_id, path from _lasting_changes
),

compared as (
    select
        run_id,
        gold,
        list(path order by change = 'create', path) filter (not is_aside and event_id is not null) as own,
        arg_min(event_id, (is_aside, change = 'create', path)) as event_id
    from touched
    join reference_files using (run_id)
    group by run_id, gold
    having not bool_or(len([1 for each in gold if ends_with('/' || path, '/' || each)]) > 0)
        and count(change) > 0
)

select
    run_id, 'other_files' as kind, _n as n, _agent_n as agent_n, event_id, gold[1] as subject,
    'none of the reference''s files' as topic, 'reference' as basis,
    concat('The reference patch changes ', first_few(gold), ', which this run does not',
        '; it changes ' || first_few(own), '.') as evidence
from compared
left join (select distinct run_id, event_id, _n, _agent_n from actions) using (run_id, event_id)
-- Without a patch, an edit that names no file may have been of one of them.
where run_id in (select run_id from _patch_files) or run_id not in (
    select run_id from actions where kind = 'edit' and len(paths) = 0 union from _partly_seen_runs)
qualify row_number() over (partition by run_id order by _n) = 1;
