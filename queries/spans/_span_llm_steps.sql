-- Model calls, each counted once. Of nested model spans the innermost are the real requests; a
-- lone one is merged with its wrappers, which may know more.
-- Grain: one row per model call.
create or replace view _span_llm_steps as
with model_spans as materialized (
    select
        *,
        n not in (select holder_n from _span_places where kind = 'llm' and holder_n is not null)
            as is_innermost
    from _span_places
    left join _span_usage using (n)
    where kind = 'llm'
),

nests as (
    select
        outer_call_n,
        count(*) filter (is_innermost) > 1 and count(input_tokens) filter (is_innermost) > 0
            as holds_several
    from model_spans
    group by outer_call_n
),

members as (
    select *, case when holds_several then n else outer_call_n end as call_n
    from model_spans
    join nests using (outer_call_n)
    where is_innermost or not holds_several
    union all by name
    -- A remote agent's span is the only record of its usage. With spans missing, that is unknown.
    select *, n as call_n, true as is_innermost
    from _span_places
    join _span_usage using (n)
    where kind = 'agent'
        and n not in (select holder_n from _span_places where kind <> 'other' and holder_n is not null)
        and run_id not in (select run_id from _span_places where link <> 'ok' and not is_root)
),

merged as (
    select
        call_n as n,
        arg_max_null(error, (is_innermost, n)) as error,
        arg_max(input, (is_innermost, n)) as input,
        arg_max(output, (is_innermost, n)) as output,
        arg_max(model, (is_innermost, n)) as model,
        arg_max(provider, (is_innermost, n)) as provider,
        max(columns('_tokens$'))
    from members
    group by call_n
)

select
    n, end_n, run_id, event_id, 'llm' as kind, started_at, ended_at, agent_n as span_agent_n,
    merged.* exclude (n)
from merged
join _span_places using (n);
