-- Whether an agent's hand-off conveys each needed fact that it saw. Any doubt counts as conveyed.
-- Grain: one row per fact and hand-off. Key: agent_n, field, n.
-- Needs: _needed_facts
create or replace view _handoff_facts as
with messages as materialized (
    select run_id, _n as n, _from_n as from_n, coalesce(_to_n, -_n) as to_n, event_id, message
    from handoffs
    where kind in ('summary', 'peer') and run_id in (select run_id from _needed_facts)
        and message is not null
),

-- Repeating the task's "if it is frozen" tells nobody whether it is.
wordings as materialized (
    select
        message,
        spaced(regexp_replace(left(message, 50000),
            '(?i)\b(if|unless|whether)\b[^,.;\n]*', '', 'g')) as wording,
        list_distinct(regexp_extract_all(replace(left(message, 50000), ',', ''), '\d+(\.\d+)?')) as numbers,
        -- Irregular forms, which do not start with their stem.
        stems(regexp_extract_all(wording, '\b(held|(un)?paid|frozen?|stolen|sold)\b').array_to_string(' '))
            as irregular_stems
    from (select distinct message from messages)
),

-- A word that the result uses elsewhere too does not point to this field alone.
neighbours as (
    select fact.call_n, fact.field, string_agg(distinct other.path || ' ' || other.value, ' ') as other_text
    from (select * from _needed_facts where len(field_stems) > 1) as fact
    join _seen_fields as other on other.call_n = fact.call_n and not contains(other.path, fact.field)
    group by all
),

pairs as materialized (
    select
        fact.*, messages.* exclude (run_id), wording, numbers, larger_unit(field) as unit,
        list_filter(field_stems, lambda word: contains(wording, ' ' || word)
            or contains(wording, ' un' || word)
            or list_contains(irregular_stems, word)
        ) as matched
    from _needed_facts as fact
    join messages on messages.from_n = fact.agent_n and messages.n >= fact.call_n
    join wordings using (message)
)

select
    pairs.* exclude (wording, numbers, unit, matched, all_values),
    case
        when len(matched) = len(field_stems) then true
        when len(matched) > 0 and len(list_filter(matched, lambda word:
            not contains(lower(coalesce(other_text, '')), word) and not list_contains(
                stems('account customer user order item product card payment patient record credit'), word))) > 0
            then true
        else list_bool_or(list_transform(all_values[:50], lambda value: case
            when lower(value) in ('true', 'false', 'yes', 'no') and regexp_matches(message,
                '(?i)^\W*(yes|no)[,.!]|(\bnot|n[''’]t) (permitted|allowed|possible)') then true
            -- "Not listed" may well be `authorized: false` in other words.
            when lower(value) in ('false', 'no') then regexp_matches(wording, ' (not|isn t|aren t|sold out) ')
            when lower(value) in ('true', 'yes') then false
            when try_cast(value as double) is not null then len(list_filter(numbers,
                lambda said: rounds_to(abs(try_cast(value as double)), said)
                    or round(try_cast(value as double) / unit, 2) = try_cast(said as double))) > 0
                or coalesce(contains(wording, ' ' || small_numbers()[try_cast(value as utinyint)] || ' '), false)
            else list_bool_and(list_transform(stems(value)[:6], lambda word: contains(wording, ' ' || word)))
        end))
    end as conveyed
from pairs
left join neighbours using (call_n, field);
