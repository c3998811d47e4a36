-- Replies, agents and runs that a limit cut off. A reply that was cut off is paid for all the same.
-- Grain: one row per call and limit. Key: run_id, event_id, subject.
-- Needs: _stops where met_limit is not null | llm_calls where failed or reply_limit(stop_reason) is not null
create or replace view _limits_met as
with limits as (
    select
        run_id, _n as n, event_id, if(failed, own_limit(error), reply_limit(stop_reason)) as subject,
        input_tokens + output_tokens as tokens, cost_usd, duration_s as seconds
    from llm_calls
    union all by name
    select run_id, n, event_id, met_limit as subject from _stops
)

select
    run_id, 'cut_off' as kind, subject, any_value(event_id) as event_id,
    max(tokens) as tokens, max(cost_usd) as cost_usd, max(seconds) as seconds
from limits
where subject is not null
group by run_id, n, subject;
