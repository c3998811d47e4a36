-- The time in which at least one model or tool call was under way.
-- Grain: one row per run with a timed call. Key: run_id.
-- Needs: _timed_steps where kind in ('llm', 'tool')
create or replace view _active_times as
with calls as (
    select
        run_id, ends,
        greatest(starts, max(ends) over (
            partition by run_id order by starts, n rows between unbounded preceding and 1 preceding)) as adds_from
    from _timed_steps
    where kind in ('llm', 'tool')
)

select run_id, sum(greatest(ends - adds_from, 0)) / 1e6 as active_s from calls group by run_id;
