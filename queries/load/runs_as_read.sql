-- The runs of `_checksums` that are new to the store, and whose events are all and only those that
-- a worker has read. Merging leaves a row without a checksum in `_touched`.
select run_id, any_value(events) as events
from _touched
join _checksums as worker using (run_id)
where run_id not in (
    select run_id from _cached_run_facts union all select run_id from _cached_underived_runs)
group by run_id
having count(*) = 1 and bool_and(_touched.checksum = worker.checksum);
