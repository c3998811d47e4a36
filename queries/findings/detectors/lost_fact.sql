-- An agent saw a field that the task depends on and did not pass it on, and the receiver did not learn
-- it another way.
-- Needs: _handoff_facts where not conveyed
create or replace view _lost_fact as
with told as (
    select to_n, field from _handoff_facts where conveyed
),

last_actions as (
    select agent_n, max(n) as action_n
    from _possible_changes
    -- A tool whose name says nothing is taken for a look-up unless it is told more than one thing.
    where families is not null or len(json_keys(arguments)) > 1
    group by agent_n
),

-- An agent that acted on the fact itself had no need to pass it on.
used as (
    select run_id, field
    from _needed_facts
    join last_actions using (agent_n)
    where action_n > call_n
),

dropped as materialized (
    select fact.*
    from _handoff_facts as fact
    anti join told using (to_n, field)
    anti join used using (run_id, field)
    anti join _needed_facts as own on own.agent_n = fact.to_n and own.field = fact.field
    -- An empty hand-off has a finding of its own.
    where not conveyed and trim(message) <> ''
        -- A condition that holds may lead down a branch that has no use for the value.
        and not (need = 'value' and run_id in (
            select run_id from _needed_facts where need = 'condition' and not is_false))
    qualify row_number() over (partition by run_id, field order by is_false, n) = 1
),

later_calls as materialized (
    select run_id, _n as n, _agent_n as agent_n, lower(left(arguments, 5000)) as arguments,
        lower(left(result, 20000)) as result
    from tool_calls
    where run_id in (select run_id from dropped)
),

-- Another agent's tools gave the same fact under another name, and it is the receiver or told it.
received as (
    select fact.run_id, fact.field
    from dropped as fact
    join later_calls as call on call.run_id = fact.run_id and call.agent_n <> fact.agent_n
    left join handoffs as other on other._from_n = call.agent_n and other._to_n = fact.to_n
    where case
        when need = 'value' then contains(call.arguments, lower(value))
        else list_bool_and(list_transform(field_stems, lambda word: contains(call.result, word)
            and not contains(coalesce(call.arguments, ''), word)
            and (call.agent_n = fact.to_n or contains(lower(other.message), word))))
    end
),

-- The receiver stated the fact in its own instruction, so it knew it already.
known as (
    select run_id, field
    from (
        select fact.run_id, field, field_stems, unnest(sentences(left(input, 5000))) as sentence
        from dropped as fact
        join _agents as sender on sender.n = fact.agent_n and sender.parent_agent_n = fact.to_n
    )
    where case
        when regexp_matches(sentence, '(?i)\b(has|have|is|are|was)\b') and not regexp_matches(sentence,
            '(?i)\?|\b(if|unless|whether|check|find|look|get|tell|confirm|verify|what|see|fetch|report|return|know)\b')
        then list_has_all(stems(sentence), field_stems)
    end
),

receiver_calls as (
    select fact.run_id, fact.field, fact.value, min(call._n) as n
    from llm_calls as call
    join dropped as fact on call._agent_n = fact.to_n and call._n >= fact.n
    group by all
),

-- The receiver's prompt held the tool result itself, as it does with a shared history.
shown as (
    select call.run_id, field
    from _batch
    join (from _order join receiver_calls using (n)) as call using (batch_row)
    where case when contains(payload, field) then contains(
        lower(regexp_replace(payload, '[\\"'' ]+', '', 'g')), lower(replace(field || ':' || value, ' ', '')))
    end
)

select
    fact.run_id,
    'lost_fact' as kind,
    fact.n,
    fact.agent_n,
    fact.event_id,
    field as subject,
    format('{} saw {} = {} in the result of {}, and left it out of what it handed {}.',
        sender.name, excerpt(field, 80), excerpt(value, 80), coalesce(call.tool_name, 'a tool'),
        coalesce('to ' || receiver.name, 'on')) as evidence,
    -- A flag that is off, or a value to copy, is the cause only if nothing else is.
    if(need = 'stated' or (need = 'condition' and not is_false), 'lost_fact', 'minor_lost_fact') as ranked_as,
    'coordination_failure' as failure_class,
    call._end_event_id as source_event_id,
    substr(call.result, greatest(instr(call.result, field) - 1000, 1), 2000) as seen,
    left(message, 2000) as said,
    as_json(value) as expected
from dropped as fact
anti join received using (run_id, field)
anti join known using (run_id, field)
anti join shown using (run_id, field)
join tool_calls as call on call._n = fact.call_n
join _agents as sender on sender.n = fact.agent_n
left join _agents as receiver on receiver.n = fact.to_n
join _run_setups as setup on setup.run_id = fact.run_id
where (need <> 'value' or not contains(lower(setup.prompt), lower(value)))
    -- Peers in one transcript all read it, the results of tools included.
    and not (setup.framework is not distinct from 'chat' and sender.role = 'peer')
    -- Inspect gives no instruction to a sub-agent that shares the whole history.
    and not (setup.framework is not distinct from 'inspect' and sender.input is null);
