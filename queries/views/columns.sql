-- Every column of the public views, with its comment and its view's.
select
    view_name as view, views.comment as holds, column_name as name, lower(data_type) as type,
    columns.comment as meaning
from duckdb_views() as views
join duckdb_columns() as columns on columns.table_oid = views.view_oid
where not views.internal and not starts_with(view_name, '_')
order by view_name, column_index;
