"""Questions about many runs."""

from collections.abc import Sequence

from tracekit._reports.selection import find_run, select, sql_errors
from tracekit._store import queries
from tracekit._store.sql import Connection, Relation, literal
from tracekit.errors import TracekitError


def report(
    connection: Connection, by: Sequence[str], where: str | None = None, pass_k: int | None = None
) -> Relation:
    select(connection, where, by)
    rows, parameters = f"({queries.text('reports/report')})", None
    if pass_k is not None:
        if pass_k < 1:
            raise TracekitError("--pass-k must be 1 or more.")
        rows += f" join ({queries.text('reports/pass_k')}) using (group_key)"
        parameters = {"k": pass_k}
    groups = "unnest(group_key), " if by else ""
    return connection.sql(
        f"select {groups}* exclude (group_key) from {rows} order by group_key", params=parameters
    )


def runs(connection: Connection, where: str | None = None) -> Relation:
    select(connection, where)
    return connection.sql("""
        select * exclude (group_key, prompt, final_output) from _selected
        order by architecture, task, trial, started_at, run_id
    """)


def failures(connection: Connection, where: str | None = None) -> Relation:
    select(connection, where)
    return connection.sql(queries.text("reports/failure_groups"))


def finding_impact(connection: Connection, where: str | None = None) -> Relation:
    select(connection, where)
    view = queries.model("across_runs/finding_impact").select
    return connection.sql(f"with runs as (from _selected) from ({view})")


def audit(connection: Connection, where: str | None = None) -> Relation:
    select(connection, where)
    return connection.sql(
        "from violations semi join _selected using (run_id) order by run_id, rule, detail, event_id"
    )


def ledger(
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
        return connection.sql(queries.text("reports/pool_replay"), params={"pool": pool})
    if entries:
        return connection.sql(
            "from budget_ledger semi join _selected using (run_id) order by run_id, seq"
        )
    if run_id is not None:
        return connection.sql(queries.text("reports/run_spend"), params={"run": run_id})
    return connection.sql(queries.text("reports/spend_by_agent"))


def sql(connection: Connection, query: str, parameters: object = None) -> Relation:
    """Evaluate the result inside `sql_errors` too: some mistakes show only then."""
    with sql_errors("SQL"):
        relation: Relation | None = connection.sql(query, params=parameters)
    return connection.sql("select null as done where false") if relation is None else relation
