-- The texts of the selected runs that match, each once, without the text itself.
with matching as materialized (
    select
        * exclude (text),
        hash(text) as words,
        layers_to_match(text) as layers
    from _texts
    where ($role::varchar is null or role = $role or part = $role)
        and regexp_matches(text, getvariable('sieve'))
        and run_id in (select run_id from _selected)
),

hits as (from matching where layers is not null)

select * exclude (words)
from (
    from hits where source not in ('request', 'handoff', 'answer')
    union all
    from (from hits where source = 'request')
    anti join (from hits where source = 'call') using (run_id, reply_id, tool_name)
    union all
    from (from hits where source = 'handoff')
    anti join (from hits where source = 'message') using (run_id, words)
    -- A run's answer nearly always repeats a message, so it counts only where nothing else does.
    union all
    from (from hits where source = 'answer' and $role is null)
    anti join (from hits where source <> 'answer') using (run_id)
);
