-- Grain: one row per run and program that its shell did not find. Key: run_id, program.
-- Needs: _parsed_actions where not_found
create or replace view missing_programs as
select
    run_id, program,
    arg_min(event_id, seq) filter (not_found) as event_id,
    count(*) filter (not_found) as tries,
    coalesce(max(seq) filter (not failed or tests_ran) > max(seq) filter (not_found), false) as found_later
from actions
group by run_id, program
having tries > 0;

comment on view missing_programs is 'Programs that an agent called and its sandbox lacked. One that many runs lack is the sandbox''s fault. One row per run and program.';
comment on column missing_programs.run_id is 'The run.';
comment on column missing_programs.program is 'As in `actions`.';
comment on column missing_programs.event_id is 'The first call that did not find it.';
comment on column missing_programs.tries is 'How often it was not found.';
comment on column missing_programs.found_later is 'Whether it worked afterwards, as when the agent installed it.';
