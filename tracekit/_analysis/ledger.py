"""Where the tokens went, and whether the limits held."""

from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.run_ids import facts, find_run
from tracekit._analysis.selection import Selection, select
from tracekit._sql import Connection, Row, literal, queries
from tracekit.errors import TracekitError

_ENTRIES = "from budget_ledger semi join _selected using (run_id) order by run_id, seq"


def audit_rows(connection: Connection, selection: Selection) -> Answer[None]:
    runs = select(connection, selection)
    broken = "from violations semi join _selected using (run_id)"
    return answer(
        runs, runs.sql(f"{broken} order by run_id, rule, detail, event_id"), ids=["run_id"]
    )


def ledger_rows(
    connection: Connection, selection: Selection, run: str | None, pool: int | None, entries: bool
) -> Answer[tuple[Row, list[Row]] | None]:
    """For one run's agents, the details are the run's row and its entries."""
    run_id = None if run is None else find_run(connection, run)
    if run_id is not None and selection.described:
        raise TracekitError(
            "Give a run or --where, not both. The same goes for --since and --until."
        )
    runs = select(connection, selection)
    if run_id is not None:
        runs = runs.narrowed(f"run_id = {literal(run_id)}")
    if pool is not None:
        if pool < 0:
            raise TracekitError("--pool must be 0 or more.")
        return answer(runs, runs.sql(queries.text("ledger/pool_replay"), pool=pool), ids=["run_id"])
    if entries:
        return answer(runs, runs.sql(_ENTRIES), ids=["run_id"])
    if run_id is None:
        return answer(runs, runs.sql(queries.text("ledger/spend_by_agent")))
    agents = runs.sql(queries.text("ledger/run_spend"), run=run_id)
    return answer(runs, agents, details=(facts(connection, [run_id])[run_id], runs.rows(_ENTRIES)))
