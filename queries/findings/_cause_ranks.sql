-- Which finding is a run's cause: the one of the lowest rank, which lies furthest upstream.
-- A detector names a row in its column `ranked_as`. `_found` may choose another.
-- Grain: one row per name. Key: ranked_as.
-- Kept: never
create or replace view _cause_ranks as
from (values
    (5, 'grader_error'),
    (10, 'supervision_stop'),
    (14, 'loop_until_limit'),            -- it used the limit up
    (15, 'run_cut_off'),
    (20, 'provider_error'),
    (30, 'agent_cut_off'),
    (30, 'lost_fact'),
    (30, 'empty_handoff'),
    (30, 'tool_error'),
    (33, 'minor_fact_behind_difference'),
    (35, 'sure_difference'),             -- from the reference or the spec
    (35, 'claim_of_missing_action'),
    (35, 'last_reply_cut_off'),
    (36, 'claimed_missing_action'),      -- it yields to the false claim
    (36, 'no_action'),                   -- these three yield to any limit that the run met
    (37, 'no_change'),
    (37, 'missing_output'),
    (37, 'doubtful_difference'),
    (38, 'ignored_failure'),
    (38, 'missing_answer'),
    (38, 'loop_past_limit'),
    (39, 'failed_check'),
    (40, 'phantom_action'),
    (40, 'final_loop'),
    (42, 'symptom_in_verdict'),          -- the verdict's reason names its tool
    (44, 'agent_reply_cut_off'),
    (45, 'handoff_after_wrong_call'),
    (46, 'remote_difference'),           -- in a call that only sends a message
    (48, 'failed_state_check'),
    (50, 'minor_lost_fact')              -- a flag that is off, or a value to copy
) as ranks (rank, ranked_as);
