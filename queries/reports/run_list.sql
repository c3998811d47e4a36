-- The selected runs as the pages list them. `gravity` puts failures first.
select
    run_id, group_key, architecture, task, trial, outcome, _selected.failure_class, cause, subject,
    left(evidence, 300) as evidence, llm_calls, tool_calls, tokens, cost_usd, duration_s, simulated,
    list_position(['fail', 'incomplete', 'ungraded', 'pass'], outcome) as gravity,
    case when run_id in (select run_id from violations) then 'violated' else 'clean' end as audit,
    lower(concat_ws(' ', run_id, parse_filename(source), architecture, task, model, outcome,
        _selected.failure_class, cause, replace(cause, '_', ' '), agent, subject,
        left(evidence, 300), left(labels, 300))) as searched
from _selected
left join failures using (run_id);
