"""The gate's outcome for people: a summary for a pull request, and a message for a failed test."""

from tracekit._analysis.answer import Answer
from tracekit._rendering.figures import figure, interval, plural
from tracekit._rendering.formats import as_markdown, markdown_text, one_line
from tracekit._rendering.terminal.tables import Table, cells, known_columns, print_columns, tally
from tracekit._sql import Row

# Hosts cap a comment's length.
_MOST_ROWS = 50


def failed_checks(rows: list[Row]) -> list[Row]:
    return [row for row in rows if not row["passed"]]


def headline(rows: list[Row]) -> str:
    checks, failed = plural(len(rows), "check"), len(failed_checks(rows))
    return f"Failed {failed:,} of {checks}" if failed else f"Passed {checks}"


def failure_message(rows: list[Row]) -> str:
    lines = [f"{row['check']} for {row['group']}: {row['detail']}" for row in failed_checks(rows)]
    return "\n  ".join([f"{headline(rows)}:", *map(one_line, lines)])


def print_checks(answer: Answer[dict[str, Row]]) -> None:
    worded = [row | {"result": "ok" if row["passed"] else "FAILED"} for row in answer.rows]
    print_columns(worded, "group", "check", "result", "detail")


def markdown_summary(answer: Answer[dict[str, Row]]) -> str:
    checks = [
        {"result": "✅ ok" if row["passed"] else "❌ FAILED"}
        | cells(row, "check", "group", "detail")
        for row in sorted(answer.rows, key=lambda row: row["passed"])
    ]
    figures = [{"group": name} | _figure_cells(row) for name, row in answer.details.items()]
    remarks = list(answer.cautions)
    if any(row["simulated"] for row in answer.details.values()):
        remarks.append("Some runs are simulated, and say nothing about a real model.")
    sign = "❌" if failed_checks(answer.rows) else "✅"
    parts = [
        f"### {sign} tracekit: {headline(answer.rows).lower()}",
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
    return as_markdown(shown[0], shown, lambda _, cell: cell) + more
