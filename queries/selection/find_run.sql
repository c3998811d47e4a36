-- The runs that $name could mean, at the closest kind of match: a whole id, a file, a prefix.
with files as (
    select run_id, source from runs
    union all
    select run_id, source from _notes where kind = 'copy'
),

candidates as (
    select run_id, case when run_id = $name then 0 else 3 end as closeness
    from runs
    where starts_with(run_id, $name) or starts_with(run_id, lower($name))
    union all
    select run_id, case when source = $path then 1 else 2 end
    from files
    where source = $path or (contains(source, $name) and (
        ends_with(source, '/' || $name) or starts_with(parse_filename(source), $name || '.')))
)

select distinct run_id
from candidates
qualify closeness = min(closeness) over ()
order by run_id;
