"""SQL that an agent wrote. Text in a trace may have told it what to write."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb

from tracekit._sql import Connection, copy_table, scalar

_FILE = "select path from duckdb_databases() where database_name = current_database()"


@dataclass(frozen=True)
class Confinement:
    """The query reads only the public views, within a detector's limits."""

    memory_limit: str | None = None

    def table_of(
        self, connection: Connection, query: str, then: str, private: Sequence[str] = ()
    ) -> str:
        """The name of a temporary table with its rows. The query never runs on `connection`.

        `then` is as for `confined`, and `private` names further views that it may read.
        """
        from tracekit._derive.detectors import TIME_LIMIT_S, public_views
        from tracekit._derive.resources import memory_bytes
        from tracekit._sql.confined import Query, QueryFault, confined

        limits = TIME_LIMIT_S, memory_bytes(self.memory_limit)
        name, file = f"temp._confined_{secrets.token_hex(4)}", scalar(connection, _FILE)
        tables = Path(file) if file else connection.table
        try:
            with confined(
                Query(query, [*public_views(), *private], *limits, then=then), tables
            ) as rows:
                copy_table(connection, name, rows)
        except QueryFault as fault:
            # Worded by `sql_errors`, like any other mistake in a user's SQL.
            raise duckdb.Error(f"The query {str(fault).rstrip('.!')}.") from None
        return name
