"""The store's format version, and the steps from older ones."""

from tracekit._derive.digest import digest, first_stale
from tracekit._sql import Connection, queries, scalar
from tracekit._store import cache
from tracekit.errors import TracekitError

FORMAT_VERSION = 2


def check_version(version: int, name: str) -> None:
    if version > FORMAT_VERSION:
        raise TracekitError(
            f"{name} has format version {version}, and this tracekit reads up to "
            f"{FORMAT_VERSION}. Upgrade tracekit to open it; it was not changed."
        )


def take_up(connection: Connection, name: str) -> bool:
    """Readies the connection, if the store is up to date, and returns whether it is."""
    meta = _read_meta(connection, name)
    current = meta.get("format_version") == str(FORMAT_VERSION) and (
        meta.get("derived_from") == digest()
    )
    if current:
        cache.lend_views(connection, meta["derived_objects"])
    return current


def bring_up_to_date(connection: Connection, name: str, memory_limit: str | None) -> None:
    """Creates, migrates or derives again, as needed, in the caller's transaction."""
    if lay_out(connection, name):
        cache.rebuild(connection, memory_limit, since=None)
        return
    meta = _read_meta(connection, name)
    for version in range(int(meta["format_version"]), FORMAT_VERSION):
        connection.execute(queries.schema(f"migrations/{version}-to-{version + 1}.sql"))
    connection.execute("delete from _meta where key = 'format_version'")
    connection.execute("insert into _meta values ('format_version', ?)", [str(FORMAT_VERSION)])
    cache.rebuild(connection, memory_limit, first_stale(meta.get("derived_from", "")))


def lay_out(connection: Connection, name: str) -> bool:
    """Gives an empty database the store's tables, and returns whether it was empty.

    Until `cache.rebuild` has added the views, the store counts as one to derive again.
    """
    if _read_meta(connection, name):
        return False
    connection.execute(queries.schema("store.sql"))
    connection.execute("insert into _meta values ('format_version', ?)", [str(FORMAT_VERSION)])
    cache.create_tables(connection)
    return True


def _read_meta(connection: Connection, name: str) -> dict[str, str]:
    """Empty for a database with nothing in it yet."""
    tables = scalar(
        connection,
        "select list(table_name) from duckdb_tables() where database_name = current_database()",
    )
    if not tables:
        return {}
    if not {"_meta", "_log"} <= set(tables):
        raise TracekitError(
            f"{name} is a DuckDB database, but not a tracekit store. Name another file with --db."
        )
    meta = dict(connection.execute("select key, value from _meta").fetchall())
    check_version(int(meta["format_version"]), name)
    return meta
