-- Grain: one row per run and file that it changed. Key: run_id, path.
-- Needs: _patch_files | _lasting_changes
create or replace view changed_files as
with counted as (
    select run_id, action_seq as seq, path, strict_sum(added) as added, strict_sum(removed) as removed
    from edits
    group by all
),

edited as (
    select
        run_id, path,
        case when bool_or(is_new) then 'create' when arg_max(kind, seq) = 'delete' then 'delete' else 'edit' end as change,
        strict_sum(counted.added) as all_added,
        strict_sum(counted.removed) as all_removed,
        if(change = 'create', all_added - all_removed, all_added) as added,
        if(change = 'create', 0, all_removed) as removed,
        'edits' as basis
    from _lasting_changes
    anti join _patch_files using (run_id)
    left join counted using (run_id, seq, path)
    group by run_id, path
    -- What a run deletes without having looked at it is most often a program's output.
    having bool_or(kind <> 'delete') or is_test_path(path)
        or (run_id, path) in (select (run_id, unnest(paths)) from _parsed_actions where kind = 'read')
),

last_actions as (
    select run_id, path, arg_max(event_id, (failed is false, seq)) as event_id
    from (select run_id, seq, event_id, failed, unnest(paths) as path from actions where kind in ('edit', 'create', 'delete'))
    group by run_id, path
)

select
    run_id, path, added::bigint as added, removed::bigint as removed, is_test_path(path) as is_test,
    change, basis, event_id, change = 'create' and is_scratch_path(path) as is_scratch
from (select run_id, path, change, added, removed, 'patch' as basis from _patch_files union all by name from edited)
left join last_actions using (run_id, path);

comment on view changed_files is 'The files that a run changed, by its submitted patch or else by its edits. One row per run and file.';
comment on column changed_files.run_id is 'The run.';
comment on column changed_files.path is 'As in `actions.paths`.';
comment on column changed_files.added is 'Lines added. Without a patch it is the sum over the edits, and null if one of them does not show its text.';
comment on column changed_files.removed is 'Lines removed, likewise.';
comment on column changed_files.is_test is 'Whether its name or folder is that of a test.';
comment on column changed_files.change is 'create, edit or delete.';
comment on column changed_files.basis is 'patch or edits.';
comment on column changed_files.event_id is 'The last call that changed it. Null if none is known to have: a sandbox''s set-up can leave changes in a patch.';
comment on column changed_files.is_scratch is 'Whether it is new and named like a file for trying something out, such as reproduce.py or a log.';
