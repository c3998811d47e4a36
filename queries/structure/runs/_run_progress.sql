-- How far each run got, and what it answered.
-- Grain: one row per run. Key: run_id.
-- Kept: in the store
create or replace view _run_progress as
with marks as (
    select
        run_id,
        bool_or(kind = 'run_finish') as has_run_finish,
        bool_or(kind = 'kill' and lower(detail ->> 'by') = 'operator') as interrupted,
        bool_or(kind in ('kill', 'budget_refused', 'depth_refused')) as stopped,
        bool_or(kind = 'revision' and status = 'open'
            or kind = 'handoff' and received_n is null) as left_open,
        arg_max(output, end_n) filter (kind = 'run' and status = 'ok') as output,
        arg_max(error, end_n) filter (kind in ('run', 'agent') and parent_agent_n is null) as error,
        bool_or(kind <> 'run' and coalesce(input, output) is not null) as has_content
    from _steps
    left join (select distinct received_n from _agents) on received_n = n
    group by run_id
),

agent_ends as (
    select
        run_id,
        bool_or(status = 'ok' and parent_agent_n is null and role <> 'worker') as top_finished,
        bool_or(status = 'open') as agent_open,
        arg_max(output, end_n) filter (parent_agent_n is null and role <> 'critic') as output
    from _agents
    group by run_id
),

stops as (
    select
        run_id,
        bool_or(met_limit is not null and ends_run and source <> 'reply') as cut_off,
        -- A reply that is only too long may still hold the right answer.
        bool_or(met_limit <> 'output length' and ends_run and source = 'reply') as reply_withheld,
        bool_or(met_limit is null and (source in ('call', 'ending') or fault is not null)) as faulted,
        arg_max(message, n) filter (source = 'ending') as message
    from _stops
    group by run_id
)

select
    run_id,
    coalesce(has_run_finish or (top_finished and not agent_open and not left_open), false)
        as finished,
    coalesce(interrupted, false) as interrupted,
    coalesce(stopped, false) as stopped,
    coalesce(cut_off, false) as cut_off,
    coalesce(reply_withheld, false) as reply_withheld,
    coalesce(faulted, false) as faulted,
    coalesce(marks.output, agent_ends.output) as final_output,
    coalesce(error, stops.message) as error,
    coalesce(has_content, false) as has_content
from _run_extents
left join marks using (run_id)
left join agent_ends using (run_id)
left join stops using (run_id);
