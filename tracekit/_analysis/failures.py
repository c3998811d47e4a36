"""Why the selected runs failed, and which findings go with failure."""

from operator import itemgetter

from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.ordering import grouped
from tracekit._analysis.selection import Runs, Selection, select
from tracekit._analysis.statistics.exact import exact_p_value, holm
from tracekit._sql import Connection, Relation, Row, columns_of, dicts, queries, relation_of

# What one test is about.
finding_of = itemgetter("contrast", "kind", "subject")


def failure_groups(connection: Connection, selection: Selection, impact: bool) -> Answer[None]:
    runs = select(connection, selection)
    if impact:
        return answer(runs, _finding_impact(runs))
    return answer(runs, runs.sql(queries.text("failures/failure_groups")), ids=["example_run"])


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
