"""Any other question, in the user's own SQL, and the reference for writing it."""

from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.cautions import cautions_for, rows_past_limit
from tracekit._analysis.selection import sql_errors
from tracekit._analysis.untrusted import Confinement
from tracekit._sql import Connection, Relation, columns_of, dicts, queries
from tracekit._store.cache import prefer_users_objects
from tracekit.errors import TracekitError


def run_sql(
    connection: Connection,
    query: str,
    parameters: object = None,
    limit: int | None = None,
    confinement: Confinement | None = None,
) -> Answer[None]:
    if limit is not None and not (isinstance(limit, int) and 0 < limit < 2**62):
        raise TracekitError(f"The limit is a number of rows, 1 or more, not {limit!r}.")
    # The user's statements may change what the connection sees, so the cautions come first.
    cautions = cautions_for(connection)
    with sql_errors("SQL"):
        if confinement:
            then = f"from _given limit {limit + 1 if limit else 'all'}"
            query = f"from {confinement.table_of(connection, query, then)}"
        prefer_users_objects(connection)
        rows: Relation | None = connection.sql(query, params=parameters)
        if rows is None:
            rows = connection.sql("select null as done where false")
        # Selecting again gives a column that is named twice a second name.
        elif len(set(rows.columns)) < len(rows.columns):
            rows = rows.select("*")
        if limit:
            cautions += rows_past_limit(len(rows.limit(limit + 1)), limit)
            rows = rows.limit(limit)
    return Answer(rows, columns_of(rows), cautions, is_users_sql=True)


def view_reference(connection: Connection, names: list[str]) -> Answer[None]:
    """The columns of these views or, with no name, what each view holds."""
    from tracekit._derive.detectors import public_views

    known, wanted = public_views(), [name.lower() for name in names]
    if unknown := [name for name in wanted if name not in known]:
        raise TracekitError(f"There is no view {unknown[0]!r}. There are {', '.join(known)}.")
    described = dicts(connection.sql(queries.text("views/columns")))
    rows = [row for row in described if row["view"] in (wanted or known)]
    if wanted:
        return answer(connection, rows, dict.fromkeys(rows[0], "varchar"))
    once = {row["view"]: row for row in rows}
    return answer(connection, once.values(), dict.fromkeys(("view", "holds"), "varchar"))
