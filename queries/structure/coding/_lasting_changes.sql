-- The actions that changed a file, less those that failed or that version control undid.
-- Grain: one row per action and path. Key: run_id, seq, path.
-- Needs: _parsed_actions where kind in ('edit', 'create', 'delete')
create or replace view _lasting_changes as
with done as (
    select run_id, seq, kind, failed, unnest(paths) as path
    from _parsed_actions
    where kind in ('edit', 'create', 'delete', 'vcs')
),

changes as (
    -- A script can make a file and fail afterwards.
    select *, arg_min(kind, seq) over (partition by run_id, path) = 'create' as is_new
    from done
    where kind <> 'vcs'
),

-- A folder or a pattern stands for the files in it.
undoings as (
    select run_id, path as undone, kind as undone_by, max(seq) as undone_seq
    from done
    where kind in ('vcs', 'delete') and failed is not true
    group by all
),

undone as (
    select run_id, path, max(undone_seq) as undone_seq
    from (select distinct run_id, path, is_new from changes)
    join undoings using (run_id)
    where (undone_by = 'delete') = is_new
        and (undone in (path, '.') or starts_with(path, undone || '/') or contains(undone, '*') and path glob undone)
    group by run_id, path
)

select run_id, seq, kind, path, is_new
from changes
left join undone using (run_id, path)
where failed is not true and seq > coalesce(undone_seq, 0) and not contains(path, '*');
