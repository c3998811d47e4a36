-- The calls of coding runs, taken apart. A run's first row says what is known of its sandbox.
-- Grain: one row per action. Key: run_id, seq.
-- Needs: _used_coding_tools where known_by <> 'run' | _coding_setups
-- Then: coding.steps.actions
create or replace view _parsed_actions as
with sandboxes as (
    select run_id, 1 as seq, {
        folder: coalesce(stated.folder, nullif(regexp_extract(labels ->> 'project', '^(/|\w:).*'), '')),
        is_coding: run_id in (from _coding_setups),
        scaffolds: [framework, labels ->> 'agent'],
        patched: patched
    } as sandbox
    from _run_setups
    left join (
        select run_id, arg_min(detail ->> '$.record.cwd', n) as folder from _steps where kind = 'run' group by run_id
    ) as stated using (run_id)
    left join (select run_id, list(path order by seq) as patched from _patch_files group by run_id) using (run_id)
)

select
    run_id, sandbox, seq, tool_name, meaning, known_by, arguments,
    -- Only a program's output is read to the end.
    meaning in ('commands', 'python', 'test') as runs_program,
    if(runs_program, output, left(output, 300)) as output,
    case when failed or is_declined then true when _succeeded then false end as failed,
    is_declined
from (select *, coalesce(result::varchar, error) as output from tool_calls)
semi join (select run_id from _used_coding_tools where known_by <> 'run' union from _coding_setups) using (run_id)
left join _used_coding_tools using (run_id, tool_name)
left join sandboxes using (run_id, seq)
left join _declined_calls using (_n)
order by _n;
