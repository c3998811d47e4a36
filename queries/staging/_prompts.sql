-- Whole payloads, with the messages sent to a model. They are large, so filter before reading.
-- Grain: one row per event that may start a model call.
-- Kept: never
create or replace view _prompts as
select run_id, event_id, payload
from _batch
where event_type in ('llm_call', 'span');
