-- Failed model calls, failed spans and errors that ended a run. An error is counted where it arose,
-- and not again in each span that it passed through on its way up.
-- Grain: one row per error. Key: none.
-- Needs: llm_calls where failed | _plain_spans where failed | _stops where source in ('ending', 'crash') and met_limit is null | _stated_incidents where kind = 'provider_error'
create or replace view _other_errors as
with recursive failed_steps as (
    select n, parent_n from _steps where status = 'failed' and kind in ('llm', 'tool')
    union all
    select _n, _parent_n from _plain_spans where failed
),

above_an_error as (
    select parent_n as n from failed_steps
    union
    select parent_n from above_an_error join _tree using (n)
),

inside_failed_calls as (
    select n from _steps where status = 'failed' and kind in ('llm', 'tool')
    union
    select _n from _plain_spans join inside_failed_calls on n = _parent_n
),

errors as (
    select run_id, event_id, 'provider_error' as kind, model as name, error, duration_s as seconds
    from llm_calls
    where failed and own_limit(error) is null
    union all by name
    select run_id, event_id, kind, subject as error from _stated_incidents where kind = 'provider_error'
    union all by name
    select run_id, event_id, 'step_error' as kind, name, _error as error, duration_s as seconds
    from _plain_spans
    anti join (from above_an_error union all from inside_failed_calls) as other on other.n = _n
    where failed and own_limit(_error) is null
),

endings as (
    select run_id, event_id, if(fault = 'provider', 'provider_error', 'run_error') as kind, message as error
    from _stops
    where source in ('ending', 'crash') and met_limit is null
),

worded as materialized (
    select *, error_line(lines) as line
    from (select *, error_lines(error) as lines from (
        select *, false as is_ending from errors
        union all by name
        select *, true as is_ending from endings
        union all by name
        select run_id, null as kind, error, false as is_ending from tool_calls semi join endings using (run_id) where failed
    ))
)

select run_id, event_id, kind, concat_ws(': ', without_particulars(name), without_particulars(line)) as subject, seconds
from worded as own
where kind is not null and not (is_ending and exists (
    from worded as cause
    where cause.run_id = own.run_id and not cause.is_ending and contains(own.error, cause.line)));
