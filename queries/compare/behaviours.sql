-- What each selected run did, as a column for each of `BEHAVIOURS` in _analysis/compare/why.py.
-- A column is null where it cannot apply, such as testing in a help desk's run.
with placed as (
    select
        run_id, seq, kind, paths,
        min(seq) filter (kind = 'edit') over (partition by run_id) as first_edit,
        max(seq) filter (kind = 'edit' and failed is not true) over (partition by run_id) as last_edit
    from actions
    semi join _selected using (run_id)
    where kind not in ('plan', 'submit')
),

coding as (
    select
        run_id,
        count(*) filter (kind in ('edit', 'create', 'delete')) as edits,
        bool_or(kind = 'test') as ran_tests,
        sum((kind in ('read', 'search') and seq < first_edit)::integer) filter (first_edit is not null)
            as reads_before_editing,
        any_value(paths) filter (seq = first_edit) as first_edited,
        flatten(list(paths) filter (kind in ('read', 'search', 'create') and seq < first_edit)) as seen,
        bool_or(kind = 'test' and seq > last_edit) filter (last_edit is not null) as tested_last_edit
    from placed
    group by run_id
),

effects as (
    select run_id, changes, succeeded, seq < min(seq) filter (changes) over (partition by run_id) as is_early
    from _call_effects
    semi join _selected using (run_id)
    where actor = 'agent'
),

others as (
    select
        run_id,
        count(*) filter (changes and succeeded) as changing_calls,
        sum((is_early and changes is false)::integer) filter (is_early is not null) as lookups_before_changing
    from effects
    group by run_id
),

joined as (
    select *, edits is not null or run_id in (from _coding_setups) as is_coding
    from (select run_id, llm_calls, tool_calls, tool_errors, delegations from _selected)
    left join coding using (run_id)
    left join others using (run_id)
)

select
    run_id,
    -- Some logs hold no model calls.
    nullif(llm_calls, 0) as llm_calls,
    tool_calls, tool_errors, delegations,
    case when not is_coding then lookups_before_changing end as lookups_before_changing,
    case when not is_coding then coalesce(changing_calls, if(tool_calls = 0, 0, null)) end as changing_calls,
    reads_before_editing,
    case when len(first_edited) > 0 then list_has_any(coalesce(seen, []), first_edited) end as read_edited_file,
    case when is_coding then coalesce(edits, 0) end as edits,
    case when is_coding then coalesce(ran_tests, false) end as ran_tests,
    tested_last_edit
from joined;
