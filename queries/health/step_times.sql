-- How long each model, tool and other span takes in the selected runs, and how long those runs
-- waited for it. The row of kind `between` is the time between calls. A call that the person
-- declined never ran, so its time belongs there too.
with declined as (
    select distinct run_id, event_id, true as is_declined from incidents where kind = 'declined'
),

steps as (
    select run_id, event_id, 'llm' as kind, model as name, duration_s from llm_calls
    union all
    select run_id, event_id, 'tool', tool_name, duration_s
    from tool_calls
    anti join declined using (run_id, event_id)
    union all
    select run_id, event_id, 'span', name, duration_s from _plain_spans
),

lengths as (
    select
        kind, name,
        count(*) as calls,
        median(duration_s) as median_s,
        quantile_cont(duration_s, 0.95) as p95_s,
        unnest(arg_max({run_id: run_id, event_id: event_id}, (duration_s, run_id, event_id)))
    from steps
    semi join _selected using (run_id)
    where duration_s is not null
    group by kind, name
),

waits as (
    select if(is_between, 'between', kind) as kind, if(is_between, null, name) as name,
        sum(seconds) as critical_s
    from (
        select *, kind in ('agent', 'run') or is_declined is true as is_between
        from critical_path
        semi join _selected using (run_id)
        left join declined using (run_id, event_id)
    )
    group by all
)

select
    coalesce(lengths.kind, waits.kind) as kind,
    coalesce(lengths.name, waits.name) as name,
    calls, median_s, p95_s,
    coalesce(critical_s, 0) as critical_s,
    run_id, event_id
from lengths
full join waits on lengths.kind = waits.kind and lengths.name is not distinct from waits.name
order by critical_s desc, kind, name;
