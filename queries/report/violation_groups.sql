-- The selected runs' violations by rule, each with an example.
select
    rule,
    count(*) as violations,
    count(distinct run_id) as runs,
    unnest(min({example_run: run_id, event_id: event_id, detail: detail}))
from violations
semi join _selected using (run_id)
group by rule
order by violations desc, rule;
