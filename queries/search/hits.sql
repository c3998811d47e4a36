-- The texts of the selected runs that match, each once, without the text itself. A report file asks
-- for the $repeats too, and drops them when it searches (`foundHere` in search.js).
with hits as materialized (
    select
        * exclude (text),
        -- A request repeats its call, and a hand-off repeats a message.
        if(source in ('call', 'request'), hash(reply_id, tool_name), hash(text)) >> 12 as twin,
        layers_to_match(text) as layers
    from _texts
    where ($role::varchar is null or (role = $role or part = $role) and source <> 'answer')
        and regexp_matches(text, getvariable('sieve'))
        and run_id in (select run_id from _selected)
)

from hits
where layers is not null
qualify $repeats or case
    -- A run's answer nearly always repeats a message, so it counts only where nothing else does.
    when source = 'answer' then count(*) over (partition by run_id) = 1
    when source in ('request', 'handoff')
        then not bool_or(source in ('call', 'message')) over (partition by run_id, twin)
    else true end;
