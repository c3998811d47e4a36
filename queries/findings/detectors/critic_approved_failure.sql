-- The last review approved a run that then failed. It is never the cause: the critic overlooked the
-- mistake, but did not make it.
-- Needs: _steps where kind = 'critique'
create or replace view _critic_approved_failure as
with last_reviews as (
    select n, run_id, event_id, input as critique
    from _steps
    where kind = 'critique'
    qualify row_number() over (partition by run_id order by n desc) = 1
),

-- "No issues" approves, so it goes before the search for objections.
with_wording as (
    select *, regexp_replace(lower(critique),
        '\b(no|without any|not (find|see) any) (\w+ )?(issues?|problems?|errors?|concerns?|changes?|mistakes?)\b',
        'approved', 'g') as wording
    from last_reviews
),

critics as (
    select unnest(sent_ns) as review_n, n as agent_n from _agents where role <> 'proposer'
)

select
    run_id,
    'critic_approved_failure' as kind,
    n,
    agent_n,
    event_id,
    'review' as subject,
    'The critic approved ("' || excerpt(critique, 120) || '"), yet the run failed.' as evidence,
    left(critique, 2000) as said,
    true as only_if_failed
from with_wording
left join critics on review_n = n
where regexp_matches(wording,
        '\b(lgtm|approved?|looks (good|fine|right|correct)|(is|are) correct|all good|accepted)\b')
    and not regexp_matches(wording,
        '\b(not|cannot|never|but|however|except|incorrect|wrong|missing|must|should|before|reject\w*)\b|n''t');
