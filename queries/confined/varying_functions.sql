-- Functions that wait, read the clock or the catalog, or give another answer each time. DuckDB also
-- marks the forms of `+`, `year` and the like that depend on the time zone, which is always UTC.
select list(function_name)
from (
    select function_name
    from duckdb_functions()
    where function_name <> 'error'
    group by function_name
    having bool_and(stability <> 'CONSISTENT') filter (function_type = 'scalar')
        or bool_or(regexp_matches(macro_definition, 'duckdb_|pragma_|current_'))
);
