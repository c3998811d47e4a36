-- Where the right and the wrong value of an argument had first appeared, before the call.
-- Grain: one row per wrong argument and value (`is_expected`) that can be looked for. Key: id, is_expected.
-- Needs: _differences where kind = 'wrong_argument'
create or replace view _first_mentions as
with sought as materialized (
    select id, run_id, n, is_expected, plain_value(value ->> '$') as text,
        trim(regexp_extract(path, '([^.\[\]]+)[\[\]\d]*$', 1), '"') as field,
        length(text) < 3 and not regexp_matches(text, replace('[L]\d|\d[L]', 'L', letters())) or text in ('true', 'false', 'yes') as is_common,
        tokens(text) as text_tokens
    from (
        select id, run_id, n, path, unnest([true, false]) as is_expected, unnest([expected, actual]) as value
        from _differences
        where kind = 'wrong_argument'
        -- The bound keeps a very long run from costing its square.
        qualify row_number() over (partition by run_id order by n, place) <= 20
    )
    where json_type(value) not in ('ARRAY', 'OBJECT', 'NULL') and length(text) between 1 and 200
),

steps as materialized (
    select run_id, n, end_n, event_id, kind, name, input, output
    from _steps
    where run_id in (select run_id from sought) and kind in ('run', 'llm', 'tool', 'side_tool', 'delegation')
),

passages as (
    select run_id, end_n as n, event_id, output as passage, false as is_request,
        if(kind = 'llm', 'the agent''s own reply', 'the result of ' || coalesce(name, 'a tool')) as source
    from steps
    where kind <> 'run'
    union all
    select run_id, n - 0.75, event_id, input, true, 'the task' from steps where kind = 'run'
    union all
    -- These were said just before the model call that first carried them.
    select run_id, _n - 0.5, event_id, text, role = 'user',
        if(role = 'user', 'a message of the user''s', 'the system prompt')
    from messages
    where role in ('user', 'system') and run_id in (select run_id from sought)
),

found as (
    select id, is_expected, unnest(arg_min({event_id: event_id, source: source}, passages.n))
    from (select *, lower(passage) as lowered from passages) as passages
    join sought on passages.run_id = sought.run_id and passages.n < sought.n
    where case
        when not contains(lowered, lower(text)) then false
        -- A small number or a yes turns up in any long text, so there it needs its own name beside it.
        when is_common and not (try_cast(text as double) is not null and (is_request or length(passage) < 200))
            then contains(passage, field) and contains(tokens(passage), tokens(field || ' ' || text))
        else contains(tokens(passage), text_tokens)
    end
    group by id, is_expected
)

select id, is_expected, event_id, source, is_common
from sought
left join found using (id, is_expected);
