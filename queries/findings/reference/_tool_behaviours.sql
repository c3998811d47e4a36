-- Whether a tool changes something, judged from its arguments and results in one run and not from its
-- name. `changes` is null if its calls do not show either way.
-- Grain: one row per run and tool, for runs with a tool that nothing else settles. Key: run_id, tool_name.
-- Needs: _named_calls where coalesce(stated, by_name) is null
create or replace view _tool_behaviours as
with observed as materialized (
    select
        run_id, n, name as tool_name,
        hash(output) as content,
        -- The values that it was told, however deep they lie.
        (case
            when json_valid(input) is not true then []
            when strlen(input) > 5000 then json_extract_string(input, '$.*')
            else list_filter(json_extract_string(input, '$..*'), lambda value: value[1] not in ('[', '{'))
        end)[:20] as given,
        case when starts_with(output, '{') and strlen(output) < 100000 and json_valid(output)
            then json_keys(output) end as fields,
        len(list_filter(given, lambda value: contains(left(output, 5000), plain_value(value)))) as echoed,
        trim(left(output, 300), ' "' || chr(10)) as opening
    from _steps
    where kind in ('tool', 'side_tool') and status = 'ok'
        and run_id in (select run_id from _named_calls where coalesce(stated, by_name) is null)
),

-- One tool showed a record, and another hands the same record back with other content.
rewrites as (
    select distinct n
    from (select run_id, n, tool_name, content, fields[:4] as shape, unnest(list_distinct(given)) as value
        from observed where len(fields) >= 3)
    window record as (partition by run_id, shape, value order by n)
    qualify first_value(tool_name) over record <> tool_name and lag(content) over record <> content
)

select
    run_id, tool_name,
    bool_or(rewrites.n is not null) or nullif(sign(sum(case
        -- A list or a bare number.
        when starts_with(opening, '[') or try_cast(opening as double) is not null then -1
        when opening = '' then if(is_prose(given[1]) and len(given) = 1, -1, 0)
        -- What it was told comes back as a record.
        when echoed >= 3 and echoed >= len(given) / 2 then 1
        -- It tells much more than it was told, or lists records.
        when len(fields) > 3 or length(opening) > 250 or regexp_matches(opening, '":\s*\[\s*[{"]') then -1
        -- An acknowledgement.
        when regexp_matches(opening, '(?i)^(ok|true|done)\W*$|succe|"(ok|status|result)":\s*"?(ok|true|done)\b') then 1
        when fields is null and echoed >= 2 and echoed = len(given) then 1
        -- It was told more than it tells, which may be a receipt.
        when len(fields) < len(given) then 0
        when len(fields) > 1 and echoed = 0 then -1
        else 0
    end)), 0) > 0 as changes,
    -- Two or three plain fields can be a receipt as well as an answer.
    bool_and(coalesce(len(fields) <= 3 and not contains(opening, '['), false)) as has_short_results
from observed
left join rewrites using (n)
group by run_id, tool_name;
