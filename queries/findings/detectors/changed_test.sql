-- The run changed or removed what an existing test expects. That can be right, so it is only a lead.
-- Needs: _test_files_changed
create or replace view _changed_test as
select
    run_id, 'changed_test' as kind, _n as n, _agent_n as agent_n, event_id, path as subject, path as topic,
    if(change = 'delete', format('The run deleted the test file {}.', path),
        format('The run changed or removed what an existing test expects, in {}: "{}"', path, excerpt(trim(line), 160)))
        as evidence
from _test_files_changed
left join (select distinct run_id, event_id, _n, _agent_n from actions) using (run_id, event_id)
-- A sandbox's set-up can leave changes in a patch.
where event_id is not null or run_id in (select run_id from actions where kind = 'edit' and len(paths) = 0)
qualify row_number() over (partition by run_id, path order by _n) = 1;
