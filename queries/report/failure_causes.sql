-- The root causes of the selected runs that failed, commonest first. Incomplete runs are left out.
select cause, count(*) as runs
from failures
join _selected using (run_id)
where outcome = 'fail'
group by cause
order by runs desc, cause;
