-- Saved detectors that could not be run on a run. `_derive/derivation.py` adds the rows.
-- Grain: one row per run and detector. Key: run_id, detector.
-- Kept: in the store
create or replace view _detector_faults as
select null::varchar as run_id, null::varchar as detector, null::varchar as problem
where false;
