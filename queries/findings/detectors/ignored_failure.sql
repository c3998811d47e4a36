-- A test that the grader names as broken had failed in front of the agent, after it began to edit.
-- If the agent then saw it pass, with no test file changed in between, it broke again unseen.
-- The event is the last call that showed most of them.
-- Needs: _grader_details semi join (from _parsed_actions where len(failed_tests) > 0) using (run_id) where len([1 for each in checks if each.kind = 'existing_test' and not each.passed]) > 0
create or replace view _ignored_failure as
with failing as materialized (
    from (select run_id, unnest(checks, max_depth := 2) from _grader_details) where not passed
),

broken as materialized (
    select run_id, name, test_key(name) as key from failing where kind = 'existing_test'
),

done as materialized (
    select
        *,
        count(*) filter (kind = 'edit' and failed is false) over so_far as edits_before,
        count(*) filter ((run_id, seq) in (
            select (run_id, seq) from _lasting_changes
            semi join (from changed_files where is_test and change <> 'create') using (run_id, path))) over so_far as test_edits_before
    from actions
    semi join broken using (run_id)
    window so_far as (partition by run_id order by seq)
),

shown as (
    select *, test_key(printed) as key
    from (select run_id, seq, command, edits_before, test_edits_before, unnest(failed_tests) as printed from done)
),

-- Runners and graders qualify a name to different depths, and cut its parameters short.
seen as materialized (
    select distinct shown.run_id, seq, command, edits_before, test_edits_before, name
    from shown
    join broken on broken.run_id = shown.run_id and split_part(broken.key, ' ', -1) = split_part(shown.key, ' ', -1)
    where (ends_with(broken.key, shown.key) or ends_with(shown.key, broken.key))
        and (starts_with(regexp_extract(printed, '\[.*'), regexp_extract(name, '\[.*')) or not contains(printed, '['))
),

standing as (
    select run_id, seq, list(distinct name order by name) as names
    from seen
    where edits_before > 0
        -- What failed before the first edit is the sandbox's doing.
        and (run_id, name) not in (select (run_id, name) from seen where edits_before = 0)
        and not exists (
            from done as later
            where later.run_id = seen.run_id and later.seq > seen.seq and later.tests_ran
                and later.test_edits_before = seen.test_edits_before
                and (later.run_id, later.seq, seen.name) not in (select (run_id, seq, name) from seen)
                and (not later.failed or len(later.failed_tests) > 0)
                and (starts_with(seen.command, later.command) or starts_with(later.command, seen.command || ' -')
                    or contains(later.command, split_part(test_key(seen.name), ' ', -1))))
    group by run_id, seq
    qualify row_number() over (partition by run_id order by len(names) desc, seq desc) = 1
)

select
    run_id, 'ignored_failure' as kind, _n as n, _agent_n as agent_n, event_id, names[1] as subject,
    'the agent saw a test break' as topic,
    concat('The change broke ', first_few([both_ends(name, 120) for name in names]), '. The agent saw ',
        if(len(names) = 1, 'it', 'them'), ' fail at tool call ', call_seq, ' ("' || excerpt(command, 100) || '")',
        if(test_edits_before < all_test_edits, ', and then edited an existing test file.', ', and ended the run without mending that.'),
        if(run_id in (select run_id from failing where kind = 'target_test'), ' Target tests also still fail.', ''))
        as evidence,
    'ignored_failure' as ranked_as, 'task_failure' as failure_class, 'grader' as basis, true as only_if_failed
from standing
join (select *, max(test_edits_before) over (partition by run_id) as all_test_edits from done) using (run_id, seq);
