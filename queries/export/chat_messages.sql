-- Each run's messages as OpenAI's chat format has them. A reply's calls are those that were run, each
-- followed by its result, so a delegation shows only as what the two agents said.
with replies as (
    select run_id, event_id, max(seq) as seq from messages where role = 'assistant' group by all
),

results as (
    select run_id, event_id, arg_max(text, seq) as text from messages where role = 'tool' group by all
),

calls as (
    select
        call.run_id, replies.seq, call.seq as place, coalesce(tool_name, 'unknown') as name,
        -- Some programs use an id again, which a provider refuses.
        if(count(tool_call_id) over (partition by call.run_id, tool_call_id) = 1, tool_call_id,
            'call_' || call.seq) as id,
        coalesce(arguments ->> '$', '{}') as arguments,
        coalesce(
            if(count(*) over (partition by call.run_id, call.event_id) = 1, results.text, null),
            result ->> '$', error) as output,
        failed
    from tool_calls as call
    join replies on replies.run_id = call.run_id and replies.event_id = llm_call_event_id
    left join results on results.run_id = call.run_id and results.event_id = call.event_id
),

requests as (
    select run_id, seq,
        list({id: id, type: 'function', function: {name: name, arguments: arguments}} order by place) as asked
    from calls
    group by run_id, seq
)

select run_id, seq, 0 as place, role, text as content, asked as tool_calls, null as tool_call_id, null as failed
from messages
semi join replies using (run_id)
left join requests using (run_id, seq)
where role = 'assistant' or (role <> 'tool' and text is not null and speaker is distinct from 'final answer')
union all
select run_id, seq, place, 'tool', output, null, id, failed from calls where output is not null
order by run_id, seq, place;
