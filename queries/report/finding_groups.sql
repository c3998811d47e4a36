-- What the detectors saw in the selected runs that passed or have no verdict, with an example.
select
    kind,
    outcome,
    count(distinct run_id) as runs,
    unnest(min({example_run: run_id, evidence: evidence}))
from findings
join _selected using (run_id)
where outcome in ('pass', 'ungraded')
group by kind, outcome
order by runs desc, kind, outcome;
