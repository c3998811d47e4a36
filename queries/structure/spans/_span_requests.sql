-- Which request each model span records. Of nested model spans the innermost are the requests, and
-- spans side by side are one request if they overlap and agree on what it was.
-- Grain: one row per model span that records a request. Its `request_n` is one of those spans. Key: n.
create or replace view _span_requests as
with wrapped as (
    select
        wrapper_n as n,
        list(response_id) as inner_ids,
        list(output_tokens) || [sum(output_tokens)::bigint] as inner_outputs,
        count(response_id) = count(*) as all_have_ids
    from _span_ancestors
    where kind in ('llm', 'embedding')
    group by wrapper_n
),

model_spans as materialized (
    select
        n, run_id, kind, scope, started_at, ended_at, wrapper_n, nest_n, response_id,
        input_tokens, output_tokens, is_guess, states_last_call,
        -- A span that stays current after its request can come to hold another one.
        inner_ids is null or coalesce(
            all_have_ids and is_guess is null and not states_last_call
            and not list_contains(inner_ids, response_id)
            and not list_contains(inner_outputs, output_tokens), false) as is_request
    from _span_ancestors
    left join wrapped using (n)
    where kind in ('llm', 'embedding')
),

-- Most runs have one instrumentation and no repeated id, and so a span for each request.
runs_with_repeats as materialized (
    select run_id
    from model_spans
    group by run_id
    having min(scope) <> max(scope) or count(wrapper_n) > 0 or count(distinct response_id) < count(response_id)
),

requests as (
    select
        span.*,
        coalesce(wrapper.input_tokens = span.input_tokens
            and wrapper.output_tokens = span.output_tokens, false) as equals_wrapper_usage,
        coalesce(span.started_at >= max(span.ended_at) over (
            partition by span.run_id, span.response_id order by span.n
            rows between unbounded preceding and 1 preceding), true) as is_apart_by_id,
        coalesce(span.started_at >= max(span.ended_at) over (
            partition by span.run_id, span.input_tokens, span.output_tokens order by span.n
            rows between unbounded preceding and 1 preceding), true) as is_apart_by_usage
    from model_spans as span
    left join model_spans as wrapper on wrapper.n = span.wrapper_n
    where span.is_request and span.run_id in (from runs_with_repeats)
),

-- Some servers give every response the same id, so an id alone does not make two spans one.
overlapping as (
    select
        *,
        case when count(distinct scope) over same_id < count(*) over same_id
            then sum(is_apart_by_id::integer) over (same_id order by n) end as id_group,
        sum(is_apart_by_usage::integer) over (
            partition by run_id, input_tokens, output_tokens order by n) as usage_group
    from requests
    window same_id as (partition by run_id, response_id)
),

keyed as (
    select
        *,
        case when id_group is not null then coalesce(output_tokens,
            max(output_tokens) over (partition by run_id, response_id, id_group)) end as id_output,
        -- One instrumentation writes one span a request: its first pairs with another's first.
        case when equals_wrapper_usage then 1 else row_number() over (
            partition by run_id, input_tokens, output_tokens, usage_group, scope order by n)
        end as turn
    from overlapping
),

by_id as (
    select
        *,
        case when response_id is null then n
            else min(n) over (partition by run_id, response_id, id_group, id_output) end as id_n
    from keyed
),

identified as materialized (
    select
        n, wrapper_n, nest_n, response_id, input_tokens, ended_at,
        case when input_tokens > 0
            and min(response_id) over twins is not distinct from max(response_id) over twins
            then min(id_n) over twins else id_n
        end as request_n
    from by_id
    window twins as (partition by run_id, input_tokens, output_tokens, usage_group, turn)
    union all
    select n, wrapper_n, nest_n, response_id, input_tokens, ended_at, n
    from model_spans
    where run_id not in (from runs_with_repeats)
),

-- Where only the wrapper has usage, what it holds are the attempts or stages of one call.
nests as materialized (
    select
        nest_n,
        min(request_n) as first_n,
        max(identified.input_tokens) as request_input_tokens,
        count(distinct request_n) > 1 and (request_input_tokens is not null
            or bool_or(states_last_call and not is_request) or count(span.input_tokens) = 0)
            as holds_several
    from model_spans as span
    left join identified using (n, nest_n)
    group by nest_n
),

-- Among several, a wrapper records a request only if it is about just that one.
sole_requests as (
    select
        wrapper.n,
        arg_max(request_n, (
            coalesce(identified.response_id = wrapper.response_id, false), identified.ended_at, child.n)
        ) as request_n,
        count(distinct request_n) > 1 as wraps_several
    from model_spans as wrapper
    join model_spans as child on child.wrapper_n = wrapper.n
    left join identified on identified.n = child.n
    where not wrapper.is_request
    group by wrapper.n
    having any_value(wrapper.states_last_call) or (bool_and(child.is_request) and not wraps_several)
)

select
    n, is_request,
    coalesce(holds_several and wraps_several, false) as wraps_several,
    case when holds_several then coalesce(identified.request_n, sole_requests.request_n) else first_n end
        as request_n
from model_spans as span
join nests using (nest_n)
left join identified using (n)
left join sole_requests using (n)
where (not holds_several or coalesce(identified.request_n, sole_requests.request_n) is not null)
    -- A span of no stated kind with other usage than the request in it states a total.
    and not coalesce(is_guess and not is_request and not holds_several
        and span.input_tokens <> request_input_tokens, false);
