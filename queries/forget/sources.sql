-- The files that gave the runs in $1, or repeated them, or are parts of such a file or folder.
with sources as (
    select run_id, source from _log where run_id in (select unnest($1::varchar[]))
    union
    select run_id, source from _notes where kind = 'copy' and run_id in (select unnest($1::varchar[]))
)

select source, list(distinct run_id)
from (
    from sources
    union all
    select run_id, part.source from sources join _files as part on part.home = sources.source
)
group by source
order by source;
