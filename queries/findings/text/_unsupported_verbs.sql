-- Past-tense action verbs in agents' replies that no call in the run accounts for. This is a cheap
-- first filter: _claims then decides whether the sentence really claims the action.
-- Grain: one row per run, text and verb. Key: run_id, text, past.
-- Needs: _run_extents anti join (from _possible_changes where families is null) using (run_id)
create or replace view _unsupported_verbs as
with judged_runs as (
    select run_id from _run_extents
    except
    select run_id from _partly_seen_runs
    except
    select run_id from _possible_changes where families is null
),

statements as materialized (
    select
        row_number() over () as id,
        run_id,
        left(text, 20000) as text,
        unnest(arg_min({n: n, agent_n: agent_n, event_id: event_id}, (is_turn, n)))
    from (
        select run_id, output as text, end_n as n, agent_n, end_event_id as event_id,
            kind = 'llm' as is_turn
        from _steps
        where kind in ('llm', 'agent') and output <> '' and role is distinct from 'critic'
        union all
        select run_id, message, _n, _from_n, event_id, false from handoffs where kind = 'peer'
    )
    semi join judged_runs using (run_id)
    where agent_n is null or agent_n not in (select n from _agents where role = 'critic')
    group by run_id, text
),

-- Splitting at spaces is quick, and leaves few distinct pieces to look into.
pieces as not materialized (
    select id, unnest(string_split(lower(text), ' ')) as piece from statements
),

past_tenses as (
    select piece, past
    from (select piece, unnest(regexp_split_to_array(piece, '[^a-z]+')) as past from (select distinct piece from pieces))
    where (ends_with(past, 'ed') and not ends_with(past, 'eed')) or past in (select past from _verbs)
),

past_words as materialized (
    select run_id, n, event_id, agent_n, text, past
    from statements
    join (select distinct id, past from pieces join past_tenses using (piece)) using (id)
),

-- Any other verb counts if the task gave it as an order, and it is not done by reading or writing.
vocabulary as materialized (
    select past, verb, family, stem(coalesce(verb, past)) as verb_stem
    from (select distinct past from past_words)
    left join _verbs using (past)
    where verb is not null or not regexp_matches(past, '^(check|look|search|review|retriev|fetch|'
        'locat|verif|confirm|identif|analy|summar|draft|calcul|comput|translat|compar|list|explain|'
        'describ|answer|report|research|estimat|count|determin|consider|ask|tr(y|i)|attempt|'
        'gather|collect|examin|inspect|evaluat|assess|plan|prepar|compil|outlin|rephras|revis|'
        'proof|not|us|help|work|decid|pick|select|suggest|recommend|quer|pull|open|delegat|hand|'
        'investigat|extract|convert|format|classif|rank|sort|view|scan|validat|provid|includ)(e|i|.)?ed$')
),

effects as (
    select
        run_id,
        list_distinct(flatten(list(families))) as families,
        list_distinct(flatten(list(stems))) as stems,
        case when count(specific_verb) = count(*) then list(distinct specific_verb) end
            as specific_verbs
    from _possible_changes
    group by run_id
),

failed_only as materialized (
    select run_id, tool_name, stems[1] as verb_stem
    from tool_calls
    join _tool_effects using (tool_name)
    where not only_reads
    group by all
    having bool_and(failed)
)

select
    past_words.*, verb, verb_stem,
    coalesce(family, 'change') as family,
    failed_only.tool_name as failed_tool,
    -- The task gave this order beside others, and each call is the answer to one of those.
    case when specific_verbs is not null and coalesce(family, 'change') in ('change', 'create')
        then list_bool_and(list_transform(list_append(specific_verbs, verb_stem), lambda word:
            contains(' ' || lower(prompt), ' ' || word) and contains(lower(text), word)))
    end is true as left_over
from past_words
join vocabulary using (past)
left join effects using (run_id)
join _run_setups using (run_id)
left join failed_only using (run_id, verb_stem)
where not coalesce(list_contains(effects.stems, verb_stem), false)
    and (failed_tool is not null or left_over or not coalesce(list_has_any(effects.families,
        -- Which families of tool can bring about each family of claim.
        case coalesce(family, 'change')
            when 'change' then ['change', 'create', 'removal', 'money']
            when 'create' then ['create', 'change', 'money', 'message']
            when 'message' then ['message']
            when 'money' then ['money', 'removal']
            when 'removal' then ['removal']
        end), false));
