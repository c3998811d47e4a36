-- Each answered model call beside the one that its agent made before it with the same model.
-- Grain: one row per answered call with a known input. Key: n.
-- Needs: llm_calls where input_tokens is not null
create or replace view _prompt_growth as
select
    run_id, event_id, _n as n, _agent_n as agent_n, model, input_tokens, cached_input_tokens,
    coalesce(cache_write_tokens, 0) as written_tokens,
    lag(_n) over earlier as previous_n,
    lag(input_tokens) over earlier as previous_input,
    lag(output_tokens) over earlier as previous_output,
    seconds_between(lag(started_at) over earlier, started_at) - coalesce(lag(duration_s) over earlier, 0)
        as pause_s
from llm_calls
where input_tokens is not null and not _is_embedding
window earlier as (partition by run_id, _agent_n, model order by _n);
