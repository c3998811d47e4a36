-- The first $each of the `_hits` in each run of `_selected`, in the order of its `place`, with the words
-- around the match. The run $but has all of its hits.
with said as materialized (
    select run_id, seq, role, event_id, tool_name
    from messages
    semi join _selected using (run_id)
    where role in ('assistant', 'tool')
),

-- A call is read beside its result. Calls that share an event meet their results in order.
answered as (
    select run_id, 'call' as source, call.seq as n, answer.seq as answer_seq
    from (
        select run_id, seq, event_id, tool_name,
            row_number() over (partition by run_id, event_id, tool_name order by seq) as nth
        from tool_calls
        semi join _selected using (run_id)
    ) as call
    join (
        select *, row_number() over (partition by run_id, event_id, tool_name order by seq) as nth
        from said
        where role = 'tool'
    ) as answer using (run_id, event_id, tool_name, nth)
),

replies as (
    select run_id, event_id as reply_id, min(seq) as reply_seq
    from said
    where role = 'assistant'
    group by run_id, event_id
),

shown as (
    select
        *,
        case when source in ('message', 'request') then n else answer_seq end as seq,
        count(*) over (partition by run_id) as run_hits,
        row_number() over (
            partition by run_id
            order by role = 'grader', coalesce(seq, reply_seq), part = 'text' and role = 'tool',
                source <> 'message', source, n, nth
        ) as rank
    from _texts
    join (from _hits join _selected using (run_id)) using (run_id, source, n, nth)
    left join answered using (run_id, source, n)
    left join replies using (run_id, reply_id)
    qualify coalesce(rank <= $each, true) or run_id = $but
),

layered as (
    select *, layers(text, part = 'arguments' or regexp_matches(text, '^\s*[\[{"]')) as layers
    from shown
),

-- Unicode keeps U+FDD0 for a program's own use.
cut as (
    select
        *,
        string_split(regexp_replace(
            replace(first_match(layers), chr(64976), ''), getvariable('pattern'), chr(64976) || '\0' || chr(64976)
        ), chr(64976)) as pieces
    from layered
),

clipped as (
    select
        * exclude (pieces),
        regexp_replace(if(length(pieces[1]) > 60, '…', '') || right(pieces[1], 60), '\s+', ' ', 'g')
            as before,
        left(pieces[2], 200) as mark,
        regexp_replace(mark, '\s+', ' ', 'g') as match,
        case when length(pieces[2]) > 200 then '…' else regexp_replace(
            left(pieces[3], 100) || if(length(pieces[3]) > 100, '…', ''), '\s+', ' ', 'g'
        ) end as after
    from cut
)

select
    run_id, architecture, task, trial, outcome, role, part, tool_name, seq, event_id, match,
    trim(concat(before, match, after)) as snippet,
    concat(
        '/run?id=', url_encode(run_id),
        if(role = 'grader', '&turn=verdict', coalesce('&turn=' || seq, '&at=' || url_encode(event_id))),
        '&mark=', url_encode(mark)
    ) as link,
    before, after, run_hits, layers, original, repeats
from clipped
join (select run_id, architecture, task, trial, outcome from runs) using (run_id)
order by place, rank;
