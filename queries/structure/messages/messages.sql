-- Grain: one row per thing said. Key: run_id, seq.
create or replace view messages as
with said as not materialized (
    select rowid as id, * from _call_messages
    union all by name
    select -1 - rowid as id, * from _boundary_messages where reply_n is null
),

-- Apart from the texts, which would be copied to be sorted.
numbered as (
    select id, row_number() over (partition by first_n order by at_n, part, place) as seq
    from said
    join _run_extents using (run_id)
)

select
    said.run_id,
    seq,
    agent.agent_id,
    said.role,
    coalesce(answer.text, said.text) as text,
    event_id,
    speaker,
    reasoning,
    tool_calls,
    tool_name,
    failed,
    at_n as _n
from said
join numbered using (id)
left join (select reply_n as call_n, text from _boundary_messages where reply_n is not null) as answer
    on call_n = case when said.role = 'assistant' then place end
left join _agents as agent on agent.n = agent_n;

comment on view messages is 'The conversation of each run. A message appears once, however often later calls send it again. One row per message.';
comment on column messages.run_id is 'Run in which it was said.';
comment on column messages.seq is 'Order within the run, from 1.';
comment on column messages.agent_id is 'Agent that wrote it, or that first received it; null outside any agent.';
comment on column messages.role is 'system, user, assistant (one row for each answered model call) or tool.';
comment on column messages.text is 'The full text, or the tool''s result; null if there is none or the trace does not record it.';
comment on column messages.event_id is 'The model call that produced it or first sent it, the tool call that it answers, or the start or finish event that contains it.';
comment on column messages.speaker is 'The name given in the message. On a system row, `assistant` marks a reply that the run was given as input, and `final answer` marks an answer that is not in any reply.';
comment on column messages.reasoning is 'The thinking behind a reply, where the provider shows it.';
comment on column messages.tool_calls is 'The calls that a reply asks for, as a JSON list of id, name and arguments.';
comment on column messages.tool_name is 'The tool whose result this is.';
comment on column messages.failed is 'Whether that tool call ended in an error; null on other rows.';
