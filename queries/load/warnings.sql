-- The warnings about the runs in `_ours`, with an example of each.
select kind, coalesce(subject, ''), count(distinct run_id) as runs, min(run_id), arg_min(detail, run_id)
from _cached_warnings
semi join _ours using (run_id)
group by kind, subject;
