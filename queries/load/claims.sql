-- The runs for which a format's reader has claimed names, and the forks; see `Run.claim`.
select
    metadata ->> '$.reading.format' as format,
    coalesce(metadata ->> '$.reading.lasting_id', run_id) as holder,
    coalesce(metadata ->> '$.reading.forked_at', '') as forked_at,
    coalesce(payload ->> 'claims', '[]') as names
from _log
where event_type = 'run_start' and format is not null and (forked_at <> '' or names <> '[]');
