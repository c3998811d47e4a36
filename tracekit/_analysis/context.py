"""How a run's prompts grew, and where they were compacted."""

from collections.abc import Sequence

from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.run_ids import facts, find_run, rows_by_run
from tracekit._sql import Connection, Row, queries

_QUERY = "ledger/context_growth"


def context_growth(connection: Connection, run: str) -> Answer[Row]:
    """A row for each model call with a known input, and each compaction. Details: the run."""
    run_id = find_run(connection, run)
    rows = connection.sql(queries.text(_QUERY), params={"runs": [run_id]})
    return answer(connection, rows, details=facts(connection, [run_id])[run_id])


def growth_by_run(connection: Connection, run_ids: Sequence[str]) -> dict[str, list[Row]]:
    return rows_by_run(connection, queries.text(_QUERY), run_ids)
