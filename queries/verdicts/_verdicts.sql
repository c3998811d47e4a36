-- Each run's outcome. Highest priority first, a verdict comes from a user's note, a model's yes
-- (under `ask --verdict`), a grades file, --label, the run's last grade event, its task's spec, or
-- a model's no.
-- Grain: one row per run. Key: run_id.
create or replace view _verdicts as
with judged as (
    select run_id, arg_max({
        answer_id: note_id, is_yes: counted_as = 'yes', passed: passed,
        reason: format('A model''s verdict: {} answered {} to {}. {}', model, answer, name, coalesce(reason, ''))
    }, (counted_as = 'yes', not passed, note_id)) as judge
    from _given_answers
    where passed is not null
    group by run_id
),

statements as (
    select run_id, case _kind when 'note' then 4 when 'grade' then 2 else 1 end as rank,
        note_id as turn, _body as body
    from _run_notes
    union all
    select run_id, 3, judge.answer_id, to_json({passed: judge.passed, reason: judge.reason})
    from judged
    where judge.is_yes
    union all
    select run_id, 0, seq, to_json({passed: passed, score: score, failure_class: failure_class, reason: reason})
    from grades
    where decides
),

parsed as (
    select run_id, rank, turn, unnest(from_json(body,
        '{"passed": "boolean", "score": "double", "failure_class": "varchar", "reason": "varchar"}'))
    from statements
),

supplied as (
    select
        run_id,
        arg_max(
            {passed: passed, failure_class: nullif(failure_class, ''), reason: nullif(reason, ''),
                is_models: rank = 3},
            (rank, turn)) filter (passed is not null or failure_class <> '') as grade,
        arg_max(passed, (rank, turn)) as passed,
        arg_max(score, (rank, turn)) filter (isfinite(score)) as score
    from parsed
    group by run_id
),

checked as (
    select
        run_id,
        case when not bool_and(passed) then false when count(passed) = count(*) then true end
            as passed,
        arg_min({event_id: event_id, text: 'Expected ' || expected || ', but ' || observed || '.'},
            seq) filter (not passed) as failed_check
    from task_checks
    group by run_id
)

select
    run_id,
    case
        when supplied.passed and grade.failure_class is distinct from 'incomplete' or grade.passed
            then 'pass'
        when interrupted then 'incomplete'
        when stopped then 'fail'
        when grade.failure_class = 'incomplete' then 'incomplete'
        when cut_off then 'fail'
        when faulted then 'incomplete'
        when not supplied.passed then 'fail'
        when not finished then 'incomplete'
        when checked.passed then 'pass'
        when not checked.passed or reply_withheld then 'fail'
        else 'ungraded'
    end as stated,
    if(stated = 'ungraded' and judge is not null, if(judge.passed, 'pass', 'fail'), stated) as outcome,
    case when stated = 'ungraded' or grade.is_models and outcome = if(judge.passed, 'pass', 'fail')
        then judge.answer_id end as answer_id,
    score,
    grade.failure_class as supplied_class,
    case when outcome = 'fail' then failed_check.event_id end as event_id,
    case
        when answer_id is not null then judge.reason
        when outcome = 'fail' then coalesce(failed_check.text, grade.reason,
            case when cut_off or reply_withheld then 'The run ended on a limit of its own.' end,
            'The run was graded as failed, with no reason given.')
        when outcome = 'incomplete' then coalesce(grade.reason,
            'The run ended with an error: ' || excerpt(error, 200),
            case when finished then 'The run did not get its chance to complete.'
                else 'The trace ends before the run finishes.' end)
        else grade.reason
    end as reason
from _run_progress
left join supplied using (run_id)
left join checked using (run_id)
left join judged using (run_id);
