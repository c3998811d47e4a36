-- All that a search reads. Only the requests, which are costly to parse, are limited to `_selected`.
-- A text is known by (run_id, source, n, nth). `n` is its `seq` in the view that it comes from.
-- Where a log has one text in two places, the one that `repeats` it names the other's `original`.
with requests as (
    select run_id, seq, event_id, unnest(calls) as request, generate_subscripts(calls, 1) as nth
    from (
        select run_id, seq, event_id, tool_calls -> '$[*]' as calls
        from messages
        semi join _selected using (run_id)
        where tool_calls is not null and regexp_matches(tool_calls, getvariable('sieve'))
    )
),

named_requests as (
    select
        run_id, seq, nth, event_id,
        coalesce(request ->> 'name', request ->> '$.function.name') as tool_name,
        coalesce(request ->> 'arguments', request ->> '$.function.arguments') as arguments
    from requests
)

select
    run_id, 'message' as source, seq as n, 1 as nth, role, 'text' as part, event_id,
    null::varchar as reply_id, tool_name, text, hash(rtrim(text, chr(10))) as original,
    null::ubigint as repeats
from messages
union all
select run_id, 'message', seq, 0, role, 'reasoning', event_id, null, null, reasoning, hash(reasoning), null
from messages
where reasoning is not null
union all
select
    run_id, 'call', seq, 0, 'assistant', 'arguments', event_id, llm_call_event_id, tool_name,
    concat_ws(' ', tool_name, arguments), hash(llm_call_event_id, tool_name), null
from tool_calls
-- A delegation, or a call that was never made, is only in the reply that asked for it.
union all
select
    run_id, 'request', seq, nth + 1, 'assistant', 'arguments', event_id, event_id, tool_name,
    concat_ws(' ', tool_name, arguments), null, hash(event_id, tool_name)
from named_requests
union all
select
    run_id, 'handoff', seq, 0, 'assistant', 'handoff', event_id, null, null, message,
    null, hash(rtrim(message, chr(10)))
from handoffs
union all
select
    run_id, 'answer', 0, 0, 'assistant', 'text', null, null, null, final_output,
    null, hash(rtrim(final_output, chr(10)))
from runs
union all
select
    run_id, 'aside', seq, 0, 'user', 'arguments', event_id, null, name, concat_ws(' ', name, arguments), null, null
from side_calls
where party = 'user' and kind = 'tool'
union all
select run_id, 'aside', seq, 1, 'tool', 'text', event_id, null, name, output, null, null
from side_calls
where party = 'user' and kind = 'tool'
union all
select
    run_id, 'model error', row_number() over (partition by run_id order by started_at, event_id), 0, 'error', 'text',
    event_id, null, null, error, hash(error), null
from llm_calls
where failed
union all
select
    run_id, 'agent error', position, 0, 'error', 'text', coalesce(end_event_id, event_id), null, null, error,
    null, hash(error)
from _timeline
where error is not null
union all
select run_id, 'grade', seq, 0, 'grader', 'text', event_id, null, null, reason, hash(reason), null
from grades
union all
select run_id, 'judge', seq, 0, 'grader', 'text', event_id, null, null, output, null, hash(output)
from side_calls
where party = 'judge' and kind = 'llm'
union all
select run_id, 'verdict', 0, 0, 'grader', 'text', null, null, null, reason, null, hash(reason)
from runs;
