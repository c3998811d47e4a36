-- The selected runs as the pages list them. `gravity` puts failures first. A run that did not fail
-- has no cause, so its first finding is shown in that place.
with seen as (
    select
        run_id,
        arg_min(kind, seq) as finding,
        string_agg(distinct 'finding:' || kind, ' ') as tags
    from findings
    group by run_id
)

select
    run_id, group_key, architecture, task, trial, outcome, _selected.failure_class, cause, subject,
    finding, left(evidence, 300) as evidence, llm_calls, tool_calls, tokens, cost_usd, duration_s,
    simulated,
    list_position(['fail', 'incomplete', 'ungraded', 'pass'], outcome) as gravity,
    case when run_id in (select run_id from violations) then 'violated' else 'clean' end as audit,
    lower(concat_ws(' ', run_id, parse_filename(source), architecture, task, model, outcome,
        _selected.failure_class, cause, tags, agent, subject, left(evidence, 300),
        left(labels, 300))) as searched
from _selected
left join failures using (run_id)
left join seen using (run_id);
