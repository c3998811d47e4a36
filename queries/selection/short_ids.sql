-- Eight characters stand for a hexadecimal run id that no other run shares them with.
select min(run_id) as run_id, left(run_id, 8) as short_id
from runs
where left(run_id, 8) in (select left(unnest($ids::varchar[]), 8))
group by short_id
having count(*) = 1 and regexp_full_match(short_id, '[0-9a-f]{8}');
