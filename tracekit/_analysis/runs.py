"""The selected runs themselves."""

import re

from tracekit._analysis import cautions
from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.ordering import naturally
from tracekit._analysis.selection import Runs, Selection, select
from tracekit._sql import Connection, identifier
from tracekit.errors import TracekitError

# The headings of the table stand for their columns.
_SHORT_NAMES = {"cost": "cost_usd", "time": "duration_s", "date": "started_at"}


def list_runs(
    connection: Connection, selection: Selection, sort: str | None = None, limit: int | None = None
) -> Answer[str | None]:
    """`sort` is a name, with `asc` or `desc` after it if wanted. The details are that name."""
    if limit is not None and limit < 1:
        raise TracekitError("--limit must be 1 or more.")
    runs, name, first = select(connection, selection), None, ""
    if sort:
        name, *direction = re.split(r"(?i)\s+(asc|desc)$", sort.strip())
        name = name if runs.names.spellings(name) else _SHORT_NAMES.get(name.lower(), name)
        runs = runs.grouped([name])
        first = _order(runs, f"group_key.{identifier(name)}", "".join(direction)) + ", "
    query = f"""select * exclude (group_key, prompt, final_output) from _selected
        order by {first}{naturally("architecture")}, dataset, {naturally("task")},
            trial, started_at, run_id"""
    checks = [lambda runs: cautions.past_the_limit(runs, limit)] if limit else []
    rows = runs.sql(query + (f" limit {min(int(limit), 2**62)}" if limit else ""))
    return answer(runs, rows, checks=checks, details=name, ids=["run_id"])


def _order(runs: Runs, value: str, direction: str) -> str:
    """Figures and times start with the highest, and names with the first."""
    if str(runs.sql(f"select {value} from _selected").types[0]) == "VARCHAR":
        return naturally(value, direction or "asc")
    return f"{value} {direction or 'desc'} nulls last"
