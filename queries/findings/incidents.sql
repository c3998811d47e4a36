-- The rows of all models in incidents/.
-- Grain: one row per incident. Key: none.
-- Joins: findings/incidents
create or replace view incidents as
select null::varchar as run_id, null::varchar as event_id, null::varchar as kind,
    null::varchar as subject, null::bigint as tokens, null::double as cost_usd,
    null::double as seconds
where false;

comment on view incidents is 'What went wrong or was wasted, in any run, graded or not. One row per incident.';
comment on column incidents.run_id is 'Run in which it happened.';
comment on column incidents.event_id is 'The call or span at which it happened, or the last call before it.';
comment on column incidents.kind is 'tool_error, declined, interrupted, provider_error, step_error, run_error, loop, cut_off, compaction or cache_miss.';
comment on column incidents.subject is 'What like incidents share. For an error, the tool or model and its message, with ids, paths and numbers masked.';
comment on column incidents.tokens is 'Tokens that it wasted; for a compaction, what the prompt shrank by.';
comment on column incidents.cost_usd is 'US dollars that it wasted. For a tool call, that is its share of the model call that asked for it, less any cache miss there.';
comment on column incidents.seconds is 'How long the failed or repeated calls took.';
