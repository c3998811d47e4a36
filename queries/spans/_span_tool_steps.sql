-- Tool calls, delegations and hand-offs. A tool span is a delegation if an agent runs inside it.
-- Grain: one row per call or hand-off.
create or replace view _span_tool_steps as
with recursive tools as materialized (
    select
        tool.*,
        coalesce(holder.kind = 'tool' and holder.name = tool.name, false) as is_repeat
    from _span_places as tool
    left join _span_places as holder on holder.n = tool.holder_n
    where tool.kind in ('tool', 'handoff')
),

delegating as (
    select holder_n as n from _span_places where kind = 'agent' and holder_kind = 'tool'
    union
    select holder_n from tools join delegating using (n) where is_repeat
),

-- A lone argument can be recorded without its name, which the model's request still has.
unnamed as materialized (
    select n, run_id, name, input from tools where kind = 'tool' and not starts_with(input, '{')
),

request_keys as (
    select attributes, run_id, unnest(json_keys(attributes)) as key
    from _spans
    where kind = 'llm' and run_id in (select run_id from unnamed)
),

requests as (
    select
        run_id,
        attributes ->> ('/' || replace(key, '.arguments', '.name')) as name,
        attributes ->> ('/' || key) as arguments
    from request_keys
    where starts_with(key, 'llm.output_messages.') and ends_with(key, '.function.arguments')
),

named as (
    select n, min(arguments) as arguments
    from unnamed
    join requests using (run_id, name)
    where try(arguments ->> '$.*') = [input]
    group by n
)

select
    n, end_n, run_id, event_id, started_at, ended_at, name, error,
    case when kind = 'tool' and n in (from delegating) then 'delegation' else kind end as kind,
    -- A hand-off shares the whole history, so it has no message.
    case when kind = 'tool' then coalesce(arguments, input) end as input,
    case when kind = 'tool' then output end as output,
    case when kind = 'handoff' then json_object('to_agent', handoff_to) end as detail
from tools
left join named using (n)
-- Two instrumentations can wrap one tool call too.
where not is_repeat;
