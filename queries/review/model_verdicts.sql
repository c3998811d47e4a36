-- The questions whose answers decide verdicts of the selected runs.
select
    name,
    count(*) as runs,
    string_agg(distinct model, ', ' order by model) as models,
    (select count(answer) from reviews where reviews.name = answers.name) as reviewed
from answers
semi join _selected using (run_id)
where is_verdict
group by name
order by name;
