-- The agents' calls and a simulated user's, with what is stated about each tool's effect and what
-- its name says: true if it changes things, false if it looks them up.
-- Grain: one row per call. Key: n.
-- Needs: _steps where kind in ('tool', 'side_tool')
create or replace view _named_calls as
with calls as materialized (
    select
        call.run_id, n, agent_n, event_id, name as tool_name, hash(input) as arguments,
        if(kind = 'tool', 'agent', 'user') as actor,
        status = 'ok' as succeeded,
        stated.changes as stated,
        case
            when (only_reads or not coalesce(leads, false)) and asks_to_write(input) then true
            when only_reads then false
            when leads then true
        end as by_name,
        families is not null as has_verb,
        case when succeeded and only_reads is not true and stated.changes is not true
            and strlen(output) between 3 and 100 and try_cast(output as double) is null
            and regexp_matches(input, '[ ，。！？]') and json_valid(input) and not asks_to_write(input)
            then input
        end as briefly_answered
    from _steps as call
    join _tool_effects as named on named.tool_name = name
    left join _stated_effects as stated on stated.run_id = call.run_id and stated.tool_name = name
    where kind = 'tool' or kind = 'side_tool' and role = 'user'
),

-- Gathered first, since DuckDB compiles the patterns of `is_message` anew for each chunk of rows.
wordings as materialized (
    select briefly_answered, is_message(briefly_answered) as is_all_sentences
    from (select distinct briefly_answered from calls where briefly_answered is not null)
)

select
    * exclude (briefly_answered, is_all_sentences),
    -- Told nothing but sentences, it answered with a few words. It names no record to change.
    is_all_sentences is true as takes_message
from calls
left join wordings using (briefly_answered);
