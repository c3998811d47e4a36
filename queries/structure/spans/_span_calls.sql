-- Model calls, each counted once, with the details of all its spans merged.
-- Grain: one row per model call, a judge's too. Key: n.
-- Needs: _span_facts
create or replace view _span_calls as
with around_agents as materialized (
    select unnest([wrapper_n, nest_n]) as n
    from _span_ancestors
    where kind = 'agent' and wrapper_n is not null
),

members as (
    select
        * exclude (outer_n) replace (coalesce(outer_n, request_n) as request_n),
        coalesce(
            -- What a span of no stated kind says of the agents in it is their total.
            (is_guess and n in (from around_agents))
            -- A span that holds nothing sent no request if its like hold usage and messages, or if
            -- they hold usage and not even its name speaks of a request.
            or (coalesce(response_id, stop_reason, error) is null and messages_sent is null
                and not states_usage and (bool_or(states_usage and messages_sent > 0) over alike
                    or (not is_named_as_request and not has_reply and bool_or(states_usage) over alike))),
            false) as is_empty_wrapper
    from _span_ancestors
    join _span_requests using (n)
    left join _span_twins using (request_n)
    window alike as (partition by run_id, scope)
    union all by name
    -- A remote agent's span is the only record of its usage. With spans missing, that is unknown.
    select *, n as request_n, true as is_request, false as is_empty_wrapper, false as wraps_several
    from _span_ancestors
    where kind = 'agent' and coalesce(input_tokens, output_tokens) is not null
        and n not in (select holder_n from _span_ancestors where kind <> 'other' and holder_n is not null)
        and run_id not in (select run_id from _span_ancestors where link <> 'ok' and not is_root)
),

-- The counts that Langfuse may have estimated give way to the provider's, and an outer span's to
-- those of the request in it. So does a cost that was worked out from them.
trusted as (
    select
        *,
        case when coalesce(input_tokens, output_tokens) is not null
            then if(may_be_estimate, is_request::integer, 2) end as trust,
        coalesce(trust = max(trust) over (partition by request_n), true) as is_trusted
    from members
    where not is_empty_wrapper
),

merged as (
    select
        arg_min(n, (wraps_several, is_guess is not null, agent_n is null, n)) as n,
        list(n) as span_ns,
        arg_max(n, (messages_sent, is_request, n)) filter (messages_sent > 0) as sent_n,
        arg_max(n, (is_request, n)) filter (has_reply) as reply_n,
        arg_max_null(error, (is_request, n)) as error,
        arg_max(
            columns('^(output|model|provider|stop_reason|service_tier|asked_tier|inference_geo)$'),
            (is_request, n)),
        arg_max(stated_cost_usd, (is_request, n)) filter (is_trusted) as stated_cost_usd,
        max(columns('_tokens$|^web_searches$')) filter (is_trusted),
        min(party) as party
    from trusted
    group by request_n
)

select
    n, end_n, run_id, event_id, started_at, ended_at, scope, holder_n,
    case when kind = 'agent' then n else agent_n end as agent_n,
    kind = 'embedding' as is_embedding,
    merged.* exclude (n, service_tier, asked_tier),
    coalesce(merged.service_tier, merged.asked_tier) as service_tier
from merged
join _span_ancestors using (n)
-- Many embeddings are made locally, and state no usage. They are named in `warnings`.
where kind <> 'embedding' or coalesce(merged.input_tokens, merged.stated_cost_usd) is not null;
