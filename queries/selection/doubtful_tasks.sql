-- Task ids without a data set whose runs were given different prompts. A simulated user words one
-- task anew in each trial, so an id is doubtful only if two of its prompts share hardly a word, or
-- if one side has the same trial of it twice.
with reworded as (
    select task, min(prompt) as one, max(prompt) as other
    from _selected
    where dataset is null and task is not null
    group by task
    having one <> other
),

doubled as (
    select distinct task
    from _selected
    semi join reworded using (task)
    where dataset is null and trial is not null
    -- These labels name one conversation, not a side.
    group by architecture, model, json_merge_patch(labels, '{"session_id": null, "user_id": null}'), task, trial
    having min(prompt) <> max(prompt)
),

judged as (
    select
        task, one, other,
        list_distinct(regexp_extract_all(lower(left(one, 2000)), '[\pL\pN]+')) as words,
        list_distinct(regexp_extract_all(lower(left(other, 2000)), '[\pL\pN]+')) as other_words,
        len(list_intersect(words, other_words)) / len(list_distinct(words || other_words)) as shared,
        shared < 0.15 or (shared < 0.7 and task in (from doubled)) as doubtful
    from reworded
)

select
    count(*) filter (doubtful) as tasks,
    unnest(arg_min({task: task, one: left(one, 200), other: left(other, 200)}, (shared, task))
        filter (doubtful))
from judged
having 2 * count(*) filter (doubtful) >= greatest(count(*), 1);
