-- Prompts, instructions and final answers that appear only in a start or finish event. The columns are
-- those of _call_messages, plus `reply_n`: the model call that gave an answer.
-- Grain: one row per message. Key: at_n, part, place.
create or replace view _boundary_messages as
with ends as (
    select
        run_id, agent_n, n, end_n, event_id, end_event_id, kind, input, output,
        coalesce(role = 'worker' or parent_agent_n is not null, false) as is_worker,
        detail is null or called_by_tool is not null as is_span
    from _steps
    where kind in ('agent', 'run')
),

candidates as (
    select run_id, agent_n, kind, is_worker, is_span, true as is_prompt, event_id, n as at_n,
        input as text
    from ends
    union all
    select run_id, agent_n, kind, is_worker, is_span, false, coalesce(end_event_id, event_id),
        coalesce(end_n, n), output
    from ends
),

-- Most are the very words of one of the agent's messages, which a hash tells. Trimming is slow, so
-- it is kept for the rest.
trimmed_texts as materialized (
    select *, hash(trimmed_text) as text_hash, row_number() over () as id
    from (
        select *, trimmed(text) as trimmed_text
        from (select *, hash(text) as exact_hash from candidates where text <> '') as candidate
        anti join (select run_id, agent_n, hash(text) as exact_hash from _call_messages where text <> '') as in_calls
            on in_calls.run_id = candidate.run_id and in_calls.exact_hash = candidate.exact_hash
                and (in_calls.agent_n = candidate.agent_n or not (is_prompt and is_worker))
    )
),

in_calls as (
    select run_id, agent_n, role, hash(trimmed(text)) as text_hash
    from _call_messages
    semi join trimmed_texts using (run_id)
    where text <> ''
),

unmatched as (
    select trimmed_texts.*
    from trimmed_texts
    anti join in_calls
        on in_calls.run_id = trimmed_texts.run_id and in_calls.text_hash = trimmed_texts.text_hash
            and (in_calls.agent_n = trimmed_texts.agent_n or not (is_prompt and is_worker))
    where trimmed_text <> ''
),

contained as (
    select id
    from _call_messages as said
    join unmatched using (run_id, agent_n)
    where is_prompt = (said.role in ('system', 'user'))
        -- A span's input and output are often its framework's wrapping of the same words.
        and (contains(said.text, unmatched.text)
            or (is_span and said.text <> '' and said.role in ('user', 'assistant')))
),

left_over as (
    select *
    from unmatched
    anti join contained using (id)
    where not ((kind = 'run' or (is_span and text[1] in ('{', '[')))
        and (run_id, is_prompt) in (
            select (run_id, role = 'user') from in_calls where role in ('user', 'assistant')))
),

-- An answer is the agent's last reply if that has no text, and asks for no tool or for one that
-- submits this very answer.
as_replies as (
    select id, reply.place as reply_n
    from left_over
    join (
        select agent_n, place, text, tool_calls
        from _call_messages
        where role = 'assistant' and agent_n in (select agent_n from left_over where not is_prompt)
        qualify row_number() over (partition by agent_n order by at_n desc, place desc) = 1
    ) as reply using (agent_n)
    where not is_prompt and coalesce(reply.text, '') = ''
        and (tool_calls is null or contains(tool_calls, to_json(left_over.text)))
)

select
    run_id, agent_n, event_id,
    -- An assistant's row stands for a model call, and such an answer is no call's reply.
    if(is_prompt, 'user', 'system') as role,
    text,
    case when not is_prompt then 'final answer' end as speaker,
    at_n,
    if(is_prompt, 0, 2) as part,
    0 as place,
    reply_n
from left_over
left join as_replies using (id)
-- Each worker is given its own instruction. Other words that several hold were said once.
qualify row_number() over (
    partition by run_id, text_hash, is_prompt, case when is_worker and is_prompt then agent_n end
    order by kind = 'run', at_n) = 1;
