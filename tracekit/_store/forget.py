"""Erases runs. DuckDB keeps deleted text in its file, so all the rest moves to a new one."""

from collections.abc import Collection

import duckdb

from tracekit._derive.models import stored_models
from tracekit._sql import Connection, as_rows, identifier, queries, rows_query
from tracekit._store.file import StoreFile, transaction
from tracekit.errors import TracekitError


def forget(database: StoreFile, run_ids: Collection[str]) -> None:
    with database.write(after_ingest=True) as connection:
        connection.execute(
            f"create or replace temp table _forgotten as {rows_query({'run_id': 'varchar'})}",
            as_rows({"run_id": run_id} for run_id in run_ids),
        )
        connection.execute(queries.text("forget/rows_to_delete"))
        if database.path is None:
            with transaction(connection):
                for table, condition in _rows_to_delete().items():
                    connection.execute(f"delete from {table} where {condition}")
        else:
            with database.replacement(connection):
                _copy_the_rest(connection)


def _rows_to_delete() -> dict[str, str]:
    by_run = ["_log", *(model.table for model in stored_models())]
    return dict.fromkeys(by_run, "run_id in (from _forgotten)") | {
        "_notes": "note_id in (from _notes_to_delete)",
        "_rejects": "rowid in (select reject_row from _rejects_to_delete)",
        "_skipped": "source in (from _files_to_delete)",
        "_files": "source in (from _files_to_delete)",
    }


def _copy_the_rest(connection: Connection) -> None:
    """Users' own tables, views, macros and indexes come along as they are."""
    connection.execute("copy from database store to replacement (schema)")
    # In the order of their making, which puts a table after those that its foreign keys name.
    tables = connection.execute("""
        select schema_name, table_name, list(column_name order by column_index)
        from duckdb_columns()
        semi join duckdb_tables() using (database_name, schema_name, table_name)
        where database_name = 'replacement' and not is_generated
        group by schema_name, table_name, table_oid
        order by table_oid
    """).fetchall()
    rows_to_delete = _rows_to_delete()
    for schema, table, columns in tables:
        name = f"{identifier(schema)}.{identifier(table)}"
        condition = rows_to_delete.get(table, "false") if schema == "main" else "false"
        try:
            connection.execute(
                f"insert into replacement.{name} select {', '.join(map(identifier, columns))} "
                f"from store.{name} where ({condition}) is not true"
            )
        except duckdb.ConstraintException as problem:
            raise TracekitError(
                f"Cannot copy the table {table} to the new file: {str(problem).splitlines()[0]}\n"
                "Drop that constraint, and try again. Nothing was forgotten."
            ) from None
