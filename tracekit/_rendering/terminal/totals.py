"""What groups of runs spent in all, at a terminal."""

from collections.abc import Sequence

from tracekit._rendering.figures import figure, plural
from tracekit._rendering.formats import Row, one_line
from tracekit._rendering.terminal import print_table, say
from tracekit._rendering.terminal.tables import cells, key_cells


def known_part(column: str, value: float | None, lacking: int) -> str:
    """A sum that leaves something out is only a lower bound."""
    return "≥" * bool(lacking and value is not None) + figure(column, value)


def note_unknown_use(runs: int, without_tokens: int, without_cost: int, priceable: int) -> None:
    def some(count: int) -> str:
        return "any run" if count == runs else plural(count, "run")

    if without_tokens and without_tokens == without_cost and not priceable:
        say(f"No usage or cost is known for {some(without_cost)}.", "dim")
        return
    if without_tokens:
        say(f"No usage is known for {some(without_tokens)}.", "dim")
    if without_cost:
        which = f" for {priceable:,} of them" * (priceable < without_cost)
        advice = f" --prices FILE adds prices{which}." * bool(priceable)
        say(f"No cost is known for {some(without_cost)}.{advice}", "dim")


def print_totals(rows: Sequence[Row], by: Sequence[str], split_by: Sequence[str]) -> None:
    """The rows of `totals_with_sum`."""
    *parts, whole = rows
    groups = key_cells(parts, by)
    if parts[1:]:
        groups.append(dict.fromkeys(by, "") | {by[0]: "in all"})
    table = [
        group
        | cells(row, "runs")
        | {"cost": known_part("cost_usd", row["priced_cost_usd"], row["unpriced_runs"])}
        | cells(row, "llm_calls")
        | {
            f"{name} tokens": known_part("tokens", row[column], row["runs_without_tokens"])
            for name, column in (("input", "input_tokens"), ("output", "output_tokens"))
        }
        for group, row in zip(groups, rows, strict=False)
    ]
    print_table(table, keys=len(by))
    if whole["cached_input_tokens"] and whole["input_tokens"]:
        say(f"Input includes {whole['cached_input_tokens']:,} tokens read from a cache.", "dim")
    if split_by and parts[1:]:
        own = " and ".join("day (UTC)" if name.lower() == "day" else name for name in split_by)
        spans = ", so a run can be in several rows" * (
            sum(r["runs"] for r in parts) > whole["runs"]
        )
        say(f"Each call counts under its own {own}{spans}.", "dim")
        if count := whole["unsplit_runs"]:
            say(
                f"Counted whole, where they began: {plural(count, 'run')} with only a total.", "dim"
            )
    if count := whole["runs_without_tokens"]:
        say(f"Usage is missing from {count:,} of {plural(whole['runs'], 'run')}.")
    if count := whole["unpriced_runs"]:
        models = [one_line(model, 80) for model in whole["unpriced_models"]]
        named = f" ({', '.join(models[:3])}{', …' * bool(models[3:])})" if models else ""
        advice = " --prices FILE adds prices." * (count > whole["runs_without_tokens"])
        say(f"Cost leaves out the unpriced calls of {plural(count, 'run')}{named}.{advice}")
