-- The detectors' rows, with ids that stay valid outside this batch, so that they can be stored. Each has
-- its rank in `_cause_ranks`, adjusted for the run's other findings. A symptom has no rank, and so
-- cannot be the cause, unless it is linked to the failure.
-- Grain: one row per finding. Key: run_id, place.
-- Kept: in the store
-- Needs: _detected
create or replace view _found as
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
),

placed as (
    select
        found.* replace (
            case kind
                when 'unrecovered_tool_error' then case
                    when not is_judged and not has_expected_actions then ranked_as
                    when n > first_wrong_n then null
                    -- The right call was made. Unless the tool was down, the run may have spoilt it earlier.
                    when list_contains(refused_tools, subject) then
                        case when is_outside_fault then 'tool_error' when not has_expected_actions then ranked_as end
                    when list_contains(missing_tools, subject) then null
                    -- A look-up that failed can be why the agent gave up.
                    when (n < last_missing_n or is_judged and is_outside_fault)
                        and n in (select _n from _call_effects where changes is not true) then ranked_as
                end
                when 'loop' then if(overspent and ranked_as is distinct from 'loop_until_limit', 'loop_past_limit', ranked_as)
                -- A false claim is how an action came to be missing.
                when 'phantom_action' then case
                    when len(list_filter(missing_tools, lambda name: is_claim_of(subject, name))) > 0
                        then 'claim_of_missing_action'
                    when not has_expected_actions then ranked_as
                end
                when 'missing_action' then case
                    when ranked_as <> 'sure_difference' then ranked_as
                    -- The tool may refuse the reference's own call too.
                    when tried_as_expected then 'doubtful_difference'
                    when len(list_filter(claims, lambda claim: is_claim_of(claim, tool))) > 0
                        then 'claimed_missing_action'
                    else ranked_as
                end
                else case
                    when n > first_wrong_n then
                        if(ranked_as in ('lost_fact', 'empty_handoff'), 'handoff_after_wrong_call', ranked_as)
                    when ranked_as = 'minor_lost_fact' and claims is null
                        and (n < last_choice_n or list_contains(wanted_values, plain_value(expected ->> '$')))
                        then 'minor_fact_behind_difference'
                    else ranked_as
                end
            end as ranked_as,
            coalesce(basis, 'trace') as basis)
    from _detected as found
    join contexts using (run_id)
)

select
    found.* exclude (n, agent_n, place, tried_as_expected, is_outside_fault, ranked_as) replace (
        case when ranked_as is null then found.rank
            else coalesce(ranks.rank, error('_cause_ranks has no row ' || ranked_as)) end as rank),
    agent.name as agent,
    agent.agent_id,
    row_number() over (partition by found.run_id order by found.n, found.place, found.kind,
        found.subject, found.evidence) as place
from placed as found
left join _cause_ranks as ranks using (ranked_as)
left join _agents as agent on agent.n = found.agent_n;
