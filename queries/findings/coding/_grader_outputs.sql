-- What a test runner reported in the output of a deciding grader that failed the run and lists no checks.
-- Grain: one row per such run. Key: run_id.
-- Needs: grades where output is not null and not passed and checks is null
-- Then: coding.steps.tests_in_output
create or replace view _grader_outputs as
select run_id, output
from grades
where decides and passed is not null
qualify row_number() over (partition by run_id order by seq desc) = 1
    and output is not null and not passed and checks is null;
