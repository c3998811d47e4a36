"""The words and figures for what runs spent in all, which the terminal and the pages share."""

from collections.abc import Iterator

from tracekit._analysis.report.totals import Spending
from tracekit._rendering.figures import figure, known_part, plural
from tracekit._rendering.formats import one_line
from tracekit._sql import Row


def group_total(row: Row, measure: str) -> str:
    """A group's `tokens` or `cost`, with each run counted whole."""
    total, lacking = row[f"known_{measure}"], row["runs"] - row[f"runs_with_{measure}"]
    if measure == "cost":
        return known_part("cost_usd", total, lacking)
    return known_part("tokens", None if total is None else int(total), lacking)


def spending_cells(row: Row) -> dict[str, str]:
    return {
        "runs": figure("runs", row["runs"]),
        "cost": known_part("cost_usd", row["priced_cost_usd"], row["unpriced_runs"]),
        "model calls": figure("llm_calls", row["llm_calls"]),
        "input tokens": known_part("tokens", row["input_tokens"], row["runs_without_tokens"]),
        "output tokens": known_part("tokens", row["output_tokens"], row["runs_without_tokens"]),
    }


def spending_notes(spending: Spending) -> Iterator[tuple[str, str]]:
    """Each with its style: a note that only explains is dim."""
    groups, total = spending.groups, spending.total
    if total["cached_input_tokens"] and total["input_tokens"]:
        yield f"Input includes {total['cached_input_tokens']:,} tokens read from a cache.", "dim"
    if spending.split_by and groups[1:]:
        own = " and ".join(
            by if by.lower() == "model" else f"{by} ({spending.zone})" for by in spending.split_by
        )
        spans = sum(row["runs"] for row in groups) > total["runs"]
        so = ", so a run can be in several rows" * spans
        yield f"Each call counts under its own {own}{so}.", "dim"
        if count := total["unsplit_runs"]:
            runs = plural(count, "run")
            yield f"Counted whole, where they began: {runs} with only a total.", "dim"
    if count := total["runs_without_tokens"]:
        yield f"Usage is missing from {count:,} of {plural(total['runs'], 'run')}.", ""
    if count := total["unpriced_runs"]:
        models = [one_line(model, 80) for model in total["unpriced_models"]]
        named = f" ({', '.join(models[:3])}{', …' * bool(models[3:])})" if models else ""
        advice = " --prices FILE adds prices." * (count > total["runs_without_tokens"])
        yield f"Cost leaves out the unpriced calls of {plural(count, 'run')}{named}.{advice}", ""
