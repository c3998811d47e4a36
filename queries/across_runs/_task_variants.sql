-- Two benchmarks may both number their tasks from 0, so runs with one id share a task only if they have
-- the same `variant`. Different references mean different tasks. With no reference or data set, a run
-- is compared with the id's first run: by prompt, then by system prompt (a simulated user rewords the
-- prompt in each trial), then by tools.
-- Grain: one row per run that has a task. Key: run_id.
create or replace view _task_variants as
with trials as materialized (
    select
        run_id, task, prompt,
        case when min(digest) over ids <> max(digest) over ids then digest end as digest,
        dataset is null and min(prompt) over ids <> max(prompt) over ids
            and count(digest) over ids < count(*) over ids as is_doubtful
    from runs
    left join _reference_digests using (run_id)
    where task is not null
    window ids as (partition by dataset, task)
),

doubtful as materialized (
    select run_id, task, left(prompt, 2000) as prompt, policy, tools
    from trials
    left join _call_signatures using (run_id)
    left join (
        select run_id, arg_min(left(text, 2000), seq) as policy
        from messages
        semi join (from trials where is_doubtful) using (run_id)
        where role = 'system'
        group by run_id
    ) using (run_id)
    where is_doubtful and prompt is not null
),

wordings as materialized (
    select text, list_distinct(regexp_extract_all(lower(text), '[\pL\pN]+')) as words
    from (select prompt as text from doubtful union select policy from doubtful)
),

worded as (
    select
        run_id, task, hash(coalesce(policy, prompt)) as variant,
        {prompt: asked.words, policy: told.words, tools: nullif(tools, [])} as own
    from doubtful
    join wordings as asked on asked.text = prompt
    left join wordings as told on told.text = policy
),

unlike as (
    select run_id, variant
    from (
        select
            *,
            len(list_intersect(own.prompt, first.prompt)) / list_unique(own.prompt || first.prompt) as same_prompt,
            len(list_intersect(own.policy, first.policy)) / list_unique(own.policy || first.policy) as same_policy
        from worded
        join (select task, arg_min(own, run_id) as first from worded group by task) using (task)
    )
    where not case
        when same_prompt >= 0.7 or same_policy >= 0.9 then true
        when same_policy < 0.5 then false
        else coalesce(list_has_any(own.tools, first.tools), same_policy >= 0.5, same_prompt >= 0.3)
    end
)

select run_id, hash(digest, unlike.variant) as variant
from trials
left join unlike using (run_id);
