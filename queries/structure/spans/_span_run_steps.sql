-- A trace's start, finish and verdict, from `tracekit.*` attributes on its resource or root span.
-- It is finished once its root has arrived, which is the last span that an exporter sends.
-- Grain: one row per trace and kind. Key: run_id, kind.
create or replace view _span_run_steps as
with top_spans as (
    select
        n, end_n, run_id, event_id, started_at, ended_at, error, is_root,
        case when is_root and kind = 'other' then input end as input,
        case when is_root and kind = 'other' then output end as output,
        arg_min(framework, framework_rank) over (partition by run_id) as framework
    from _span_ancestors
    qualify row_number() over (partition by run_id order by is_root desc, n) = 1
),

attribute_sets as (
    select distinct run_id, 0 as rank, resource_settings as attributes from _span_ancestors
    union all
    select run_id, if(is_root, 2, 1), settings from _span_ancestors where settings is not null
    union all
    -- Each sub-agent may have a conversation id of its own, so the first one counts.
    select run_id, -1, json_merge_patch('{}', json_object(
        'label.session_id', arg_min(session_id, n), 'label.user_id', arg_min(user_id, n)))::varchar
    from _span_ancestors
    where coalesce(session_id, user_id) is not null
    group by run_id
),

settings as (
    select run_id, key, arg_max(value, (rank, value::varchar)) as value
    from attribute_sets, json_each(attributes)
    group by all
),

stated as (
    select
        run_id,
        json_group_object(key, value) as fields,
        json_group_object(regexp_replace(key, '^labels?\.', ''), value) as keyed,
        bool_or(key in ('passed', 'score', 'failure_class')) as is_graded
    from settings
    group by run_id
),

described as materialized (
    select
        top_spans.*, is_graded,
        json_merge_patch(
            json_object('framework', framework),
            json_set(coalesce(fields, '{}'), '$.labels', json_merge_patch(coalesce(keyed, '{}'), '{
                "architecture": null, "task": null, "trial": null,
                "passed": null, "score": null, "failure_class": null, "reason": null
            }')),
            '{"model": null}') as detail
    from top_spans
    left join stated using (run_id)
)

select n, end_n, run_id, event_id, 'run' as kind, started_at, ended_at, error, detail, input, output
from described
union all by name
select n, run_id, event_id, 'run_finish' as kind from described where is_root
union all by name
select n, run_id, event_id, 'grade' as kind, detail from described where is_graded;
