-- The events of the runs being derived (`_batch`), numbered in each run's order. Later models join
-- on `n`, which means nothing outside the batch.
-- Grain: one row per event.
create or replace view _events as
with trimmed as (
    select
        * exclude (payload, metadata, extra),
        -- Prompts are most of a trace's bytes, and only _prompts needs them.
        case when event_type = 'llm_call'
            then to_json(from_json(payload, '{"model": "varchar", "provider": "varchar"}'))
            else payload
        end as payload,
        -- Spans have no place in a file that survives being sent again.
        case when event_type = 'span' then event_id end as span_id
    from _batch
)

select
    row_number() over (order by run_id, timestamp, seq, span_id, source, line)::integer as n,
    run_id,
    event_id,
    parent_event_id,
    event_type,
    timestamp,
    source,
    payload
from trimmed;
