-- Where each run came from, how many events it has and when it ran.
-- Grain: one row per run. Key: run_id.
create or replace view _run_extents as
with by_source as (
    select
        run_id, source,
        min(n) as n,
        min(place) as place,
        count(*) as events,
        count(is_broken) as broken_links,
        min(timestamp) as started_at,
        -- A grade can be written long after the run.
        max(case when event_type not in ('grade', 'log', 'side_llm_call') then timestamp end) as last_at
    from _events
    left join (select n, true as is_broken from _links where link <> 'ok' and event_type <> 'log') using (n)
    group by run_id, source
),

extents as (
    select
        run_id,
        min(n) as first_n,
        min(place) as first_place,
        arg_min(source, n) as source,
        sum(events)::bigint as events,
        sum(broken_links)::bigint as broken_links,
        min(started_at) as started_at,
        max(last_at) as last_at,
        list(source order by n) as sources
    from by_source
    group by run_id
),

last_ends as (
    select run_id, max(ended_at) as ended_at from _steps
    where kind not in ('grade', 'side_llm')
    group by run_id
)

select extents.* exclude (last_at), greatest(last_at, ended_at) as ended_at
from extents
left join last_ends using (run_id);
