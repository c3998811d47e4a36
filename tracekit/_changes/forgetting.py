"""Which runs `forget` is asked to erase."""

from collections.abc import Sequence
from datetime import date, datetime

from tracekit._analysis.cautions import underived_runs_stay
from tracekit._analysis.run_ids import find_run
from tracekit._analysis.selection import Selection, select
from tracekit._database import Database
from tracekit._ingest.forgetting import store_spooled
from tracekit._sql import scalar
from tracekit.errors import TracekitError


def runs_to_forget(
    database: Database, runs: Sequence[str] | None, where: str | None, before: str | date | None
) -> tuple[list[str], list[str]]:
    """The ids of the runs that meet all that is given, and cautions."""
    # An unset shell variable must not widen what is erased.
    if where is not None and not where.strip():
        raise TracekitError("--where is empty. To forget every run, write --where true.")
    if runs is None and where is None and before is None:
        raise TracekitError("Name what to forget: runs, --where or --before.")
    instant = None if before is None else _instant(before)
    store_spooled(database)
    with database.read() as connection:
        underived = scalar(connection, "select list(run_id) from _cached_underived_runs") or []
        named = [name if name in underived else find_run(connection, name) for name in runs or ()]
        chosen = select(connection, Selection(where)).sql(
            """select run_id from _selected
            where (not $by_name or run_id in (select unnest($named::varchar[])))
                and ($instant is null or started_at < $instant::timestamptz)""",
            by_name=runs is not None,
            named=named,
            instant=instant,
        )
        # A run that could not be derived has nothing for a condition to test.
        untested = {each for each in underived if runs is None or each in named}
        found = {run_id for (run_id,) in chosen.fetchall()}
    if where is None and before is None:
        return sorted(found | untested), []
    return sorted(found), list(underived_runs_stay(len(untested)))


def _instant(before: str | date) -> str:
    try:
        return datetime.fromisoformat(str(before).strip()).isoformat()
    except ValueError:
        raise TracekitError(
            f"--before {before!r} is not an ISO 8601 date or time. Write it as 2026-07-06 or "
            "2026-07-06T09:00:00+02:00; without an offset it is UTC."
        ) from None
