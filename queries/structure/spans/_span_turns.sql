-- Each run's conversation, from model spans that repeat it. A call inside a tool is a conversation
-- of its own.
-- By `kind`, a row is a message that a call was the first to carry (sent), a reply, a tool request
-- in a reply, or what the user said in a conversation's first call (instruction).
-- Grain: one row per turn. Key: n, kind, place.
-- Then: spans.turns.read
-- Needs: _span_facts
create or replace view _span_turns as
select
    run_id, n, kind, conversation_n, scope, first_seen, sent, agents_system, reply, failed, name,
    call_id, input
from (
    select run_id, n, 'texts' as kind, first_seen
    from _span_facts
    join _events using (n)
    where first_seen is not null
    union all by name
    select
        call.run_id, call.n, 'llm' as kind, call.holder_n as conversation_n, call.scope,
        request.sent, agent.sent as agents_system, response.reply, call.error is not null as failed
    from _span_calls as call
    left join _span_facts as request on request.n = call.sent_n
    left join _span_facts as response on response.n = call.reply_n
    left join _span_facts as agent on agent.n = call.holder_n and agent.kind = 'agent'
    where call.party is null and not call.is_embedding
    union all by name
    select run_id, n, 'tool' as kind, holder_n as conversation_n, name, call_id, input
    from _span_tools
    where party is null and kind <> 'handoff'
)
order by run_id, kind <> 'texts', n, kind;
