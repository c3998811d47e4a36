-- Spans that are no agent and no call, such as a retriever's or a request's. Their time counts too.
-- Grain: one row per such span. Key: run_id, event_id.
-- Kept: in the store
-- Needs: _span_facts
create or replace view _plain_spans as
select
    run_id, event_id, span_name as name, depth, timestamp as started_at,
    seconds_between(timestamp, try(make_timestamptz(ended_us))) as duration_s,
    error is not null as failed,
    n as _n, parent_n as _parent_n, error as _error
from (select n, span_name, ended_us, error from _span_facts)
join (select n, run_id, event_id, timestamp from _events where event_type = 'span') using (n)
join (select n, parent_n, depth from _tree) using (n)
anti join (select n from _steps where kind in ('agent', 'llm', 'tool')) using (n);
