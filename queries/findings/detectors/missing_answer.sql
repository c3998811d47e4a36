-- A required answer was not given. For a number, the finding points at the reply with the nearest
-- number, which is usually the wrong answer. Otherwise it points at the reply after the last call, or
-- else at the last reply.
-- Needs: _missing_answers
create or replace view _missing_answer as
with numbers as (
    select run_id, n, unnest(regexp_extract_all(text,
        '(?:^|[\s(*"$€£])(\d[\d,]*(?:\.\d+)?)(?:[^\w.:/-]|\.(?:$|\s+[^*\s]|")|$)', 1)) as written
    from (
        select run_id, n, regexp_replace(text, '(?m)^\W*\d+[.)] |, (19|20)\d\d\b', ' ', 'g') as text
        from _replies
        semi join _missing_answers using (run_id)
    )
),

nearest as (
    select run_id, answer, arg_min(n, (gap, n)) as n
    from (
        select run_id, answer, n, try(abs(ln(replace(written, ',', '')::double
            / replace(answer, ',', '')::double))) as gap
        from (from _missing_answers qualify row_number() over (partition by run_id order by answer) <= 20)
        join numbers using (run_id)
    )
    where gap < ln(10)
    group by run_id, answer
),

last_replies as (
    select run_id, coalesce(min(n) filter (is_late and calls_before > 0), max(n)) as n from _replies group by run_id
)

select
    unsaid.run_id,
    'missing_answer' as kind,
    coalesce(reply.n, last.n) as n,
    coalesce(reply.agent_n, last.agent_n) as agent_n,
    coalesce(reply.event_id, last.event_id) as event_id,
    left(unsaid.answer, 200) as subject,
    format('The answer "{}" had to be given, and no reply has it.', excerpt(unsaid.answer, 200)) as evidence,
    'missing_answer' as ranked_as,
    only_if_failed,
    'task_failure' as failure_class,
    'reference' as basis,
    to_json(unsaid.answer) as expected,
    nullif(left(reply.text, 2000), '') as said
from _missing_answers as unsaid
left join nearest using (run_id, answer)
left join last_replies using (run_id)
left join _replies as reply on reply.n = coalesce(nearest.n, last_replies.n)
left join _last_steps as last on last.run_id = unsaid.run_id;
