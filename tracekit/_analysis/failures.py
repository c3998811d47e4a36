"""Why the selected runs failed, and which findings go with failure."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import itemgetter

from tracekit._analysis import cautions
from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.ordering import grouped, key_order
from tracekit._analysis.run_ids import ShortIds, short_ids
from tracekit._analysis.selection import Runs, Selection, select
from tracekit._analysis.statistics.exact import exact_p_value, holm
from tracekit._sql import (
    Connection,
    Relation,
    Row,
    columns_of,
    dicts,
    identifier,
    queries,
    relation_of,
    scalar,
)
from tracekit.errors import TracekitError

# What one test is about.
finding_of = itemgetter("contrast", "kind", "subject")
# A query, and the order of its groups of one size.
_CAUSES = ("failures/failure_groups", "found.failure_class, found.cause, found.topic")
_ENDINGS = ("failures/ending_groups", "found.ending")


@dataclass(frozen=True)
class Breakdown:
    # The columns that hold the values of --by.
    by: list[str]
    # The endings that say more than the causes, with those columns too.
    endings: list[Row]
    # Of the runs that `ask --why` has read.
    short_ids: ShortIds = field(default_factory=ShortIds)


def failure_groups(
    connection: Connection,
    selection: Selection,
    impact: bool,
    by: Sequence[str] = (),
    endings: bool = False,
) -> Answer[Breakdown]:
    if impact and (by or endings):
        raise TracekitError("--impact takes neither --by nor --endings. Choose runs with --where.")
    runs = select(connection, selection, by)
    if impact:
        return answer(runs, _finding_impact(runs), details=Breakdown([], []))
    query, order = _ENDINGS if endings else _CAUSES
    keys = runs.key_columns(runs.sql(queries.text(query)).columns) if by else []
    read = scalar(connection, "select list(run_id) from answers where name = 'why'") or ()
    common = [] if endings else common_endings(runs, keys)
    details = Breakdown(keys, common, short_ids(connection, read))
    groups, checks = _keyed(runs, keys, query, order), [cautions.without_grades, cautions.about_why]
    return answer(runs, groups, checks=checks, details=details, ids=["example_run"])


def common_endings(runs: Runs, keys: Sequence[str] = ()) -> list[Row]:
    """Those that say more than the causes."""
    return [row for row in dicts(_keyed(runs, keys, *_ENDINGS)) if row["says_more"]]


def _keyed(runs: Runs, keys: Sequence[str], query: str, order: str) -> Relation:
    """The query's rows, with each group's values first."""
    named = zip(map(identifier, runs.by), map(identifier, keys), strict=True)
    values = "".join(f"group_key.{name} as {key}, " for name, key in named)
    return runs.sql(f"""select {values}* exclude (group_key) from ({queries.text(query)}) as found
        order by {key_order(runs.by)}, found.runs desc, {order}""")


def _finding_impact(runs: Runs) -> Relation:
    """Each row carries the p-value of its finding over all tasks, since one task has few trials."""
    contrasts = runs.sql(f"""
        with runs as (from _selected),
            finding_impact as ({queries.model("across_runs/finding_impact").select})
        from ({queries.text("failures/finding_contrasts")})""")
    rows = dicts(contrasts)
    raw = {
        finding: exact_p_value(map(_counts, strata))
        for finding, members in grouped(rows, finding_of).items()
        if (strata := comparable(members)) and not follows_from_verdict(members[0])
    }
    corrected = dict(zip(raw, holm(list(raw.values())), strict=True))
    for row in rows:
        row["p_value"] = corrected.get(finding_of(row))
        row["uncorrected_p_value"] = raw.get(finding_of(row))
    added = dict.fromkeys(("p_value", "uncorrected_p_value"), "double")
    return relation_of(runs.connection, columns_of(contrasts) | added, rows)


def comparable(rows: list[Row]) -> list[Row]:
    """Those with runs on both sides."""
    return [row for row in rows if row["runs_with"] and row["runs_without"]]


def follows_from_verdict(row: Row) -> bool:
    """Only failed runs can have such a finding, so a test would prove nothing."""
    return bool(row["basis"] == "grader" or row["kind"] == "critic_approved_failure")


def _counts(row: Row) -> tuple[int, int, int, int]:
    return (
        row["runs_with"] - row["failed_with"],
        row["failed_with"],
        row["runs_without"] - row["failed_without"],
        row["failed_without"],
    )
