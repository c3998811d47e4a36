-- The stretches in which at least one model or tool call was under way, in microseconds.
-- Grain: one row per call that adds such time. Key: run_id, starts.
-- Needs: _timed_steps where kind in ('llm', 'tool')
create or replace view _busy_times as
with calls as (
    select
        run_id, ends,
        greatest(starts, max(ends) over (
            partition by run_id order by starts, n rows between unbounded preceding and 1 preceding)) as adds_from
    from _timed_steps
    where kind in ('llm', 'tool')
)

select
    run_id, adds_from as starts, ends,
    sum(ends - adds_from) over (partition by run_id order by adds_from) as busy_by_end
from calls
where ends > adds_from;
