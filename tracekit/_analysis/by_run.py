"""One query for many runs, with its rows grouped by run."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from tracekit._sql import Connection, dicts

Row = dict[str, Any]

OF_RUNS = "where run_id in (select unnest($runs::varchar[]))"


def rows_by_run(connection: Connection, query: str, run_ids: Sequence[str]) -> dict[str, list[Row]]:
    grouped = defaultdict(list)
    for row in dicts(connection.execute(query, {"runs": list(run_ids)})):
        grouped[row["run_id"]].append(row)
    return grouped
