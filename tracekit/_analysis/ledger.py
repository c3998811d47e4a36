"""Where the tokens went, and whether the limits held."""

from tracekit._analysis.selection import find_run, select
from tracekit._sql import Connection, Relation, literal, queries
from tracekit.errors import TracekitError


def audit_rows(connection: Connection, where: str | None = None) -> Relation:
    select(connection, where)
    return connection.sql(
        "from violations semi join _selected using (run_id) order by run_id, rule, detail, event_id"
    )


def ledger_rows(
    connection: Connection,
    run: str | None = None,
    where: str | None = None,
    pool: int | None = None,
    entries: bool = False,
) -> Relation:
    run_id = None if run is None else find_run(connection, run)
    if run_id is not None and where:
        raise TracekitError("Give a run or --where, not both.")
    select(connection, where if run_id is None else f"run_id = {literal(run_id)}")
    if pool is not None:
        if pool < 0:
            raise TracekitError("--pool must be 0 or more.")
        return connection.sql(queries.text("ledger/pool_replay"), params={"pool": pool})
    if entries:
        return connection.sql(
            "from budget_ledger semi join _selected using (run_id) order by run_id, seq"
        )
    if run_id is not None:
        return connection.sql(queries.text("ledger/run_spend"), params={"run": run_id})
    return connection.sql(queries.text("ledger/spend_by_agent"))
