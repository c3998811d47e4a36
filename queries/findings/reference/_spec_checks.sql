-- Grain: one row per run and check of its task's spec. Key: run_id, seq.
-- Needs: _task_specs where len(checks) > 0
create or replace view _spec_checks as
select run_id, generate_subscripts(checks, 1) as seq, unnest(checks, max_depth := 2)
from _run_identities
join _task_specs using (task);
