-- Pass rates, mean use and failure classes of each group in `_selected`.
with classes as (
    select group_key, to_json(histogram(failure_class)) as failure_classes
    from _selected
    where failure_class is not null
    group by group_key
)

select figures.*, coalesce(failure_classes, '{}'::json) as failure_classes
from _selected_figures as figures
left join classes using (group_key);
