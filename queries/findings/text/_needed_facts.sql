-- The fields in `_seen_fields` that the run's task depends on.
-- Grain: one row per run, agent and field. Key: run_id, agent_n, field.
-- Needs: _seen_fields
create or replace view _needed_facts as
with stop_words as (
    select word_list('is has have was are in on of for to at by the a other auto can flag flagged value enabled
        active present set data result pct percent percentage count num number total amount level
        remaining left until only requires required needs
        kg kph mph km m cm mm c f usd eur gbp ms s sec seconds min minutes hours days years') as stop_words
),

path_keys as (
    select path, list_filter(regexp_split_to_array(replace(path, '"', ''), '\.|\[\d+\]'),
        lambda key: key <> '') as keys
    from (select distinct path from _seen_fields)
),

-- In {"frozen": {"active": true}} it is the outer key that says what the field is about.
named as materialized (
    select
        path,
        coalesce(list_filter(keys[-2:], lambda key: not list_has_all(stop_words, words(key)))[-1], keys[-1])
            as field,
        list_filter(words(field), lambda word: not list_contains(stop_words, word)) as key_words,
        list_transform(case when key_words = [] then words(field)[:1] else key_words end,
            lambda word: stem(word)) as field_stems
    from path_keys, stop_words
    where words(keys[-1])[-1] not in ('id', 'ids', 'uuid', 'url', 'ok', 'success', 'error')
),

seen as materialized (
    select _seen_fields.*, field, prompt, _run_identities.task, value in ('true', 'false') as is_flag
    from _seen_fields
    join named using (path)
    join _run_setups using (run_id)
    join _run_identities using (run_id)
    -- What a change returns about itself, such as {"updated": true}, decides nothing.
    where value <> 'true' or call_n not in (select n from _possible_changes where families is not null)
        or not list_contains((select list(past) from _verbs), field)
),

by_name as (
    select prompt, field, is_flag, min(if(need = 'value', need, 'condition')) as need
    from (select distinct prompt, field, is_flag from seen)
    join (select distinct field, field_stems from named) using (field)
    join _task_conditions using (prompt)
    where (need in ('condition', 'state', 'value') or (need = 'rule' and is_flag)
            or (need = 'subject' and list_contains(stems, 'with')))
        and len(list_intersect(field_stems, stems)) >= case
            when len(field_stems) > 2 and need = 'condition' then len(field_stems) - 1
            when need = 'state' then greatest(len(field_stems), 2)
            else greatest(list_unique(field_stems), 1)
        end
    group by all
),

-- "Unless it is confidential" names a value, not its field.
by_value as (
    select distinct prompt, value, 'condition' as need
    from (
        select distinct prompt, value from seen
        where regexp_full_match(value, replace('[L]{3,}([ _-][L]+)?', 'L', letters()))
            and lower(value) not in ('true', 'false', 'yes')
    )
    join _task_conditions using (prompt)
    where need in ('condition', 'subject') and list_has_all(stems, stems(value))
),

by_spec as (
    select task, field, 'stated' as need
    from (select distinct task, field from seen)
    join (select task, unnest(facts) as fact from _task_specs) using (task)
    where name_key(field) = name_key(string_split(fact, '.')[-1])
    group by all
),

needed as (
    select
        seen.*,
        coalesce(by_spec.need, least(by_name.need, by_value.need)) as need,
        by_name.need is null and by_spec.need is null as by_value_alone,
        lower(value) in ('false', 'no', 'none', '0') as is_false
    from seen
    left join by_name using (prompt, field, is_flag)
    left join by_value using (prompt, value)
    left join by_spec using (task, field)
    where coalesce(by_spec.need, by_name.need, by_value.need) is not null
        and lower(value) not in ('unknown', 'n/a', 'null')
        -- What the task itself calls the thing is no news to anyone.
        and not (by_value_alone and regexp_matches(field, '(?i)name|title|^(type|kind|query)$'))
),

per_agent as (
    select
        run_id, agent_n, field,
        unnest(arg_min({call_n: call_n, value: value, need: need, is_false: is_false},
            (is_false, call_n, path))),
        list(distinct value) as all_values
    from needed
    group by run_id, agent_n, field
)

select *
from per_agent
join (select distinct field, field_stems from named) using (field)
-- Beside `bridge_status`, a plain `status` is not what "the bridge status" means.
qualify need = 'stated' or len(list_filter(list(field_stems) over (partition by run_id, agent_n),
    lambda other: len(other) > len(field_stems) and list_has_all(other, field_stems))) = 0;
