"""Any other question, in the user's own SQL."""

from tracekit._analysis.answer import Answer
from tracekit._analysis.cautions import cautions_for
from tracekit._analysis.selection import sql_errors
from tracekit._sql import Connection, Relation, columns_of
from tracekit._store.cache import prefer_users_objects


def run_sql(connection: Connection, query: str, parameters: object = None) -> Answer[None]:
    # The user's statements may change what the connection sees, so the cautions come first.
    cautions = cautions_for(connection)
    with sql_errors("SQL"):
        prefer_users_objects(connection)
        rows: Relation | None = connection.sql(query, params=parameters)
        if rows is None:
            rows = connection.sql("select null as done where false")
        # Selecting again gives a column that is named twice a second name.
        elif len(set(rows.columns)) < len(rows.columns):
            rows = rows.select("*")
    return Answer(rows, columns_of(rows), cautions, is_users_sql=True)
