-- All that a search reads, and how it reads it. The variables come from `_analysis/search.py`:
-- `pattern` decides, and `sieve` cheaply passes every text that could match once it is unescaped.

-- One layer of JSON escapes undone, wherever they stand in a text. Quoting the text doubles each
-- backslash; those that begin an escape are made single again, and the JSON parser does the rest.
create or replace temp macro unescaped(text) as
    case when contains(text, '\') then coalesce(try(regexp_replace(
        to_json(text)::varchar,
        '\\\\(?:\\([\\"])|([bfnrt/]|u(?i:[0-9a-ce-f][0-9a-f]{3}|d[0-7][0-9a-f]{2}))'
            || '|(u(?i:d[89ab][0-9a-f]{2}))\\(\\u(?i:d[c-f][0-9a-f]{2})))',
        '\\\1\2\3\4', 'g'
    ) ->> '$'), text) else text end;

create or replace temp macro is_match(text) as regexp_matches(text, getvariable('pattern'));

-- How many layers must be undone before a text that passed the sieve matches; null if it never does.
create or replace temp macro layers_to_match(text) as
    case when is_match(text) then 0
        when not contains(text, '\') then null
        when is_match(unescaped(text)) then 1
        when not contains(text, '\\') then null
        when is_match(unescaped(unescaped(text))) then 2
        when is_match(unescaped(unescaped(unescaped(text)))) then 3
    end;

-- A text is known by (run_id, source, n, nth). `n` is its `seq` in the view that it comes from.
create or replace temp view _texts as
with requests as (
    select run_id, seq, event_id, unnest(calls) as request, generate_subscripts(calls, 1) as nth
    from (
        select run_id, seq, event_id, tool_calls -> '$[*]' as calls
        from messages
        where regexp_matches(tool_calls, getvariable('sieve'))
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
    null::varchar as reply_id, tool_name, text
from messages
union all
select run_id, 'message', seq, 0, role, 'reasoning', event_id, null, null, reasoning
from messages
union all
select
    run_id, 'call', seq, 0, 'assistant', 'arguments', event_id, llm_call_event_id, tool_name,
    concat_ws(' ', tool_name, arguments)
from tool_calls
-- A delegation, or a call that was never made, is only in the reply that asked for it.
union all
select
    run_id, 'request', seq, nth + 1, 'assistant', 'arguments', event_id, event_id, tool_name,
    concat_ws(' ', tool_name, arguments)
from named_requests
union all
select run_id, 'handoff', seq, 0, 'assistant', 'handoff', event_id, null, null, message
from handoffs
union all
select run_id, 'answer', 0, 0, 'assistant', 'text', null, null, null, final_output
from runs
union all
select
    run_id, 'aside', seq, 0, 'user', 'arguments', event_id, null, name,
    concat_ws(' ', name, arguments)
from side_calls
where party = 'user' and kind = 'tool'
union all
select run_id, 'aside', seq, 1, 'tool', 'text', event_id, null, name, output
from side_calls
where party = 'user' and kind = 'tool';
