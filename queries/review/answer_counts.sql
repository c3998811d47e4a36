-- How many of the selected runs have an answer to $name, and how far those can be trusted.
select
    count(*) as runs,
    count(name) as answered,
    string_agg(distinct given.model, ', ' order by given.model) as models,
    count(*) filter (counted_as = 'unsupported') as unsupported,
    count(*) filter (left_out_chars > 0 or parts > 1) as partial,
    count(*) filter (is_stale) as stale,
    (select count(answer) from reviews where name = $name) as reviewed
from _selected
left join (from answers where name = $name) as given using (run_id);
