-- The selected runs as the pages list them. `severity` puts failures first. A run that did not fail
-- has no cause, so its first finding is shown in that place. In `searched`, a name that must match
-- whole stands between tabs, as `_analysis/matching.py` asks for it.
with seen as (
    select
        run_id,
        arg_min(kind, seq) as finding,
        string_agg(distinct 'finding:' || kind, ' ') as kinds
    from findings
    group by run_id
),

noted as (
    select
        run_id,
        list_sort(list_distinct(list(tag))) as tags,
        string_agg(text, ' ') as remarks
    from notes
    group by run_id
),

troubled as (select run_id, count(*) as incidents from incidents group by run_id)

select
    run_id, group_key, architecture, task, trial, outcome, _selected.failure_class, cause, subject,
    topic, finding, left(evidence, 300) as evidence, llm_calls, tool_calls, tokens, cost_usd,
    duration_s, simulated, coalesce(tags, []) as tags, model, labels, project, date,
    -- A graded run goes by its task, since a benchmark's prompts tend to start alike.
    if(task is null or outcome = 'ungraded', prompt, null) as own_prompt,
    lower(left(coalesce(labels ->> 'title', own_prompt), 40)) as title_start,
    epoch(started_at) as started_s, coalesce(incidents, 0) as incidents,
    list_position(['fail', 'incomplete', 'ungraded', 'pass'], outcome) as severity,
    case when run_id in (select run_id from violations) then 'violated' else 'clean' end as audit,
    translate(lower(concat_ws(chr(9), run_id, parse_filename(source), architecture, task, model, outcome,
        _selected.failure_class, cause, replace(cause, '_', ' '), kinds, agent, subject,
        left(evidence, 300), left(labels, 300), remarks, labels ->> 'title', left(own_prompt, 300), project,
        'task:' || regexp_replace(task, '^(?i:task[ _-]?)?0*(\d+)$', '\1'), 'trial:' || trial,
        'tag:' || nullif(array_to_string(tags, chr(9) || 'tag:'), ''), '')), '‘’“”„', '''''"""') as searched
from _described as _selected
left join troubled using (run_id)
left join failures using (run_id)
left join seen using (run_id)
left join noted using (run_id);
