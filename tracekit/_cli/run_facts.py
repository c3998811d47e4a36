"""The run that a command is about."""

from tracekit._analysis.selection import find_run
from tracekit._rendering.formats import Row
from tracekit._sql import Connection, dicts


def run_facts(connection: Connection, run: str) -> Row:
    query = "select * exclude (prompt, final_output) from runs where run_id = ?"
    return dicts(connection.sql(query, params=[find_run(connection, run)]))[0]
