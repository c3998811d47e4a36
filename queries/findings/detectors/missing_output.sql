-- The grader says that a file is not there, and the task names that file. A traceback also shows the
-- test's source, with messages that were never raised, so indented lines do not count.
-- Needs: _grader_details where not passed and (output is not null or has_tests)
create or replace view _missing_output as
with accounts as (
    select run_id, concat_ws(chr(10), array_to_string([each.reason for each in checks if not each.passed], chr(10)),
        output) as account
    from _grader_details
    where not passed and (output is not null or has_tests)
),

complaints as (
    select run_id, generate_subscripts(lines, 1) as place, unnest(lines) as line
    from (select run_id, regexp_extract_all(account, '(?im)^(?:[^\s>].*)?(?:no such file|not exist|not found|missing|'
        'not (?:created|installed)|where False = .*(?:exists|is_?file)|where (?:exists|is_file) = ).*')[:200] as lines from accounts)
),

named as (
    select run_id, place, line, rtrim(unnest(regexp_extract_all(line, '[\w.~-]*(?:/[\w.+-]+)+|[\w-]+\.[A-Za-z]\w{0,7}\b')), '.') as path
    from (select * replace (left(line, 1000) as line) from complaints)
),

asked_for as (
    select run_id, path, min(place) as place, arg_min(line, place) as line
    from named
    join (select run_id, left(prompt, 50000) as prompt from _run_setups) using (run_id)
    where regexp_matches(line, '(?i)' || regexp_escape(path)
            || '\W{0,4}(\w+ ){0,2}(no such file|(does ?)?not exist|not (found|created|installed)|missing|\.exists|\.is_file)')
        or regexp_matches(line, '(?i)(no such file or directory|not (exist|found|installed)|missing( \w+)?|exists|isfile>?)'
            '(,? (at|open))?\W{1,4}' || regexp_escape(path))
    group by run_id, path, prompt
    having regexp_matches(prompt, '(^|[^\w.-])' || regexp_escape(
        if(contains(parse_filename(path), '.'), parse_filename(path), path)) || '($|[^\w/.-]|[./](\s|$))')
)

select
    run_id, 'missing_output' as kind, n, agent_n, event_id, arg_min(path, place) as subject,
    'a file that the task names is not there' as topic,
    format('The task names {}, which the grader did not find: "{}"', first_few(list(path order by place, path)),
        excerpt(regexp_replace(arg_min(line, place), '^E\s+', ''), 200)) as evidence,
    'missing_output' as ranked_as, 'task_failure' as failure_class, 'grader' as basis, true as only_if_failed
from asked_for
left join _last_steps using (run_id)
group by run_id, n, agent_n, event_id;
