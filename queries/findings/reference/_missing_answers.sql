-- Required answers that were not given. The grader's report decides if there is one. Otherwise the
-- agents' replies are searched, ignoring letter case and commas.
-- Grain: one row per run and answer. Key: run_id, answer.
-- Needs: _references where len(outputs) > 0 or len(target) > 0 | _grader_details where len([1 for each in checks if each.kind = 'output' and not each.passed]) > 0
create or replace view _missing_answers as
with graded as (
    select run_id, each.name as answer, bool_and(each.passed) as passed
    from (select run_id, unnest(checks) as each from _grader_details)
    where each.kind = 'output' and each.passed is not null
    group by all
),

wanted as (
    select distinct run_id, unnest(outputs) as answer, false as is_target
    from _references
    where basis is null or list_contains(basis, 'output')
    union all
    -- A scorer's own account of a target is a failed check. Any one target will do.
    select run_id, unnest(target), true
    from _references
    anti join (from _grader_details where scorer is not null) using (run_id)
    where list_max([length(each) for each in target]) <= 100
),

replies as (
    select run_id, replace(lower(string_agg(output, chr(10))), ',', '') as text
    from _steps
    where kind in ('llm', 'agent', 'run') and output is not null and run_id in (select run_id from wanted)
    group by run_id
),

searched as (
    select run_id, answer, is_target,
        contains(text, plain_value(replace(lower(trim(answer)), ',', ''))) as is_said
    from wanted
    anti join graded using (run_id, answer)
    join replies using (run_id)
)

select run_id, answer, false as only_if_failed from graded where not passed
union all
select run_id, answer, is_target
from searched
window targets as (partition by run_id, is_target)
qualify not is_said and (not is_target
    or not bool_or(is_said) over targets and answer = min(answer) over targets);
