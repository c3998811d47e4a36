-- The lines that a run took out of test files that were there before it, and did not put back.
-- Imports, comments, and a list that only grew are no expectations.
-- Grain: one row per run and file. Key: run_id, path.
-- Needs: changed_files where is_test and change <> 'create'
create or replace view _test_files_changed as
with files as materialized (
    select run_id, path, change, basis, event_id
    from changed_files
    where is_test and change <> 'create' and not regexp_matches(path, '(conftest|__init__|settings)\.py$|\.(pyc|log|bak|orig)$')
),

own_edits as materialized (
    from edits
    semi join (select run_id, seq as action_seq, path from _lasting_changes) using (run_id, action_seq, path)
    semi join files using (run_id, path)
),

written as (
    select run_id, path, null as seq, place, line[1] = '+' as is_added, line[2:] as line
    from (
        select run_id, path, generate_subscripts(lines, 1) as place, unnest(lines) as line
        from (select run_id, path, string_split(diff, chr(10)) as lines from _patch_files semi join files using (run_id, path))
    )
    where regexp_matches(line, '^[-+]') and not regexp_matches(line, '^(---|\+\+\+) ')
    union all
    select run_id, path, seq, generate_subscripts(lines, 1), is_added, unnest(lines)
    from (
        select run_id, path, seq, is_added, string_split(if(is_added, new_text, old_text), chr(10)) as lines
        from own_edits, (values (true), (false)) as sides(is_added)
        where run_id not in (select run_id from _patch_files) and not (form = 'pattern' and contains(new_text, '&'))
    )
),

lines as materialized (
    select *, rtrim(regexp_replace(replace(line, '''', '"'), '\s+', '', 'g'), ',;') as text from written
),

additions as (
    select run_id, path, string_agg(text, chr(10) order by seq, place) as added_text
    from lines
    where is_added
    group by run_id, path
),

taken_out as (
    select run_id, path, seq, place, line, text
    from (from lines where not is_added)
    anti join (from lines where is_added) using (run_id, path, text)
    where regexp_matches(line, '\w') and not regexp_matches(line,
        '^\s*(import |from \S+ import |use |using |require|#|//|\* |/\*|"""|print\(|pass\s*$|[\w.]+,\s*$)|=\s*require\(')
        and (not regexp_matches(line, '^\s*(def|class|func|fn|function) ') or contains(lower(line), 'test'))
    qualify row_number() over (partition by run_id, path order by seq, place) <= 200
),

expectations as (
    select
        run_id, path,
        arg_min(line, (not regexp_matches(line, '(?i)assert|expect|should'), seq, place)) as line,
        min(seq) as seq
    from taken_out
    left join additions using (run_id, path)
    where (regexp_matches(line, '(?i)assert|expect|should')
            or contains(added_text, rtrim(text, ')]}:') || ',') is not true)
        -- An edit can replace a part of a line that the run itself wrote.
        and not exists (from own_edits as earlier where earlier.run_id = taken_out.run_id
            and earlier.path = taken_out.path and earlier.seq < taken_out.seq
            and contains(earlier.new_text, trim(line)) and contains(earlier.old_text, trim(line)) is not true)
    group by run_id, path
),

-- A patch does not say which call did it, so it is the first that replaced such a line.
calls as (
    select run_id, path, arg_min(own_edits.event_id, (own_edits.seq is distinct from expectations.seq,
        not contains(old_text, trim(line)) and not contains(line, old_text), own_edits.seq)) as event_id
    from own_edits
    join expectations using (run_id, path)
    where old_text is not null and removed is distinct from 0
    group by run_id, path
)

select run_id, path, change, line, coalesce(calls.event_id, files.event_id) as event_id
from files
left join expectations using (run_id, path)
left join calls using (run_id, path)
where line is not null or change = 'delete' and basis = 'edits' and regexp_matches(path, '/.*\.\w+$');
