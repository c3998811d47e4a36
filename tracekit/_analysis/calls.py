"""Runs' tool calls in order, and one call in a line."""

from collections.abc import Sequence

from tracekit._analysis.by_run import Row, rows_by_run
from tracekit._sql import Connection, queries


def tool_calls(connection: Connection, run_ids: Sequence[str]) -> dict[str, list[Row]]:
    return rows_by_run(connection, queries.text("explain/run_calls"), run_ids)


def call_text(tool_name: str | None, arguments: str | None, failed: bool) -> str:
    return f"{tool_name or '?'} {arguments or ''}".strip() + (" (failed)" if failed else "")
