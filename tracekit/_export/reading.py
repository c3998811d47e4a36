"""Reads an export: in place, for `--db FOLDER`, or into a store, for an ingest."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from tracekit._derive.digest import digest
from tracekit._export import EXPORT_MANIFEST
from tracekit._export.layout import PLACES, TRUTH, Manifest, damaged, per_run_tables
from tracekit._sql import Connection, columns_of, identifier, literal, queries, scalar
from tracekit._store import cache
from tracekit.errors import TracekitError
from tracekit.formats import MAX_RECORD_BYTES

# These two are the file format, so they do not follow schemas/store.sql.
_LINE_COLUMNS = {
    **dict.fromkeys(("event_id", "parent_event_id", "event_type"), "varchar"),
    "timestamp": "timestamptz",
    "payload": "json",
    "metadata": "json",
}
_PLACE_COLUMNS = {
    **dict.fromkeys(("run_id", "event_id", "source"), "varchar"),
    "seq": "double",
    "given_metadata": "json",
    "extra": "json",
    "line": "bigint",
}


def open_export(connection: Connection, folder: Path, memory_limit: str | None) -> None:
    """Gives an empty database the store's views, over the folder's files."""
    manifest = read_manifest(folder)
    with blaming(folder):
        attach_truth(connection, folder, manifest)
        if manifest.file_format == "parquet" and manifest.derived_from == digest():
            for name, table in per_run_tables().items():
                attach_parquet(connection, table, folder, manifest, name)
            cache.create_views(connection)
            return
        # Deriving needs a table's row ids, and would otherwise read the files for every query.
        connection.execute(
            "create table _kept as from _log; drop view _log; alter table _kept rename to _log"
        )
        cache.rebuild(connection, memory_limit)


def attach_parquet(
    connection: Connection, table: str, folder: Path, manifest: Manifest, name: str, added: str = ""
) -> None:
    """Makes `table` a view over the parts in one of the export's folders."""
    paths = [_pattern(folder / file) for file in manifest.parts(name)]
    columns = map(identifier, manifest.json_columns.get(name, []))
    casts = ", ".join(f"{column}::json as {column}" for column in columns)
    connection.execute(f"""
        drop table if exists {table};
        create view {table} as select * {casts and f"replace ({casts})"} {added}
        from read_parquet([{", ".join(paths)}], hive_partitioning = false)
    """)


def attach_truth(connection: Connection, folder: Path, manifest: Manifest) -> None:
    connection.execute(queries.schema("store.sql"))
    is_first_version = manifest.format_version == 1
    for name, table in TRUTH.items():
        if is_first_version and table == "_skipped":
            continue
        if manifest.file_format == "parquet":
            added = ", null::varchar as run_id" * (is_first_version and table == "_rejects")
            attach_parquet(connection, table, folder, manifest, name, added)
            continue
        if name != "events":
            columns = columns_of(connection.table(table))
            query = _read_lines(connection, folder, manifest, name, columns)
        else:
            lines = _read_lines(connection, folder, manifest, name, _LINE_COLUMNS)
            places = _read_lines(connection, folder, manifest, PLACES, _PLACE_COLUMNS)
            query = f"with _lines as ({lines}), _places as ({places})\n"
            query += queries.text("export/log_from_lines")
        connection.execute(f"drop table {table}; create view {table} as {query}")


def _read_lines(
    connection: Connection, folder: Path, manifest: Manifest, name: str, columns: dict[str, str]
) -> str:
    query = f"""
        from read_json({_pattern(folder / f"{name}.jsonl")}, format = 'newline_delimited',
            columns = {columns}, maximum_object_size = {2 * MAX_RECORD_BYTES},
            hive_partitioning = false)
    """
    found, written = scalar(connection, f"select count(*) {query}"), manifest.rows.get(name)
    if found != written:
        raise damaged(folder, f"{name}.jsonl has {found} lines, and {written} were written")
    return query


def read_manifest(folder: Path) -> Manifest:
    try:
        manifest = Manifest.parse((folder / EXPORT_MANIFEST).read_bytes(), str(folder))
    except FileNotFoundError:
        raise TracekitError(
            f"{folder} is a folder, but not a finished export. To analyse the traces in it, run "
            f"`tracekit ingest {folder}`."
        ) from None
    except OSError as problem:
        raise TracekitError(f"Cannot read {problem.filename}: {problem.strerror}.") from None
    if not manifest.finished:
        raise TracekitError(
            f"The export in {folder} is not finished. If it was interrupted, run it again."
        )
    for file in manifest.files:
        if not (folder / file).is_file():
            raise damaged(folder, f"{file} is missing")
    # JSON Lines are counted instead, since their line ends may be converted on the way.
    if manifest.file_format == "parquet":
        for name, size in manifest.sizes.items():
            if size != sum((folder / file).stat().st_size for file in manifest.parts(name)):
                raise damaged(folder, f"a file in {name}/ is not of the size that was written")
    return manifest


@contextmanager
def blaming(folder: Path) -> Iterator[None]:
    try:
        yield
    except duckdb.OutOfMemoryException:
        raise TracekitError(
            f"There is too little memory to read {folder} in place. Ingest it into a store."
        ) from None
    except (duckdb.Error, OSError) as problem:
        raise damaged(folder, problem) from None


def _pattern(path: Path) -> str:
    """DuckDB takes every path for a glob."""
    return literal(glob.escape(str(path)))
