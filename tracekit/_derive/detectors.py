"""Runs a user's detector. Its text may be a stranger's, so it gets copies of its tables alone."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from tracekit._derive.models import across_run_models, stored_models
from tracekit._derive.resources import memory_bytes
from tracekit._sql import Relation, queries
from tracekit._sql.confined import Query, confined

COLUMNS = ("run_id", "event_id", "subject", "evidence")
TIME_LIMIT_S = 10.0


def run_views() -> list[str]:
    """The public views whose rows belong to one run each."""
    return sorted(["events", *(each.name for each in stored_models() if each.name[0] != "_")])


def public_views() -> list[str]:
    return sorted(
        {*run_views(), *(each.name for each in across_run_models() if each.name[0] != "_")}
    )


def detect(
    text: str, views: Callable[[str], Relation], allowed: list[str], memory_limit: str | None
) -> AbstractContextManager[Relation]:
    """The detector's rows, with `COLUMNS` as text. `views` gives the rows of a public view."""
    hits = queries.text("own_detectors/hits")
    limits = TIME_LIMIT_S, memory_bytes(memory_limit)
    return confined(Query(text, allowed, *limits, COLUMNS, hits, repeatable=True), views)
