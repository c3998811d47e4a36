-- A trace's start, finish and grade, from `tracekit.*` attributes on its resource or root span.
-- It is finished once its root has arrived, which is the last span that an exporter sends.
-- Grain: one row per trace and kind.
create or replace view _span_run_steps as
with tops as materialized (
    select *
    from _span_places
    qualify row_number() over (partition by run_id order by is_root desc, n) = 1
),

attribute_sets as (
    select distinct run_id, 0 as rank, resource as attributes from _spans
    union all
    select run_id, case when is_root then 2 else 1 end, attributes from _spans where parent_n is null
),

settings as (
    select run_id, key[10:] as key, arg_max(value, (rank, value::varchar)) as value
    from attribute_sets, json_each(case when contains(attributes, '"tracekit.') then attributes end)
    where starts_with(key, 'tracekit.')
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
        tops.*, is_graded,
        json_set(fields, '$.labels', json_merge_patch(keyed, '{
            "architecture": null, "task": null, "trial": null,
            "passed": null, "score": null, "failure_class": null, "reason": null
        }')) as detail
    from tops
    left join stated using (run_id)
)

select
    n, end_n, run_id, event_id, 'run' as kind, started_at, ended_at, error, detail,
    case when is_root and described.kind = 'other' then input end as input,
    case when is_root and described.kind = 'other' then output end as output
from described
union all by name
select n, run_id, event_id, 'run_finish' as kind from described where is_root
union all by name
select n, run_id, event_id, 'grade' as kind, detail from described where is_graded;
