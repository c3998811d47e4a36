-- The chance that all of K trials of a task pass, and that at least one does, drawn without
-- replacement from its graded trials and averaged over each group's tasks.
with tasks as (
    select group_key, (passed + failed)::bigint as graded, passed::bigint as passed from _task_sums
),

chances as (
    select
        group_key,
        case when graded >= $k then list_product(list_transform(range(least($k, graded)),
            lambda i: greatest(passed - i, 0) / (graded - i))) end as all_pass,
        case when graded >= $k then 1 - list_product(list_transform(range(least($k, graded)),
            lambda i: greatest(graded - passed - i, 0) / (graded - i))) end as any_pass
    from tasks
)

select
    group_key,
    case when count(all_pass) = count(*) then favg(all_pass) end as pass_hat_k,
    case when count(any_pass) = count(*) then favg(any_pass) end as pass_at_k
from chances
group by group_key;
