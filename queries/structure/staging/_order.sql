-- The events of the runs being derived (`_batch`), numbered in each run's order. Later models join
-- on `n`, which means nothing outside the batch. A span leaves room after its number for the steps
-- that are read from its messages; `place` leaves none. `run_row` stands for the run.
-- Grain: one row per event. Key: n.
create or replace view _order as
with runs as (
    select run_id, min(batch_row) as run_row, bool_or(starts_reading) as is_reading
    from _batch
    group by run_id
),

sources as (
    select source, row_number() over (order by source) as source_rank from _batch group by source
),

placed as (
    select
        batch_row, run_row, seq, source_rank, line,
        -- A reader has put its events in order, and may know the times of only some.
        case when is_reading is not true then timestamp end as ordering_time,
        -- Spans have no place in a file that survives being sent again.
        case when event_type in ('span', 'log') then event_id end as span_id,
        if(event_type = 'span', 1024, 1) as numbers_taken
    from _batch
    join runs using (run_id)
    join sources using (source)
)

select batch_row, run_row, (sum(numbers_taken) over so_far - numbers_taken + 1)::bigint as n, row_number() over so_far as place
from placed
window so_far as (
    order by run_row, ordering_time, seq, span_id, source_rank, line, batch_row rows unbounded preceding);
