-- Of steps that overlap, the one that ends last is waited for. An earlier one counts until that one
-- starts, unless the two started together: within a tenth of its own length.
-- Grain: one row per step on the path. Key: run_id, event_id.
-- Needs: _timed_steps
create or replace view critical_path as
with recursive awaited as materialized (
    select n, parent_n, kind, starts, least(ends, min(starts) over ending_later) as stops
    from _timed_steps
    anti join _waiting_spans using (n)
    where parent_n is not null
    window ending_later as (
        partition by parent_n order by ends desc, starts, n rows between unbounded preceding and 1 preceding)
    qualify stops - starts > (ends - starts) / 10
),

path as (
    select n, parent_n, kind, starts, ends as stops from _timed_steps where kind = 'run'
    union all
    select step.n, step.parent_n, step.kind, greatest(step.starts, path.starts), least(step.stops, path.stops)
    from path
    join awaited as step on step.parent_n = path.n
    where step.starts < path.stops and step.stops > path.starts
),

own_times as (
    select unnest([n, parent_n]) as n, unnest([stops - starts, starts - stops]) as microseconds from path
)

-- A trace's root span is the run's first event too.
select
    run_id, event_id,
    sum(microseconds) / 1e6 as seconds,
    arg_max(kind, n) as kind,
    arg_max(name, n) as name,
    make_timestamptz(min(starts)) as started_at
from own_times
join _timed_steps using (n)
group by run_id, event_id;

comment on view critical_path is 'The chain of steps that set a run''s length. One row per step on it; a run''s rows add up to its duration.';
comment on column critical_path.run_id is 'The run.';
comment on column critical_path.event_id is 'The call or span; for time between calls, the start of the agent or the run.';
comment on column critical_path.seconds is 'How long the run waited for this step, less the steps inside it.';
comment on column critical_path.kind is 'llm, tool, span (any other span), agent or run.';
comment on column critical_path.name is 'The model, or the name of the tool, span or agent.';
comment on column critical_path.started_at is 'When the step started.';
