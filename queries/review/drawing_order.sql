-- The selected runs that a question or detector has an answer for, with any review. Their order is
-- as good as random, and a run keeps its place among any others, so every first few are a sample.
with said as (
    select run_id, counted_as as said, reason from answers where name = $name and not $is_detector
    union all
    select run_id, if(count(kind) > 0, 'yes', 'no'), min(evidence)
    from (select run_id from _selected where $is_detector)
    left join (from findings where kind = $name) using (run_id)
    group by run_id
)

select run_id, said, reason, name is not null as drawn, answer as review
from said
semi join _selected using (run_id)
left join (from reviews where name = $name) using (run_id)
order by md5($name || ' ' || run_id);
