-- Evaluation results as grades. Results about the whole run decide, or else those about its last reply.
-- All of those scorers must pass, so if one fails, only the failures are marked as deciding.
-- Grain: one row per result. Key: n, event_n, detail.
-- Needs: _span_facts where len(evaluations) > 0
create or replace view _span_evaluations as
with results as (
    select
        n as event_n, run_id, event_id, kind = 'log' as has_no_span,
        unnest(evaluations[-1000:], recursive := true),
        generate_subscripts(evaluations[-1000:], 1) - len(evaluations[-1000:]) - 1 as from_end
    from _span_facts
    join _events using (n)
),

last_replies as (
    select run_id, max(n) as call_n, arg_max(span_ns, n) as span_ns
    from _span_calls
    where party is null and not is_embedding
    group by run_id
),

with_level as (
    select
        results.*,
        -- The end of the room that `_order` leaves after a span.
        if(has_no_span, event_n, event_n + 1024 + from_end) as n,
        case
            when has_no_span or of_run or span.party = 'judge' or span.is_root then 1
            -- A plain step that ended before the last reply, such as a retrieval, is only a part of the run.
            when span.holder_n is null
                and (span.kind = 'agent' or span.kind = 'other' and span.end_n >= coalesce(call_n, 0)) then 1
            when list_contains(span_ns, event_n) then 2
        end as level
    from results
    left join _span_ancestors as span on span.n = event_n
    left join last_replies on last_replies.run_id = results.run_id
),

current as (
    select
        *,
        level is not null
            and (scorer is null or n = max(n) over (partition by run_id, level, scorer)) as is_current
    from with_level
),

ranked as (
    select *, case when is_current then (passed is null, level, passed is true) end as rank from current
)

select
    n, event_n, run_id, event_id, 'grade' as kind,
    json_object(
        'scorer', scorer, 'passed', passed, 'score', score,
        'reason', reason,
        'answer', case when passed is null then label end,
        'decides', is_current and rank = min(rank) over (partition by run_id) and run_id not in (
            select run_id from _span_run_steps where kind = 'grade' and (detail ->> 'passed') is not null)
    ) as detail
from ranked;
