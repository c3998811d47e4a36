-- All lines of a file that have no run id form one run. Its id is a hash of the first such event, so it
-- survives a move or an append. `_file_runs` remembers it from one batch to the next.
create temp table if not exists _file_runs (source varchar, run_id varchar);

insert into _file_runs
select
    source,
    'run-' || left(md5(json_normalize(json_array(
        event_id, event_type, epoch_us(timestamp), payload, metadata))), 16)
from _parsed
anti join _file_runs using (source)
where run_id is null and problem is null
qualify row_number() over (partition by source order by line) = 1;

update _parsed
set run_id = _file_runs.run_id
from _file_runs
where _parsed.run_id is null and _parsed.source = _file_runs.source;
