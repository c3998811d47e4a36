-- The event to blame for a missing call. It is the first of these that exists: the last failed attempt,
-- the call that handed the case over, the reply that mentioned the call, the run's end.
-- Grain: one row per missing call. Key: id.
-- Needs: _differences where n is null
create or replace view _give_up_points as
with missing as materialized (
    select
        id, run_id, actor, tool_name, expected_arguments, stems, requirement is not null as is_of_spec,
        plain_value(json_extract_string(expected_arguments, '$.*')[1]) as record
    from _differences
    left join _tool_effects using (tool_name)
    where n is null
    -- The bound keeps a very long run from costing its square. The rest are placed at its end.
    qualify row_number() over (partition by run_id order by place) <= 20
),

attempts as (
    select
        id, _n as n, call.event_id, _agent_n as agent_n, step.error, step.end_event_id,
        case when is_of_spec then _n in (select n from _spec_attempts where matches and kind = 'expect')
            else list_bool_and([
                plain_json(json_extract(as_json(step.input), '/' || name))
                    is not distinct from plain_json(json_extract(expected_arguments, '/' || name))
                for name in json_keys(expected_arguments)]) is not false
        end as was_right
    from missing
    join _call_effects as call using (run_id, actor, tool_name)
    join _steps as step on step.n = _n and step.kind in ('tool', 'side_tool')
    -- An attempt on another record is an attempt at something else.
    where not succeeded and (coalesce(contains(step.input, record), true)
        or not exists (from _call_effects as other
            where other.run_id = call.run_id and other.tool_name = call.tool_name and other.succeeded))
    qualify row_number() over (partition by id order by was_right desc, contains(step.input, record) desc, _n desc) = 1
),

handovers as (
    select run_id, unnest(arg_min({n: _n, event_id: event_id, agent_n: _agent_n, handed_to: tool_name}, _n))
    from _call_effects
    where hands_over
    group by run_id
),

-- A look-up that had shown the record, now asked for another one.
other_lookups as (
    select id, n as next_call_n, true as moves_on
    from missing
    join _steps using (run_id)
    where kind = 'tool' and n in (select _n from _call_effects where not changes and not _takes_message)
    qualify not contains(input, record) and bool_or(contains(input, record)) over (partition by id, name order by n)
),

refusals as (
    select
        id, n, event_id, agent_n, text,
        coalesce(length(record) > 2 and contains(text, record) and contains(tokens(text), tokens(record)), false) as names_record,
        len(list_filter([stems[1], stems[-1]], lambda word: contains(lower(text), word))) as tool_words,
        -- An opening reply that asks something, or does not name the deed, is a greeting.
        is_opening and not names_record and (contains(text, '?') or not contains(lower(text), stems[1])) as is_greeting
    from missing
    join _replies using (run_id)
    left join other_lookups using (id, next_call_n)
    -- Before other calls, only a reply that is plainly about this one counts. One that a call follows
    -- at once leads up to that call, unless the call looks up another record.
    where is_late or tool_words + names_record::integer >= 2
        and (next_call_n is null or names_record and moves_on)
    qualify row_number() over (partition by id order by
        -- It can lead a user to a call up to its very last reply.
        if(actor = 'user', n, 0) desc, is_greeting is true,
        ((names_record or tool_words > 0) and not reports_change) desc, calls_before desc,
        (names_record or tool_words > 0) desc, n) = 1
),

places as (
    select id, 1 as rank, 'attempt' as how, * exclude (id) from attempts
    union all by name
    select id, 2 as rank, 'handover' as how, handovers.* exclude (run_id) from missing join handovers using (run_id)
    union all by name
    select id, 3 as rank, 'reply' as how, n, event_id, agent_n, text from refusals
    union all by name
    select id, 4 as rank, 'end' as how, _last_steps.* exclude (run_id)
    from (select id, run_id from _differences where n is null)
    join _last_steps using (run_id)
)

select * exclude (rank) from places qualify row_number() over (partition by id order by rank) = 1;
