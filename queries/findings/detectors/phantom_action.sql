-- An agent says that it did something, and no successful call in the run did it. Only the first
-- claim of a family counts, so an agent that repeats another's claim is not blamed.
-- Needs: _claims
create or replace view _phantom_action as
with claimed_runs as (
    select distinct run_id from _claims
),

call_texts as materialized (
    select
        run_id, stems as tool_stems, only_reads,
        lower(left(arguments, 5000)) as arguments, lower(left(result, 50000)) as result
    from tool_calls
    semi join claimed_runs using (run_id)
    left join _tool_effects using (tool_name)
    where not failed
),

contexts as (
    select run_id, stems(left(prompt, 5000)) as prompt_stems, lower(left(prompt, 5000)) as prompt,
        run_id in (select run_id from tool_calls) as uses_tools
    from _run_setups
    semi join claimed_runs using (run_id)
),

unexplained as (
    select claim.*
    from _claims as claim
    join contexts using (run_id)
    where (failed_tool is not null or case
            -- An unlisted verb, or "was sent", says too little unless the task asked for just that.
            when verb is null or form = 'past' then uses_tools
                and (list_contains(prompt_stems, verb_stem) or verb is not null and contains(wording, 'success'))
            when not uses_tools and verb in ('add', 'update', 'remove', 'change', 'edit', 'correct', 'fix',
                'write', 'generate', 'replace', 'adjust', 'put', 'start', 'turn', 'reduce', 'drop')
                then regexp_matches(after, '^ (the )?[a-z]+ #?[a-z-]*\d')
                    or regexp_matches(after, '\b(in|to|from|on) (the|your) (\w+ )?(calendar|diary|system|database|account|cart|basket|queue|portal)\b')
                    or verb in ('update', 'change') and list_contains(prompt_stems, verb_stem)
            else true
        end)
        and (form = 'active' or not regexp_matches(wording,
            '\b(already|yesterday|ago|earlier|last (week|month|year|night)|in (19|20)\d\d)\b'
            '|(ed|sent|paid) (by|on \d|on [a-z]+ \d)'))
        and (form = 'active' or not contains(coalesce(prompt, ''), 'been ' || past))
        -- With no tools, "Lily moved the coat" retells a task that says so, and does not order it.
        and (uses_tools or regexp_matches(wording, '\b(i|we|your?)\b') or not coalesce(
            not list_contains(words(prompt), verb) and list_bool_or([contains(prompt, past || ' ' || thing)
                for thing in regexp_extract_all(wording, '\bthe \w+')]), false))
        and not (verb is not distinct from 'send' and regexp_matches(wording, '[$€£]|money|payment|funds')
            and run_id in (select run_id from _possible_changes where list_contains(families, 'money')))
        and not exists (
            from call_texts as call
            where call.run_id = claim.run_id and case
                -- A passive can report a state that a tool returned.
                when only_reads then form <> 'active' and regexp_matches(result,
                    '\b' || past || '\b|"(is_?)?' || past || '(_on)?"|: ?"' || verb_stem)
                else failed_tool is null and (
                    contains(concat(arguments, result), verb_stem)
                    or case when left_over then list_has_any(stems(arguments), list_filter(stems(after),
                            lambda word: length(word) > 3 or word similar to '\d+'))
                        else family <> 'message' and list_has_any(tool_stems[2:], stems(wording)) end)
            end)
    qualify row_number() over (partition by run_id, replace(family, 'create', 'change')
        order by n, place, start, event_id desc) = 1
),

declared_tools as (
    select claim.n, claim.verb_stem, min(tool_name) as tool_name
    from unexplained as claim
    join (select n, unnest(tools) as tool_name from _agents) as agent on agent.n = claim.agent_n
    join _tool_effects using (tool_name)
    where not only_reads and list_has_any(stems, [claim.verb_stem, stem(object)])
    group by all
)

select
    claim.run_id,
    'phantom_action' as kind,
    claim.n,
    agent_n,
    claim.event_id,
    coalesce(failed_tool, tool_name, concat_ws('_', coalesce(verb, past), nullif(object, '')))
        as subject,
    format('{} said "{}", but {}.', coalesce(agent.name, 'An agent'), excerpt(sentence, 200),
        coalesce('every call of ' || failed_tool || ' failed', 'no successful tool call did that'))
        as evidence,
    'phantom_action' as ranked_as,
    'task_failure' as failure_class,
    left(sentence, 2000) as said
from unexplained as claim
left join declared_tools using (n, verb_stem)
left join _agents as agent on agent.n = claim.agent_n;
