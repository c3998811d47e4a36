-- Grain: one row per thing that a tool call did. Key: run_id, seq.
-- Needs: _parsed_actions
create or replace view actions as
select
    run_id, event_id, kind, paths, action.failed, action.seq, call_seq,
    row_number() over (partition by run_id, call_seq order by list_position(['submit', 'edit', 'test',
        'create', 'install', 'run', 'network', 'delete', 'vcs', 'read', 'search', 'plan', 'unknown', 'shell'], kind),
        action.seq) = 1 as is_main,
    program, command, not_found, tests_ran, failed_tests,
    _n, _agent_n
from _parsed_actions as action
join (select run_id, seq as call_seq, event_id, _n, _agent_n from tool_calls) using (run_id, call_seq);

comment on view actions is 'What the calls of coding and terminal agents did; `cd x && sed -i … && pytest` is three rows. One row per action. Other tools have none.';
comment on column actions.run_id is 'Run that made the call.';
comment on column actions.event_id is 'The call, as in `tool_calls`.';
comment on column actions.kind is 'read, search, edit, create, delete, test, run, install, network, vcs, plan, submit, shell (housekeeping) or unknown.';
comment on column actions.paths is 'Files read, searched, changed or restored, as far as the call names them. Those in the working folder are relative to it.';
comment on column actions.failed is 'Whether it failed, was refused or was not reached; for tests, whether any failed. Null if the call has no result.';
comment on column actions.seq is 'Order among the run''s actions, from 1.';
comment on column actions.call_seq is 'The call''s `seq` in `tool_calls`.';
comment on column actions.is_main is 'True for the one action that best describes its call: an edit before a test, a test before a read.';
comment on column actions.program is 'The program that a shell command ran; null for other tools.';
comment on column actions.command is 'That command''s first 300 characters.';
comment on column actions.not_found is 'Whether the shell said that there is no such program.';
comment on column actions.tests_ran is 'Whether the output shows that tests ran. It is on the call''s last test command; null where the output does not say.';
comment on column actions.failed_tests is 'The tests that the output names as failed, in the runner''s own spelling; at most 200.';
