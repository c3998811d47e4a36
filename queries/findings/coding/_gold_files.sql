-- The files, tests aside, of each run's reference patch, by its task spec or data set.
-- Grain: one row per run that has any. Key: run_id.
-- Needs: _task_specs where gold_files is not null
create or replace view _gold_files as
select run_id, coalesce(nullif([path for path in gold_files if not is_test_path(path)], []), gold_files) as gold
from _run_identities
join _task_specs using (task)
where len(gold_files) > 0;
