-- A hash of each run's calls. Runs with the same hash look the same to `divergences`.
-- Grain: one row per run that has a call. Key: run_id.
-- Kept: in the store
-- Needs: _call_effects
create or replace view _call_digests as
select
    run_id,
    md5_number_lower(string_agg(hash(seq, actor, tool_name, succeeded, hands_over, _arguments), ' ' order by seq))
        as digest
from _call_effects
group by run_id;
