-- What each span is, given the spans above it.
-- Grain: one row per span. Key: n.
--
-- holder_n    the nearest agent or tool span above; what lies between does not count
-- wrapper_n   the nearest model span above, if no agent or tool lies between
-- nest_n      the outermost of such wrappers, or else the span itself
-- usage_span_n    the nearest span above that states usage or a cost
-- party       judge or user, at and below a span of theirs; null for the agents' own work
-- Needs: _span_facts
create or replace view _span_ancestors as
with recursive linked as materialized (
    select
        n, run_id, event_id, parent_n, link, kind,
        timestamp as started_at,
        make_timestamptz(ended_us) as ended_at,
        n in (select parent_n from _links where event_type = 'span' and parent_n is not null) as has_children,
        coalesce(input_tokens, output_tokens, stated_cost_usd) is not null as states_usage,
        kind = 'llm' and asks_for_tools is null as is_last_word,
        remote_parent, scope, party, runs_in, call_id,
        name_key(coalesce(name, span_name)) as name
    from _span_facts
    join (select n, run_id, event_id, timestamp from _events) using (n)
    join (select n, parent_n, link from _links) using (n)
    where kind <> 'log'
),

traces as (
    select
        run_id,
        count(*) filter (parent_n is null) as top_spans,
        arg_max(is_last_word, n) filter (kind in ('llm', 'tool')) as has_last_reply
    from linked
    group by run_id
),

-- A root's parent may be in another service. If the span does not say so, it must hold all the others, and
-- be an agent or have come to a last reply. Otherwise the real root may be still to come.
spans as materialized (
    select
        linked.*,
        parent_n is null and (link = 'ok' or coalesce(remote_parent,
            has_children and top_spans = 1 and (kind in ('agent', 'loop') or has_last_reply),
            false)) as is_root
    from linked
    join traces using (run_id)
),

nodes as materialized (
    select
        n,
        -- LangChain's tracers go by the name, so a function such as `route_agent` has this kind too.
        if(kind = 'agent' and contains(scope, 'langchain') and not (has_children or states_usage or is_root),
            'other', kind) as kind,
        runs_in, call_id, states_usage, name,
        case when parent_n in (select n from spans) then parent_n else 0 end as parent_n,
        n in (select parent_n from spans where kind = 'tool') as runs_tools,
        -- An evaluation harness may mark the root that it runs the agent under.
        case when not (is_root and n in (select parent_n from spans where kind = 'agent' and parent_n > 0))
            then party end as party
    from spans
),

-- Each row holds a span's own place, then (`next_…`) the place that it gives its children.
walk as (
    select
        0::bigint as n, 'other' as own_kind, null::varchar as own_party, null::varchar as in_agent,
        columns(*)::bigint, null::varchar as holder_kind, null::varchar as next_holder_kind,
        null::varchar as next_tool_name, null::varchar as next_call_id,
        null::varchar as next_wrapper_kind
    from (values (null, null, null, null, null, null, null, null, null, null)) as nowhere(
        holder_n, agent_n, usage_span_n, wrapper_n, nest_n,
        next_holder_n, next_agent_n, next_usage_span_n, next_wrapper_n, next_nest_n)
    union all
    select
        n, place_kind, party, runs_in,
        above_holder_n, above_agent_n, above_usage_span_n, own_wrapper_n, own_nest_n,
        if(holds, n, above_holder_n),
        if(place_kind = 'agent', n, above_agent_n),
        if(states_usage, n, above_usage_span_n),
        case when wraps then n when not holds then own_wrapper_n end,
        case when wraps then coalesce(own_nest_n, n) when not holds then own_nest_n end,
        above_holder_kind,
        if(holds, place_kind, above_holder_kind),
        if(holds, name, above_tool_name),
        if(holds, call_id, above_call_id),
        if(wraps, place_kind, above_wrapper_kind)
    from (
        select
            child.n, child.name, child.call_id, child.states_usage,
            columns('^next_(.*)$') as 'above_\1',
            coalesce(child.runs_in, in_agent) as runs_in,
            coalesce(child.party, own_party) as party,
            case
                when kind in ('agent', 'loop', 'other') and coalesce(child.party, own_party) is not null
                    then 'other'
                when child.runs_in is not null and kind in ('agent', 'other')
                    then if(child.runs_in = in_agent, 'other', 'agent')
                when kind = 'loop' then if(
                    coalesce(next_holder_n, next_wrapper_n) is null
                        or (next_holder_kind = 'tool' and runs_tools), 'agent', 'other')
                -- Two instrumentations, or an MCP client and its server, each record one call.
                when kind = 'tool' and next_holder_kind = 'tool' and next_wrapper_n is null
                    and (child.call_id = next_call_id or child.name = next_tool_name) then 'tool_part'
                else kind
            end as place_kind,
            place_kind in ('agent', 'tool', 'handoff') as holds,
            kind in ('llm', 'embedding') as wraps,
            (not wraps or kind = next_wrapper_kind)
                and coalesce(child.party, own_party) is not distinct from own_party as is_wrapped,
            case when is_wrapped then next_wrapper_n end as own_wrapper_n,
            case when is_wrapped then next_nest_n end as own_nest_n
        from walk
        join nodes as child on child.parent_n = walk.n
    )
),

-- Spans have no end events, so an end is placed after the last span to start before it.
ends as (
    select span.n, greatest(span.n, later.n) as end_n
    from spans as span
    asof left join (
        select run_id, started_at, max(n) as n from spans group by run_id, started_at
    ) as later on later.run_id = span.run_id and later.started_at < span.ended_at
)

select
    facts.* exclude (kind, party, runs_in, name, sent, first_seen, reply, evaluations, remarks, ended_us),
    run_id, event_id, parent_n, link, started_at, ended_at, states_usage, is_root,
    case when facts.kind = 'llm' then len(sent) end as messages_sent,
    reply is not null as has_reply,
    own_kind as kind,
    own_party as party,
    holder_n, holder_kind, agent_n, wrapper_n, usage_span_n, end_n,
    coalesce(nest_n, n) as nest_n,
    if(own_kind = 'agent', coalesce(facts.runs_in, facts.name), facts.name) as name
from _span_facts as facts
join spans using (n)
join walk using (n)
join ends using (n);
