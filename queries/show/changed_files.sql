-- The files that the runs in $runs changed, source files first, each with its part of the patch.
select changed.*, diff
from (from changed_files where run_id in (select unnest($runs::varchar[]))) as changed
left join (from patches where run_id in (select unnest($runs::varchar[]))) using (run_id, path)
order by run_id, event_id is null, is_scratch, is_test, path;
