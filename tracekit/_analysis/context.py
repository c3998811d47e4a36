"""How a run's prompts grew, and where they were compacted."""

from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.run_ids import facts, find_run
from tracekit._sql import Connection, Row, queries


def context_growth(connection: Connection, run: str) -> Answer[Row]:
    """A row for each model call with a known input, and each compaction. Details: the run."""
    run_id = find_run(connection, run)
    rows = connection.sql(queries.text("ledger/context_growth"), params={"run": run_id})
    return answer(connection, rows, details=facts(connection, [run_id])[run_id])
