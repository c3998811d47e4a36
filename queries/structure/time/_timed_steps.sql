-- Agents, calls and other spans as one tree of time, in microseconds. A run is its root, with the
-- negative of its first `n`. A step that outlasts its parent, such as an agent in the background,
-- hangs from the run.
-- Grain: one row per run or step that took time. Key: n.
-- Needs: _run_extents where ended_at > started_at
create or replace view _timed_steps as
with steps as (
    -- One span can be an agent and a call at once.
    select
        n, run_id, event_id, kind, if(kind = 'llm', model, name) as name,
        case when event_type = 'span' then parent_n when kind = 'agent' then parent_agent_n else agent_n end as parent_n,
        -- An agent with no end of its own lasts as long as its calls.
        epoch_us(coalesce(started_at, if(kind = 'agent', min(started_at) over own, null))) as starts,
        epoch_us(coalesce(ended_at, if(kind = 'agent', max(ended_at) over own, null))) as ends
    from _steps
    join (select n, event_type from _events) using (n)
    where kind in ('agent', 'llm', 'tool')
    window own as (partition by run_id, agent_n)
    qualify kind <> 'agent' or count(*) over (partition by n) = 1
    union all
    select _n, run_id, event_id, 'span', name, _parent_n, epoch_us(started_at),
        epoch_us(started_at) + round(duration_s * 1e6)::bigint
    from _plain_spans
),

timed as materialized (from steps where ends > starts),

runs as (
    select
        -first_n as n, extent.run_id, event_id, 'run' as kind,
        epoch_us(started_at) as starts, epoch_us(ended_at) as ends
    from _run_extents as extent
    join (select n as first_n, event_id from _events) using (first_n)
    where ended_at > started_at
)

select
    step.* replace (
        if(step.ends - parent.ends < (step.ends - step.starts) / 10, step.parent_n, runs.n) as parent_n)
from timed as step
left join (select n, ends from timed) as parent on parent.n = step.parent_n
join runs using (run_id)
union all by name
from runs;
