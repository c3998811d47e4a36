-- How many of each selected group's runs failed in each way.
select group_key, to_json(histogram(failure_class)) as failure_classes
from _selected
where failure_class is not null
group by group_key;
