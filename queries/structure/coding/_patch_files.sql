-- The submitted patch, file by file. A submission that is no diff gives no rows.
-- Grain: one row per run and file. Key: run_id, path.
-- Needs: _steps where kind = 'run' and contains(detail, '"submission"')
-- Then: coding.steps.patch_files
create or replace view _patch_files as
select run_id, arg_max(detail ->> '$.record.submission', n) as patch
from _steps
where kind = 'run' and contains(detail, '"submission"')
group by run_id;
