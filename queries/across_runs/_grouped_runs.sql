-- Runs with the key that _task_sums groups by. Reports put a selection of their own in this
-- view's place, so that one formula serves every grouping.
-- Grain: one row per run. Key: run_id.
create or replace view _grouped_runs as
select struct_pack(architecture := architecture, dataset := dataset, task := task) as group_key, *
from runs;
