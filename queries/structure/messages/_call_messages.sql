-- The messages in model calls and tool results, for every format.
-- Grain: one row per message. Key: at_n, part, place.
--
-- at_n, part, place   the order: at a step, what was sent comes before what came back. A reply's
--                     place is its call's n.
-- Needs: _steps where kind in ('llm', 'said', 'tool', 'delegation')
create or replace view _call_messages as
with sent as (
    select n, place, role, text, speaker from _native_messages
    union all
    select n, place, role, text, speaker from _span_messages where not is_reply
),

replies as (
    select n, text, reasoning, tool_calls, speaker
    from _span_messages
    where is_reply
    qualify row_number() over (partition by n order by place) = 1
),

results as (
    select
        run_id, agent_n, event_id, 'tool' as role, coalesce(output, error) as text,
        name as tool_name, status = 'failed' as failed,
        coalesce(end_n, n) as at_n, 3 as part, -n as place
    from _steps
    where kind in ('tool', 'delegation') and status <> 'open'
),

first_results as (
    select agent_n, hash(text) as text_hash, min(at_n) as at_n
    from results
    where text is not null
    group by agent_n, text_hash
),

-- An agent without tool calling gets each result as a user's text, often after "Observation:".
results_as_user_text as (
    select n, place
    from (
        select n, place, text, regexp_extract(left(text, 40), '^[\w ]+:\s+') as label
        from sent
        where role = 'user'
    )
    join (select n, agent_n from _steps where kind in ('llm', 'said')) using (n)
    join first_results using (agent_n)
    where text_hash = hash(text[length(label) + 1:]) and at_n <= n and (label <> '' or length(text) >= 40)
)

select
    run_id, agent_n, event_id,
    -- No call of this run gave such a reply: it is an example, or an earlier conversation's.
    if(sent.role = 'assistant', 'system', sent.role) as role,
    text,
    case sent.role when 'assistant' then 'assistant' when 'tool' then null else speaker end as speaker,
    case when sent.role = 'tool' then speaker end as tool_name,
    n as at_n, 1 as part, place
from sent
join (select n, run_id, agent_n, event_id from _steps where kind in ('llm', 'said')) using (n)
anti join results_as_user_text using (n, place)
where text is not null

union all by name
select
    run_id, agent_n, event_id, 'assistant' as role, coalesce(replies.text, output) as text, speaker,
    coalesce(replies.reasoning, call.reasoning) as reasoning, coalesce(tool_calls, requests) as tool_calls,
    coalesce(end_n, n) as at_n, 2 as part, n as place
from _steps as call
left join replies using (n)
where kind = 'llm' and status = 'ok'

union all by name
from results;
