-- Requests that two instrumentations recorded apart, with no usage to tell that they are one. One span
-- lies within the other, fills most of it and ends with it, and nothing that they state differs.
-- Grain: one row per such inner request. Key: request_n.
-- Needs: _span_facts where kind = 'llm' and input_tokens is null
create or replace view _span_twins as
with requests as materialized (
    select
        request_n, nest_n, run_id, scope, party, model, response_id, output, input_tokens,
        epoch_us(started_at) as start_us, epoch_us(ended_at) as end_us, end_us // 1000000 as end_second
    from _span_ancestors
    join _span_requests using (n)
    where is_request and kind = 'llm'
    qualify count(*) over (partition by request_n) = 1
        and min(scope) over (partition by run_id) <> max(scope) over (partition by run_id)
),

pairs as (
    select
        inside.request_n,
        around.request_n as outer_n,
        (inside.start_us - around.start_us) + (around.end_us - inside.end_us) as gap_us
    from (select *, unnest([end_second, end_second + 1]) as near_second from requests) as inside
    join requests as around on around.run_id = inside.run_id and around.end_second = near_second
    where inside.scope <> around.scope and inside.party is not distinct from around.party
        and inside.start_us >= around.start_us and around.end_us - inside.end_us between 0 and 1000000
        and gap_us between 1 and inside.end_us - inside.start_us
        and (inside.input_tokens is null or around.input_tokens is null)
        and (inside.response_id <> around.response_id or inside.output <> around.output
            or not (contains(inside.model, around.model) or contains(around.model, inside.model))) is not true
)

-- Among requests made side by side, each pairs with the one that fits it best.
select request_n, outer_n
from pairs
qualify row_number() over (partition by request_n order by gap_us, outer_n) = 1
    and row_number() over (partition by outer_n order by gap_us, request_n) = 1;
