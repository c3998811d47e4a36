-- The batch's events with their numbers. A payload is found in `_batch`, by `batch_row`.
-- Grain: one row per event. Key: n.
-- Kept: never
create or replace view _events as
select n, place, run_row, run_id, event_id, parent_event_id, event_type, timestamp, source, batch_row
from _batch
join _order using (batch_row);
