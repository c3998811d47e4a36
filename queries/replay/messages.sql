-- What was said in $run, but for final answers that no model gave or was sent.
select
    seq, agent_id, role, speaker, text, event_id, reasoning, tool_calls::json as tool_calls,
    tool_call_id
from messages
left join (select event_id, tool_call_id from tool_calls where run_id = $run) using (event_id)
where run_id = $run and (role, speaker) is distinct from ('system', 'final answer')
order by seq;
