"""The gate for CI."""

from pathlib import Path
from typing import Annotated

import typer

from tracekit._analysis.selection import Selection, column_names
from tracekit._cli.answers import ask, show
from tracekit._cli.options import SELECTION, By, Db, Format, Shape, option
from tracekit._database import store_or_traces
from tracekit._rendering.terminal import warn
from tracekit.errors import TracekitError


def check(
    min_pass_rate: Annotated[
        float | None, option("The least pass rate, 0 to 1.", metavar="RATE")
    ] = None,
    max_incomplete: Annotated[
        float | None, option("The most incomplete runs: a count, or a share below 1.", metavar="N")
    ] = None,
    max_mean_tokens: Annotated[
        float | None, option("The most tokens a run, on average.", metavar="N")
    ] = None,
    max_mean_cost: Annotated[
        float | None, option("The most US dollars a run, on average.", metavar="USD")
    ] = None,
    max_total_cost: Annotated[
        float | None, option("The most US dollars for the runs together.", metavar="USD")
    ] = None,
    max_incident_rate: Annotated[
        list[str] | None,
        option(
            "The largest share of runs with an incident, or with one of a kind. Repeatable.",
            metavar="[KIND=]RATE",
        ),
    ] = None,
    max_mean_duration: Annotated[
        float | None, option("The most seconds a run, on average.", metavar="S")
    ] = None,
    max_p95_duration: Annotated[
        float | None, option("The most seconds a run, at the 95th percentile.", metavar="S")
    ] = None,
    max_mean_active: Annotated[
        float | None, option("The most seconds in calls a run, on average.", metavar="S")
    ] = None,
    no_violations: Annotated[
        bool, option("No supervision rule may be broken.", "--no-violations")
    ] = False,
    baseline: Annotated[
        Path | None,
        option(
            "A store, export or traces that the runs may not be significantly worse than.",
            metavar="PATH",
        ),
    ] = None,
    baseline_where: Annotated[
        str | None,
        option(
            "Selects the baseline's runs, in place of --where; in this store if no other is named.",
            metavar="SQL",
        ),
    ] = None,
    summary: Annotated[
        Path | None,
        option(
            "Add a Markdown summary for a pull request to this file; - prints it.", metavar="FILE"
        ),
    ] = None,
    by: By = None,
    selection: Selection = SELECTION,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Fail a CI job when runs miss a bar. Selecting nothing fails too.

    \b
    Examples:
      tracekit check --min-pass-rate 0.9 --max-incomplete 0 --by architecture
      tracekit check --baseline main.duckdb --no-violations
      tracekit check --max-incident-rate tool_error=0.1 --max-p95-duration 30
      tracekit check --max-mean-cost 0.05 --summary "$GITHUB_STEP_SUMMARY"
    """
    from tracekit._analysis.check import gate, ungraded
    from tracekit._rendering.terminal.check import (
        failed_checks,
        headline,
        markdown_summary,
        print_checks,
    )

    limits = gate.Gate(
        min_pass_rate=min_pass_rate,
        max_incomplete=max_incomplete,
        max_mean_tokens=max_mean_tokens,
        max_mean_cost=max_mean_cost,
        max_total_cost=max_total_cost,
        no_violations=no_violations,
        baseline=None if baseline is None else store_or_traces(baseline),
        baseline_where=baseline_where,
        max_incident_rate=ungraded.incident_rates(max_incident_rate or ()),
        max_mean_duration=max_mean_duration,
        max_p95_duration=max_p95_duration,
        max_mean_active=max_mean_active,
    )
    found = ask(db, gate.check, selection, column_names(by or ()), limits)
    if summary == Path("-"):
        show(found, Format.table, lambda found: print(markdown_summary(found), end=""))
    else:
        show(found, shape, print_checks)
        if summary:
            _append(summary, markdown_summary(found))
    if failed := failed_checks(found.rows):
        names = "; ".join(f"{row['check']} for {row['group']}" for row in failed[:10])
        warn(f"{headline(found.rows)}: {names}.")
        raise typer.Exit(1)


def _append(path: Path, text: str) -> None:
    """A job's summary may hold what earlier commands wrote."""
    try:
        with path.expanduser().open("a", encoding="utf-8", newline="\n") as file:
            file.write(text + "\n")
    except OSError as problem:
        raise TracekitError(f"Cannot write {path}: {problem.strerror}.") from None
