-- The order of calls is ignored. Look-ups and the final answer are listed only for a run whose changing
-- calls agree with those of the passing trials.
-- Grain: one row per way in which a failed run parts from the passing trials of its task. Key: run_id, seq.
create or replace view divergences as
with failed_runs as materialized (
    select run_id, task_n, passes from _contrasted_runs where not passed
),

calls as materialized (from _contrasted_calls),

uses as materialized (
    select run_id, task_n, passed, passes, weight, actor, tool_name, tier, min(seq) as seq,
        -- How often a thing is looked up says nothing.
        case when tier = 1 then count(*) else 1 end as times
    from calls
    where succeeded
    group by run_id, task_n, passed, passes, weight, actor, tool_name, tier
),

usual_uses as (
    select task_n, actor, tool_name, tier, sum(seq * weight) / sum(weight) as usual_seq, max(times) as most,
        case when sum(weight) = passes then min(times) else 0 end as least
    from uses
    where passed
    group by task_n, passes, actor, tool_name, tier
),

counts as materialized (
    select
        run_id, task_n, actor, tool_name, tier, usual_seq,
        coalesce(times, 0) as times, coalesce(least, 0) as least, coalesce(most, 0) as most
    from (select run_id, usual_uses.* from failed_runs join usual_uses using (task_n))
    full join (from uses where not passed) using (run_id, task_n, actor, tool_name, tier)
),

settled as (
    select run_id from counts where tier = 1 and times not between least and most
),

-- Trials repeat their calls, so each is taken apart once. Prose is never worded alike.
leaves as (
    select
        digest, node.id as place, node.value,
        regexp_replace(fullkey, '\[\d+\]', '', 'g') as shape,
        regexp_replace(node.value ->> '$', '^(-?\d+)\.0+$', '\1') as text
    from (select distinct hash(arguments) as digest, arguments from calls where strlen(arguments) < 20000),
        json_tree(arguments) as node
    where node.type not in ('ARRAY', 'OBJECT', 'NULL') and not regexp_matches(text, '[A-Za-zÀ-\x{1fff}\x{3040}-\x{d7ff}]{6}[，。！？]')
        and not (regexp_matches(text, '^\s*(\S+\s+){5}\S') and regexp_matches(text, '\s[\p{Ll}\p{Lo}]'))
),

given as materialized (
    select run_id, task_n, passed, passes, weight, seq, event_id, actor, tool_name, place, shape, text, value
    from calls
    join leaves on digest = hash(arguments)
    where succeeded and (tier < 3 or not hands_over and run_id not in (from settled))
),

usual_values as materialized (
    select task_n, actor, tool_name, shape, text, min(value) as value, min(place) as place,
        sum(weight) = passes as in_all
    from (
        select run_id, task_n, passes, weight, actor, tool_name, shape, text, min(value) as value, min(place) as place
        from given
        where passed
        group by all
    )
    group by task_n, passes, actor, tool_name, shape, text
),

unusual as materialized (
    from given anti join usual_values using (task_n, actor, tool_name, shape, text) where not passed
),

lacking as (
    select run_id, actor, tool_name, shape, min(place) as place, arg_min(value, (place, text)) as usual
    from failed_runs
    join (from usual_values where in_all) using (task_n)
    anti join given using (run_id, actor, tool_name, shape, text)
    group by run_id, actor, tool_name, shape
),

-- The call that is least like any of the passing trials'.
odd_calls as materialized (
    select run_id, actor, tool_name, unnest(arg_max({seq: seq, event_id: event_id, arguments: arguments},
        (coalesce(oddities, 0), case when oddities is null and seen_before then seq else -seq end)))
    from (
        select *, row_number() over (partition by run_id, actor, tool_name order by seq) > 1 as seen_before
        from calls where succeeded and not passed
    )
    left join (select run_id, seq, count(*) as oddities from unusual group by run_id, seq)
        using (run_id, seq)
    group by run_id, actor, tool_name
),

wrong as (
    select
        run_id, tier, 'wrong_argument' as kind, actor,
        tool_name || '.' || trim(regexp_extract(shape, '^\$\.("[^"]*"|[^.]+)', 1), '"') as subject,
        coalesce(unusual.seq, odd_calls.seq) as seq,
        coalesce(unusual.event_id, odd_calls.event_id) as event_id,
        lacking.place + case when unusual.seq is null then 100000 else 0 end as place,
        format('called {} {}, where every passing trial has {}.', tool_name,
            coalesce('with ' || shape[3:] || ' = ' || left(value, 120), 'without that ' || shape[3:]),
            left(usual, 120)) as words
    from lacking
    join counts using (run_id, actor, tool_name)
    join odd_calls using (run_id, actor, tool_name)
    left join unusual using (run_id, actor, tool_name, shape)
    -- A nested field that is left out altogether is most often optional.
    where unusual.seq is not null or tier = 1 and times >= least and (not contains(shape[3:], '.')
        or (run_id, tool_name, shape) in (select (run_id, tool_name, shape) from given))
    qualify row_number() over (partition by run_id, subject
        order by unusual.seq, lacking.place, unusual.place, shape) = 1
),

