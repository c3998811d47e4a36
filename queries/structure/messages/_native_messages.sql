-- The messages that each native model call sent for the first time, and messages outside any call.
-- Grain: one row per message. Key: n, place.
-- Needs: _steps where request_row is not null
-- Then: history.first_carried
create or replace view _native_messages as
select
    first_n,
    call.run_id not in (select run_id from _steps where kind in ('tool', 'delegation')) as needs_results,
    call.n, call.agent_n,
    request_row as batch_row,
    -- The chat reader of format version 1 wrote only the news, and did not say so. Its events
    -- have no times, and its one agent always has this id and name.
    kind = 'said' or (call.started_at is null and call.agent_n in (
        select n from _agents where agent_id = '1' and name = 'assistant')) as is_new_message,
    kind = 'llm' and status = 'ok' as answered,
    output as reply,
    requests is not null as asks
from _steps as call
join _run_extents using (run_id)
where request_row is not null
order by n;
