"""The overview's tables. Each row leads to its runs, and each figure has a value to sort by."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tracekit._analysis.answer import MOST_ROWS
from tracekit._analysis.health.incidents import incident_name
from tracekit._analysis.periods import PERIODS
from tracekit._analysis.report.costs import Costs
from tracekit._analysis.report.totals import Spending
from tracekit._rendering import health, totals
from tracekit._rendering.figures import figure
from tracekit._rendering.html.site import Site, group_name, words
from tracekit._rendering.turns import run_title
from tracekit._sql import Row

_MOST_INCIDENTS = 100
_SPENT = ("runs", "priced_cost_usd", "llm_calls", "input_tokens", "output_tokens")


class Cell(NamedTuple):
    text: str
    value: float | None


@dataclass(frozen=True)
class Line:
    name: str
    link: str
    cells: dict[str, Cell]
    colour: str | None = None
    # What follows the name.
    detail: str | None = None
    example: str | None = None


@dataclass(frozen=True)
class Table:
    heading: str
    lines: Sequence[Line]
    # How many rows there are, and the command that gives those that a page has no room for.
    size: int
    command: str = "tracekit report --format csv"
    in_all: dict[str, Cell] | None = None

    @property
    def columns(self) -> list[str]:
        """Those that some row has a figure in."""
        return [
            name
            for name in self.lines[0].cells
            if any(line.cells[name].value is not None for line in self.lines)
        ]


def cell(row: Row, column: str) -> Cell:
    return Cell(figure(column, row[column]), row[column])


def group_line(
    site: Site, names: Sequence[str], row: Row, link: str, cells: dict[str, Cell]
) -> Line:
    colour = site.colour_of(names, row["key"]) if "architecture" in names else None
    return Line(group_name(names, row["key"]), link, cells, colour)


def spending_table(site: Site, spent: Spending) -> Table:
    """Days start with the latest, and other groups with the costliest."""
    if spent.by and spent.by[0].lower() in PERIODS:
        rows = sorted(spent.groups, key=lambda row: row["key"][0] or "", reverse=True)
    else:
        rows = sorted(spent.groups, key=lambda row: [-(row[name] or 0) for name in _SPENT[1:]])
    lines = [
        group_line(site, spent.by, row, site.spenders(spent.by, row["key"]), _spent_cells(row))
        for row in rows[:MOST_ROWS]
    ]
    command = f"tracekit report --totals --by {','.join(spent.by)} --format csv"
    in_all = _spent_cells(spent.total) if rows[1:] else None
    return Table(" · ".join(spent.by), lines, len(rows), command, in_all)


def incident_table(site: Site, groups: Sequence[Row]) -> Table:
    lines = [
        Line(
            words(row["kind"]).capitalize(),
            site.link("runs", incident=incident_name(row)),
            {
                "runs": cell(row, "runs"),
                "events": cell(row, "events"),
                "cost": Cell(health.incident_cost(row), row["cost_usd"]),
                "time": cell(row, "seconds"),
            },
            detail=row["subject"],
            example=site.link("run", id=row["run_id"], at=row["event_id"]),
        )
        for row in groups[:_MOST_INCIDENTS]
    ]
    return Table("incident", lines, len(groups), "tracekit health --all")


def costliest_table(site: Site, costs: Costs) -> Table:
    lines = []
    for row in costs.costliest:
        run, cells = row["run"], _spent_cells(row)
        del cells["runs"]
        cells["in calls"] = cell(run, "active_s")
        title, link = run_title(run), site.link("run", id=run["run_id"])
        lines.append(Line(title or run["short_id"], link, cells, detail=title and run["short_id"]))
    return Table("run", lines, len(lines))


def _spent_cells(row: Row) -> dict[str, Cell]:
    texts = zip(totals.spending_cells(row).items(), _SPENT, strict=True)
    return {heading: Cell(text, row[column]) for (heading, text), column in texts}
