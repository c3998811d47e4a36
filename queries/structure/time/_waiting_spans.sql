-- Plain spans that only wait while the agents work, such as a server's for its client to hang up.
-- They hold no call and lie in none, yet calls were under way for nine tenths of their time.
-- Grain: one row per such span. Key: n.
-- Needs: _plain_spans
create or replace view _waiting_spans as
with recursive above_calls as (
    select parent_n as n from _timed_steps where kind in ('llm', 'tool')
    union
    select parent_n from above_calls join _timed_steps using (n)
),

inside_calls as (
    select n from _timed_steps where kind in ('llm', 'tool')
    union
    select step.n from _timed_steps as step join inside_calls on inside_calls.n = step.parent_n
),

edges as (
    select run_id, n, unnest([starts, ends]) as instant, unnest([-1, 1]) as sign
    from _timed_steps
    anti join (from above_calls union all from inside_calls) using (n)
    where kind = 'span'
)

select n
from edges
asof left join _busy_times as busy on busy.run_id = edges.run_id and instant >= busy.starts
group by n
having sum(sign * coalesce(busy_by_end - greatest(ends - instant, 0), 0)) >= 0.9 * sum(sign * instant);
