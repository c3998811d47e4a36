"""`health`: what to fix first in the selected runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from tracekit._analysis import cautions
from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.health.incidents import incident_groups, totals, with_key_columns
from tracekit._analysis.run_ids import ShortIds, short_ids
from tracekit._analysis.selection import Runs, Selection, select
from tracekit._sql import Connection, Row, queries

COLUMNS = {
    **dict.fromkeys(("kind", "subject"), "varchar"),
    **dict.fromkeys(("events", "runs"), "bigint"),
    **dict.fromkeys(("run_id", "event_id"), "varchar"),
    "share": "double",
    "tokens": "bigint",
    **dict.fromkeys(("cost_usd", "seconds"), "double"),
}
_CACHE_MISSES = """select subject, sum(events)::bigint as events, sum(tokens)::bigint as tokens,
        sum(cost_usd) as cost_usd, sum(unpriced_events)::bigint as unpriced_events
    from ({}) where kind = 'cache_miss'
    group by rollup (subject) having count(*) > 0
    order by grouping(subject) desc, cost_usd desc nulls last, tokens desc"""


@dataclass(frozen=True)
class Health:
    """The files in queries/health say what the rows hold. A `run_id` is an example to open."""

    by: list[str]
    # Each with its `key`. Without `by` there is one.
    groups: list[Row]
    total: Row
    # The answer's rows, with `key` and `unpriced_events`.
    incidents: list[Row]
    # All of them, then by what came before them, which is the `subject`. Empty if there is none.
    cache_misses: list[Row]
    # Tools, by what their results cost. An estimate.
    carried: list[Row]
    # Models, tools and other spans, by how long the runs waited for them.
    steps: list[Row]
    # The rest of the runs' time, such as waiting for a person.
    between_s: float
    short_ids: ShortIds

    @property
    def critical_s(self) -> float:
        return float(sum(row["critical_s"] for row in self.steps))


def health(connection: Connection, selection: Selection, by: Sequence[str] = ()) -> Answer[Health]:
    """A row for each group of like incidents, the one to fix first at the top."""
    runs = select(connection, selection, by)
    groups, total = totals(runs)
    incidents = incident_groups(runs, total)
    carried, times = (
        runs.rows(queries.text(f"health/{name}")) for name in ("carried_results", "step_times")
    )
    details = Health(
        runs.by,
        groups,
        total,
        incidents,
        _cache_misses(runs) if any(row["kind"] == "cache_miss" for row in incidents) else [],
        carried,
        steps=[row for row in times if row["kind"] != "between"],
        between_s=sum(row["critical_s"] for row in times if row["kind"] == "between"),
        short_ids=short_ids(connection, (row["run_id"] for row in (*incidents, *carried, *times))),
    )
    rows, columns = with_key_columns(runs, incidents, COLUMNS)
    checks: list[cautions.Check] = [cautions.counted_whole, cautions.without_transcripts]
    return answer(runs, rows, columns, checks=checks, details=details, ids=["run_id"])


def _cache_misses(runs: Runs) -> list[Row]:
    return runs.rows(_CACHE_MISSES.format(queries.text("health/incident_groups")), cost_usd=None)
