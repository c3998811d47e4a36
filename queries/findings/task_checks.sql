-- Grain: one row per run and check of its task's spec. Key: run_id, seq.
-- Needs: _spec_checks
create or replace view task_checks as
with calls_seen as (
    select
        run_id, seq,
        bool_or(succeeded and matches) as matched,
        bool_or(succeeded and matches is null) as unreadable,
        -- The call to show: the one that matched, else one that failed trying, else the last.
        arg_max({event_id: event_id, arguments: arguments, succeeded: succeeded},
            (coalesce(matches, false), succeeded, n)) as closest
    from _spec_attempts
    group by run_id, seq
),

judged as (
    select
        checks.* exclude (arguments), closest, final_output,
        case checks.subject
            when 'llm_calls' then totals.llm_calls
            when 'tool_calls' then totals.tool_calls
            when 'delegations' then totals.delegations
            when 'tokens' then totals.tokens
        end as used,
        case when matched then true when not coalesce(unreadable, false) then false end as called,
        case checks.kind
            when 'expect' then called
            when 'forbid' then not called
            when 'limit' then used <= checks.limit
            when 'output' then case when has_content then list_bool_and(list_transform(conditions,
                lambda c: meets(to_json(final_output), c.test, c.value))) end
        end as passed
    from _spec_checks as checks
    join _run_totals as totals using (run_id)
    join _run_progress using (run_id)
    left join calls_seen using (run_id, seq)
)

select
    run_id,
    seq,
    kind,
    passed,
    text as expected,
    case
        when passed is null then 'the trace does not hold what this check reads'
        when kind = 'limit' then 'the run used ' || thousands(used)
        when kind = 'output' then coalesce(
            'the output was "' || excerpt(final_output, 200) || '"', 'there was no output')
        when closest is null then subject || ' was never called'
        else subject || ' was called' || coalesce(' with ' || excerpt(closest.arguments, 200), '')
            || case when closest.succeeded then '' else ' and did not succeed' end
    end as observed,
    closest.event_id as event_id
from judged;

comment on view task_checks is 'How each run fared against its task''s spec. One row per run and check.';
comment on column task_checks.run_id is 'Run that was checked.';
comment on column task_checks.seq is 'Order of the check in the spec, from 1.';
comment on column task_checks.kind is 'expect, forbid, output or limit.';
comment on column task_checks.passed is 'Whether the check passed. Null if the trace lacks what the check needs; the run is then ungraded unless another check fails.';
comment on column task_checks.expected is 'The check in words.';
comment on column task_checks.observed is 'What happened, in words.';
comment on column task_checks.event_id is 'The tool call that came closest, if there is one.';
