-- The runs in $runs that can be contrasted, and the passing trials of their tasks.
with candidates as (
    select *, run_id in (select unnest($runs::varchar[])) as is_wanted from _all_trials
)

select * exclude (is_wanted)
from candidates
qualify is_wanted or passed and bool_or(is_wanted) over (partition by task_n);
