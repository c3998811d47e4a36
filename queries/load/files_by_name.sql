-- The trace files that a bare name in a grades file could mean.
select keys[2] as name, list(distinct keys[1] order by keys[1]) as paths
from (select trace_file_keys(source) as keys from (select distinct source from _log))
group by name;
