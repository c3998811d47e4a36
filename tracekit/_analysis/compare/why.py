"""Why one side beats another: the causes that make up the gap, and how the sides behave."""

from collections.abc import Sequence
from dataclasses import asdict

from tracekit._analysis.compare.sides import Comparison
from tracekit._analysis.ordering import grouped
from tracekit._analysis.statistics.differences import Measured, differences
from tracekit._sql import Row, queries

# The columns of compare/behaviours.sql, in the order shown: the words for each, and its unit.
BEHAVIOURS = {
    "llm_calls": ("model calls", "count"),
    "tool_calls": ("tool calls", "count"),
    "tool_errors": ("tool errors", "count"),
    "delegations": ("delegations", "count"),
    "lookups_before_changing": ("look-ups before the first change", "count"),
    "changing_calls": ("calls that change something", "count"),
    "reads_before_editing": ("reads before the first edit", "count"),
    "read_edited_file": ("reads the file before its first edit", "share"),
    "edits": ("edits and new files", "count"),
    "ran_tests": ("runs tests", "share"),
    "tested_last_edit": ("tests after its last edit", "share"),
}
WHY_COLUMNS = {
    **dict.fromkeys(("aspect", "name", "unit"), "varchar"),
    "tasks": "bigint",
    **dict.fromkeys(("mean_a", "mean_b", "difference"), "double"),
    **dict.fromkeys(("difference_low", "difference_high", "p_value", "p_adjusted"), "double"),
    **dict.fromkeys(("verdict", "run_a", "run_b"), "varchar"),
    "simulated": "boolean",
}
_ASPECTS = ("cause", "behaviour", "ending")


def why_rows(comparison: Comparison, pairs: int = 1) -> list[list[Row]]:
    """The first side against each of the others. `pairs` is how many could have been picked."""
    runs = comparison.runs.narrowed(f"{comparison.side_number} is not null")
    found = runs.rows(f"""
        with _sided_runs as ({comparison.sided_runs}),
            _behaviours as ({queries.text("compare/behaviours")})
        from ({queries.text("compare/differences")})""")
    by_rival = grouped(found, lambda row: row["rival"])
    return [_tested(by_rival[rival], pairs) for rival in range(2, len(comparison.sides) + 1)]


def _tested(found: Sequence[Row], pairs: int) -> list[Row]:
    for row in found:
        row["unit"] = BEHAVIOURS[row["name"]][1] if row["aspect"] == "behaviour" else "share"
    measures = [Measured(row["means"], row["counts"], row["unit"] == "share") for row in found]
    tests = zip(found, differences(measures, pairs), strict=True)
    rows = [{name: row.get(name) for name in WHY_COLUMNS} | asdict(test) for row, test in tests]
    return sorted(rows, key=_place)


def _place(row: Row) -> tuple[int, float, str]:
    is_listed = row["aspect"] == "behaviour"
    within = list(BEHAVIOURS).index(row["name"]) if is_listed else -abs(row["difference"])
    return _ASPECTS.index(row["aspect"]), within, row["name"]
