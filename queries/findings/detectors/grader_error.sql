-- The grader ran no test, and its output ends with a failure to fetch or start its own tools. A grader
-- that cannot reach the agent's server, or find the agent's program, has judged.
-- Needs: _grader_outputs where not tests_ran
create or replace view _grader_error as
with lines as (
    select run_id, generate_subscripts(lines, 1) as place, len(lines) as last_place, unnest(lines) as line
    from (
        select run_id, regexp_extract_all(output, '\S[^\r\n]*')[-12:] as lines
        from _grader_details
        semi join (from _grader_outputs where not tests_ran) using (run_id)
    )
),

faults as (
    select
        run_id, place, last_place, line,
        nullif(regexp_extract(line, '(?:^|: |/)(uvx?|pytest|tox|python[\d.]*|pip[\d.]*|conda|poetry|curl|wget|np[mx]|node|'
            'yarn|pnpm|jest|mocha|vitest|go|cargo|mvn|gradle|java|bundle|rspec|phpunit|ctest|bats)'
            ': (?:(?:command )?not found|No such file or directory$)', 1), '') as program,
        nullif(regexp_extract(line, 'No module named \W?(pytest|pip|tox)\W?$|Failed to spawn: `(\w+)`'), '') as module,
        regexp_matches(line, '(?i)^curl: .*connect to [a-z][\w.-]*\.(com|org|io|sh|net|dev)\b|could not resolve host|failure in name resolution|'
            'unable to resolve host|failed to (download|fetch)|^E: (unable to|could not get lock)|'
            'no matching distribution found|could not install packages|error sending request for url|'
            'npm (ERR!|error) (network|code (ETIMEDOUT|ENOTFOUND|EAI_AGAIN|ECONNRESET))|dial tcp.*(timeout|no such host)|'
            'could not transfer artifact|fatal: unable to access')
            and not regexp_matches(line, '^W: |localhost|127\.0\.0\.1|0\.0\.0\.0|::1') as is_download,
        -- These may be about a server of the agent's, so they only explain another fault.
        starts_with(line, 'curl: (') as is_curl,
        regexp_matches(line, '^\W*(FAIL(ED)?|PASS(ED)?|AssertionError|[Tt]ests? (failed|passed))\b') as is_verdict
    from lines
),

found as (
    select
        run_id,
        arg_max(line, place) filter (coalesce(program, module) is not null) as missing,
        arg_min(line, place) filter (is_download or is_curl) as download,
        arg_max(program, place) as program
    from faults
    group by run_id
    having bool_or(coalesce(program, module) is not null and place > last_place - 5)
        or bool_or(is_download and place > last_place - 6) and not bool_or(is_verdict)
)

select
    run_id, 'grader_error' as kind, _n as n, event_id,
    coalesce(program, if(missing is null, 'download', 'test runner')) as subject,
    if(download is null, 'a tool of the grader is missing', 'the grader could not download its tools') as topic,
    format('The grader ran no test, because its own set-up failed: {}. The verdict says nothing of the agent''s work, '
        'unless the agent broke what the grader needs.',
        concat_ws(', then ', '"' || excerpt(download, 160) || '"', '"' || excerpt(missing, 160) || '"')) as evidence,
    'grader_error' as ranked_as, 'grader_error' as failure_class, 'grader' as basis, true as only_if_failed
from found
join (select run_id, _n, event_id from _grader_details) using (run_id);
