"""The gate's outcome for people: a summary for a pull request, and a message for a failed test."""

from tracekit._analysis.check.gate import Outcome
from tracekit._rendering.figures import figure, interval, plural
from tracekit._rendering.formats import Row, Rows, as_markdown, markdown_text, one_line
from tracekit._rendering.terminal.tables import Table, cells, known_columns, tally

# Hosts cap a comment's length.
_MOST_ROWS = 50


def headline(outcome: Outcome) -> str:
    checks = plural(len(outcome.rows), "check")
    return f"Failed {len(outcome.failed):,} of {checks}" if outcome.failed else f"Passed {checks}"


def failure_message(outcome: Outcome) -> str:
    lines = [f"{row['check']} for {row['group']}: {row['detail']}" for row in outcome.failed]
    return "\n  ".join([f"{headline(outcome)}:", *map(one_line, lines)])


def markdown_summary(outcome: Outcome) -> str:
    checks = [
        {"result": "✅ ok" if row["passed"] else "❌ FAILED"}
        | cells(row, "check", "group", "detail")
        for row in sorted(outcome.rows, key=lambda row: row["passed"])
    ]
    figures = [{"group": name} | _figure_cells(row) for name, row in outcome.groups.items()]
    remarks = list(outcome.cautions)
    if any(row["simulated"] for row in outcome.groups.values()):
        remarks.append("Some runs are simulated, and say nothing about a real model.")
    parts = [
        f"### {'❌' if outcome.failed else '✅'} tracekit: {headline(outcome).lower()}",
        *(_table(rows) for rows in (checks, figures) if rows),
        *(f"> {markdown_text(remark)}" for remark in remarks),
    ]
    return "\n\n".join(parts) + "\n"


def _figure_cells(row: Row) -> dict[str, str]:
    return {
        "passed": tally(row),
        "rate": figure("pass_rate", row["pass_rate"]),
        "95% on tasks like these": interval(row["task_ci_low"], row["task_ci_high"]),
        "95% on these tasks": interval(row["ci_low"], row["ci_high"]),
        **cells(row, "incomplete", "ungraded"),
        "tokens a run": figure("mean_tokens", row["mean_tokens"]),
        "cost a run": figure("mean_cost_usd", row["mean_cost_usd"]),
    }


def _table(rows: Table) -> str:
    shown = known_columns(rows)[:_MOST_ROWS]
    more = f"\n\n{plural(len(rows) - _MOST_ROWS, 'more row')} not shown." * bool(rows[_MOST_ROWS:])
    return as_markdown(Rows(list(shown[0]), shown), lambda _, cell: cell) + more
