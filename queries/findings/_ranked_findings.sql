-- Each finding's claim to be the cause, in the light of the run's other findings: the lower the
-- rank, the further upstream. A symptom has no rank unless it is tied to what failed.
-- Grain: one row per finding.
-- Kept: never
create or replace view _ranked_findings as
with contexts as (
    select
        run_id,
        min(n) filter (kind in ('wrong_argument', 'extra_action')) as first_wrong_n,
        max(n) filter (kind = 'missing_action') as last_missing_n,
        max(n) filter (kind in ('missing_action', 'extra_action')) as last_choice_n,
        list(tool) filter (kind = 'missing_action') as missing_tools,
        list(tool) filter (tried_as_expected) as refused_tools,
        list(subject) filter (kind = 'phantom_action') as claims,
        list(plain_value(expected ->> '$')) filter (kind = 'wrong_argument') as wanted_values,
        bool_or(kind = 'failed_check' and subject in ('max_tool_calls', 'max_llm_calls')) as overspent,
        bool_or(basis is not null) as is_judged,
        run_id in (select run_id from _references where actions is not null) as has_expected_actions
    from _detected
    group by run_id
)

select
    found.* replace (
        case kind
            when 'unrecovered_tool_error' then case
                when not is_judged and not has_expected_actions then rank
                when n > first_wrong_n then null
                -- The right call was made. Unless the tool was down, the run may have spoilt it earlier.
                when list_contains(refused_tools, subject) then
                    case when is_outside_fault then 30 when not has_expected_actions then rank end
                when list_contains(missing_tools, subject) then null
                -- A look-up that failed can be why the agent gave up.
                when (n < last_missing_n or is_judged and is_outside_fault)
                    and n in (select _n from _call_effects where changes is not true) then rank
            end
            when 'loop' then if(overspent, 38, rank)
            -- A false claim is how an action came to be missing.
            when 'phantom_action' then case
                when len(list_filter(missing_tools, lambda name: is_claim_of(subject, name))) > 0 then 35
                when not has_expected_actions then rank
            end
            when 'missing_action' then case
                -- The tool may refuse the reference's own call too.
                when tried_as_expected then greatest(rank, 37)
                when len(list_filter(claims, lambda claim: is_claim_of(claim, tool))) > 0 then greatest(rank, 36)
                else rank
            end
            else case
                when kind not in ('lost_fact', 'empty_handoff') then rank
                when n > first_wrong_n then greatest(rank, 45)
                when rank = 50 and claims is null
                    and (n < last_choice_n or list_contains(wanted_values, plain_value(expected ->> '$'))) then 33
                else rank
            end
        end as rank,
        coalesce(basis, 'trace') as basis)
from _detected as found
join contexts using (run_id);
