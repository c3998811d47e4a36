-- The runs of a format, with the names that its reader has claimed for them; see `Run.claim`.
select
    coalesce(metadata ->> '$.reading.lasting_id', run_id),
    coalesce(metadata ->> '$.reading.forked_at', ''),
    coalesce(payload ->> 'claims', '[]')
from _log
where event_type = 'run_start' and (metadata ->> '$.reading.format') = ?;
