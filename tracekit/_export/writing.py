"""Writes a store out as Parquet or as JSON Lines."""

import os
from pathlib import Path

import duckdb

from tracekit._export.folder import LocalFolder, cannot_write, drafting
from tracekit._export.layout import PLACES, TRUTH, Manifest, Part, parquet_folders, part_name
from tracekit._sql import Connection, columns_of, identifier, literal, queries, scalar
from tracekit._store.file import StoreFile
from tracekit.errors import TracekitError, require_utf8

_JSON = "format json"
# One column, with nothing quoted: each value becomes a line as it is.
_PLAIN_LINES = "format csv, header false, quote '', escape ''"


def local_folder(path: str | os.PathLike[str]) -> LocalFolder:
    if "://" in os.fspath(path) or not os.fspath(path):
        raise TracekitError(f"{os.fspath(path)!r} is not a folder on this machine. Name one.")
    folder = LocalFolder(Path(path).expanduser().resolve())
    require_utf8(str(folder))
    return folder


def export(database: StoreFile, folder: LocalFolder, file_format: str) -> Manifest:
    if file_format == "parquet":
        files = {name: part_name(name, 0) for name in parquet_folders()}
    else:
        files = {name: f"{name}.jsonl" for name in (*TRUTH, PLACES)}
    write = write_parquet if file_format == "parquet" else _write_lines
    with drafting(folder, [file.partition("/")[0] for file in files.values()]) as draft:
        with database.read() as connection:
            try:
                parts = [write(connection, name, folder.path / draft.name / name) for name in files]
            except duckdb.IOException as problem:
                raise cannot_write(folder, problem) from None
        manifest = Manifest.of(file_format, files.values(), parts)
        draft.publish(manifest, {file: name for name, file in files.items()})
    return manifest


def write_parquet(connection: Connection, name: str, path: Path) -> Part:
    """One of `parquet_folders`, or what this database holds of it, as one file."""
    table = parquet_folders()[name]
    types = columns_of(connection.table(table))
    json_columns = tuple(column for column, kind in types.items() if kind == "JSON")
    columns = ", ".join(
        f"{identifier(column)}{'::varchar' * (column in json_columns)} as {identifier(column)}"
        for column in types
    )
    query = f"select {columns} from {table}"
    rows = _copy(connection, query, path, "format parquet, compression zstd")
    return Part(name, rows, path.stat().st_size, json_columns)


def _write_lines(connection: Connection, name: str, path: Path) -> Part:
    lines = queries.text("export/event_lines")
    query, options = {
        "events": (f"select text from ({lines})", _PLAIN_LINES),
        PLACES: (f"select * exclude (text) from ({lines})", _JSON),
    }.get(name) or (f"from {TRUTH[name]}", _JSON)
    return Part(name, _copy(connection, query, path, options), path.stat().st_size)


def _copy(connection: Connection, query: str, path: Path, options: str) -> int:
    return int(scalar(connection, f"copy ({query}) to {literal(str(path))} ({options})"))
