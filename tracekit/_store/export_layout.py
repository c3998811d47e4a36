"""The folder that `export` and the Spark job write: how to read it in place, and how to load it.

tracekit-export.json     the format version, and a digest of the SQL that derived the views
events/*.parquet         the log; or events.jsonl, and likewise for the next two
_notes/, rejects/        the store's other two tables
runs/, agents/, ...      one folder a view
"""

import glob
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from tracekit._readers.discovery import EXPORT_MANIFEST
from tracekit._store import derive, queries
from tracekit._store import format as store_format
from tracekit._store.sql import Connection, literal, scalar
from tracekit.errors import TracekitError

if TYPE_CHECKING:
    from tracekit._store.log import LogWriter


FOLDER_OF_TABLE = {"_log": "events", "_notes": "_notes", "_rejects": "rejects"}
_EVENTS_A_BATCH = 200_000


def manifest_text(file_format: str) -> str:
    manifest = {
        "format_version": store_format.FORMAT_VERSION,
        "file_format": file_format,
        "derived_from": queries.digest(),
    }
    return json.dumps(manifest, indent=2) + "\n"


def parquet_files(folder: Path) -> str:
    """A table function over a folder's parts. Its name may hold characters that globs use."""
    pattern = literal(glob.escape(str(folder)) + "/*.parquet")
    return f"read_parquet({pattern}, hive_partitioning = false)"


def open_export(connection: Connection, folder: Path) -> None:
    """Gives an empty database the store's views, over the folder's files."""
    manifest = _read_manifest(folder)
    if manifest["file_format"] != "parquet" or manifest["derived_from"] != queries.digest():
        raise TracekitError(
            f"{folder} holds no views that this version of tracekit derived. "
            f"Load it into a store first: tracekit ingest {folder}"
        )
    folders = FOLDER_OF_TABLE | {model.table: model.name for model in queries.stored_models()}
    try:
        for table, name in folders.items():
            connection.execute(f"create view {table} as from {parquet_files(folder / name)}")
    except duckdb.Error as problem:
        raise _damaged(folder, problem) from None
    derive.create_views(connection)


def load_export(
    connection: Connection,
    writer: "LogWriter",
    folder: Path,
    label: dict[str, Any],
    commit: Callable[[], None],
) -> None:
    """Appends the folder's log, notes and rejects. The views are derived again, not copied."""
    file_format = _read_manifest(folder)["file_format"]
    try:
        log, notes, rejects = (
            _exported(connection, folder, table, file_format) for table in FOLDER_OF_TABLE
        )
        writer.append_notes_from(f"select note_id as place, * exclude (note_id) from {notes}")
        writer.append_rejects_from(f"select source, line, reason, raw from {rejects}")
        # A second connection streams the rows, since the first is busy storing them.
        with connection.cursor() as reading:
            for rows in reading.sql(f"from {log}").to_arrow_reader(_EVENTS_A_BATCH):
                connection.register("_rows", rows)
                connection.execute("""
                    create or replace temp table _parsed as
                    select
                        * replace (payload::json as payload, metadata::json as metadata,
                            extra::json as extra),
                        null::varchar as problem,
                        null::varchar as raw
                    from _rows
                """)
                connection.unregister("_rows")
                writer.append_parsed(label)
                commit()
    except (duckdb.InvalidInputException, duckdb.BinderException, OSError) as problem:
        raise _damaged(folder, problem) from None


def _exported(connection: Connection, folder: Path, table: str, file_format: str) -> str:
    name = FOLDER_OF_TABLE[table]
    path = folder / (name if file_format == "parquet" else f"{name}.jsonl")
    path.stat()
    if file_format == "parquet":
        return parquet_files(path)
    columns = scalar(
        connection,
        f"select string_agg(format('{{}}: ''{{}}''', column_name, column_type)) "
        f"from (describe {table})",
    )
    return (
        f"read_json({literal(glob.escape(str(path)))}, format = 'newline_delimited', "
        f"columns = {{{columns}}}, maximum_object_size = {2**27}, hive_partitioning = false)"
    )


def _read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / EXPORT_MANIFEST).read_bytes())
        store_format.check_version(manifest["format_version"], str(folder))
        return {key: manifest[key] for key in ("file_format", "derived_from")}
    except FileNotFoundError:
        raise TracekitError(
            f"{folder} is a folder, but not a finished export. To analyse the traces in it, run "
            f"`tracekit ingest {folder}`."
        ) from None
    except (OSError, ValueError, KeyError, TypeError) as problem:
        raise _damaged(folder, problem) from None


def _damaged(folder: Path, problem: Exception) -> TracekitError:
    return TracekitError(f"The export in {folder} is damaged: {str(problem).splitlines()[0]}")