extra as (
    select
        run_id, tier, 'extra_action' as kind, actor, tool_name as subject, seq, event_id, 200000 as place,
        concat('called ', tool_name, ' with ' || nullif(left(arguments, 200), '{}'),
            case when most = 0 then ', which no passing trial called.'
                else format(': {} calls, where no passing trial made more than {}.', times, most) end) as words
    from counts
    join odd_calls using (run_id, actor, tool_name)
    where times > most and (tier < 3 or (run_id, seq) in (select (run_id, seq) from calls where hands_over))
),

-- Where a run stopped acting: its hand-over, else its first reply after its last call.
stops as materialized (
    select run_id, coalesce(handover, reply) as event_id, last_reply
    from (
        select
            run_id,
            coalesce(arg_min(event_id, seq) filter (role = 'assistant' and seq > last_call),
                arg_max(event_id, seq) filter (role in ('assistant', 'tool'))) as reply,
            arg_max(event_id, seq) filter (role = 'assistant') as last_reply
        from (
            select run_id, seq, role, event_id,
                coalesce(max(seq) filter (role = 'tool') over (partition by run_id), 0) as last_call
            from messages
            semi join failed_runs using (run_id)
        )
        group by run_id
    )
    full join (select run_id, arg_min(event_id, seq) as handover from calls where hands_over group by run_id)
        using (run_id)
),

attempts as (
    select run_id, actor, tool_name, max(seq) as seq, arg_max(event_id, seq) as event_id
    from calls
    where not passed
    group by run_id, actor, tool_name
    having not arg_max(succeeded, seq)
),

missing as (
    select
        run_id, tier, case when tier = 3 then 'missing_lookup' else 'missing_action' end as kind, actor, tool_name as subject,
        attempts.seq, coalesce(attempts.event_id, stops.event_id) as event_id, usual_seq as place,
        case when times = 0
            then format('never called {}{}, which every passing trial did.', tool_name,
                case when attempts.seq is null then '' else ' with success' end)
            else format('called {} with success {} of the {} times that every passing trial did.',
                tool_name, times, least) end as words
    from counts
    left join attempts using (run_id, actor, tool_name)
    left join stops using (run_id)
    where times < least
),

outputs as materialized (
    select *, trim(lower(output), ' .' || chr(10)) as wording
    from (
        select
            case when not passed then run_id end as failed_id, task_n, passed, passes,
            left(final_output, 201) as output, count(*) as trials
        from _contrasted_runs
        join runs using (run_id)
        group by all
    )
),

-- One passing trial's wording is no rule, unless it is as short as a bare answer.
answers as (
    select
        run_id, 3 as tier, 'missing_answer' as kind, 'agent' as actor, answer as subject,
        last_reply as event_id, 300000 as place,
        format('did not answer "{}", as every passing trial did.', answer) as words
    from (select failed_id as run_id, task_n, wording from outputs where not passed)
    join (
        select task_n, min(output) as answer, min(wording) as usual
        from outputs
        where passed
        group by task_n, passes
        having sum(trials) filter (wording is not null) = passes and min(wording) = max(wording) and usual <> ''
            and length(usual) <= case when passes > 1 then 200 else 30 end
    ) using (task_n)
    left join stops using (run_id)
    where not contains(wording, usual)
),

found as (
    from (from wrong union all by name from extra union all by name from missing union all by name from answers
        union all by name select *, 'agent' as actor from _coding_divergences)
    qualify tier = min(tier) over (partition by run_id)
)

select
    run_id,
    row_number() over (partition by run_id order by found.seq nulls last, place, kind, subject) as seq,
    kind,
    subject,
    event_id,
    case when actor = 'user' then 'The user ' else 'It ' end || words as evidence,
    passes as passing_trials
from found
join failed_runs using (run_id);

comment on view divergences is 'How each failed run differs from all passing trials of its task. These are leads, not proven causes. One row per difference.';
comment on column divergences.run_id is 'The failed run.';
comment on column divergences.seq is 'Order within the run; 1 is the first that matters.';
comment on column divergences.kind is 'wrong_argument, extra_action, missing_action, missing_lookup or missing_answer.';
comment on column divergences.subject is 'The tool, `tool.argument`, or the answer; for a coding run, the file or the kind of action.';
comment on column divergences.event_id is 'The call that differs or, for something missing, where the run stopped.';
comment on column divergences.evidence is 'One sentence that says what differs.';
comment on column divergences.passing_trials is 'How many passing trials it was compared with.';
