"""Lays the summary out: which rows go in which panel, and the points of the chart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from tracekit._analysis.answer import MOST_ROWS, Answer
from tracekit._analysis.cautions import means_of_some
from tracekit._analysis.columns import GRADER_ERRORS, SCORE, USE_NAMES, heading, pass_cost
from tracekit._analysis.compare import conclusion
from tracekit._analysis.compare.ranking import TaskRanking
from tracekit._analysis.compare.sides import MOST_SIDES, NO_TASK
from tracekit._analysis.ordering import grouped, natural_key
from tracekit._analysis.report.overview import Overview
from tracekit._analysis.report.summary import count_tasks
from tracekit._analysis.statistics.paired import LEAST_TASKS
from tracekit._rendering import health, totals, why
from tracekit._rendering.figures import figure, percent, squeeze
from tracekit._rendering.html import tables
from tracekit._rendering.html.cost_chart import cost_chart
from tracekit._rendering.html.site import Site, group_name
from tracekit._rendering.html.tables import Cell, Table, cell
from tracekit._sql import Row

_MOST_CELLS = 1000
_MOST_ARCHITECTURES = 50
_LABEL_CHARS = 26
_CHARTED = ("mean_tokens", "mean_cost_usd", "mean_llm_calls")


@dataclass(frozen=True)
class Panel:
    """One task: its figures over all sides, each side's row, and its place in each order."""

    total: Row
    rows: list[Row]
    ranking: TaskRanking | None
    places: dict[str, int]


def render(site: Site, answer: Answer[Overview | None]) -> Markup:
    if (summary := answer.details) is None:
        return site.show("empty", answer)
    sides, apart = site.scope.sides, set(summary.ranking.apart)
    every = sorted(
        summary.groups,
        key=lambda row: (row["pass_rate"] is None, row["key"] in apart, -(row["pass_rate"] or 0)),
    )
    ranked = every[:MOST_SIDES]
    costs = summary.costs
    spent = costs.tables if costs else filter(None, [summary.spending])
    agents = grouped(summary.agents, lambda row: row["architecture"])
    named = any(row["key"] != (None,) for row in summary.tasks)
    by_task = "task" in site.scope.names and named and len(summary.by_task) > 1
    panels = _task_panels(summary, ranked) if by_task else []
    # A lone group has nothing to be set beside, so its tasks take the place of other groups.
    own_tasks = bool(panels) and len(ranked) == 1
    if own_tasks:
        rows = [panel.rows[0] for panel in panels]
        measures = _measures(site, [*sides, "task"], rows, skip=len(sides))
    else:
        measures = _measures(site, sides, ranked, leaders=summary.ranking.leaders)
    return site.show(
        "overview",
        answer,
        summary=summary,
        groups=ranked,
        means=_means_table(site, summary, every),
        means_notes=means_of_some(every),
        spendings=[(each, tables.spending_table(site, each)) for each in spent],
        incidents=tables.incident_table(site, summary.incidents),
        costliest=costs and tables.costliest_table(site, costs),
        chart=costs and costs.over_time and cost_chart(site, costs.over_time, costs.measure),
        totals=totals,
        left_out=health.incident_notes(summary.incidents),
        panels=panels,
        own_tasks=own_tasks,
        counted_tasks=count_tasks(summary.tasks),
        measures=measures,
        agents=list(agents.items())[:_MOST_ARCHITECTURES],
        architectures=len(agents),
        most_groups=MOST_SIDES,
        least_tasks=LEAST_TASKS,
        wording=conclusion,
        why=why,
        leading_interval=_leading_interval,
    )


def _means_table(site: Site, summary: Overview, rows: list[Row]) -> Table:
    sides = site.scope.sides
    lines = [
        tables.group_line(
            site, sides, row, site.runs_of(sides, row["key"]), _mean_cells(site, summary, row)
        )
        for row in rows[:MOST_ROWS]
    ]
    return Table(" · ".join(sides), lines, len(rows))


def _mean_cells(site: Site, summary: Overview, row: Row) -> dict[str, Cell]:
    total, k = summary.total, site.scope.asked.pass_k
    scored = [SCORE.name] * (total[SCORE.name] not in (None, total["pass_rate"]))
    outcomes = () if summary.costs else ("incomplete", "ungraded")
    names = ("runs", *outcomes, *USE_NAMES, *pass_cost(summary.groups), *scored)
    erred = GRADER_ERRORS if total["grader_errors"] else ()
    cells = {heading(name): cell(row, name) for name in (*names, *erred)}
    if total["known_cost"] is not None and not summary.spending:
        cells["cost in all"] = Cell(totals.group_total(row, "cost"), row["known_cost"])
    chances = {f"pass^{k}": "pass_hat_k", f"pass@{k}": "pass_at_k"} if k else {}
    return cells | {label: cell(row, name) for label, name in chances.items()}


def _leading_interval(row: Row) -> tuple[float, float]:
    ends = "ci" if row["task_ci_low"] is None else "task_ci"
    return row[f"{ends}_low"], row[f"{ends}_high"]


def _task_panels(summary: Overview, ranked: list[Row]) -> list[Panel]:
    """The hardest tasks that there is room for, each with its rows in the order of `ranked`."""
    places = {row["key"]: place for place, row in enumerate(ranked)}
    shown = [row for row in summary.by_task if row["key"][:-1] in places]
    shown.sort(key=lambda row: places[row["key"][:-1]])
    cells = grouped(shown, lambda row: row["key"][-1])
    panels, room = [], _MOST_CELLS
    for total in summary.tasks:
        (task,) = total["key"]
        if (room := room - len(cells[task])) < 0:
            break
        if cells[task]:
            ranking = summary.task_rankings.get(NO_TASK if task is None else task)
            panels.append(Panel(total, cells[task], ranking, {}))
    orders: dict[str, Callable[[Panel], Any]] = {
        "hardest": lambda panel: 0,
        "easiest": lambda panel: (
            panel.total["pass_rate"] is None,
            -(panel.total["pass_rate"] or 0),
        ),
        "gap": lambda panel: -_gap(panel.rows),
        "name": lambda panel: natural_key(*panel.total["key"]),
    }
    for name, order in orders.items():
        for place, panel in enumerate(sorted(panels, key=order)):
            panel.places[name] = place
    return panels


def _gap(rows: list[Row]) -> float:
    rates: list[float] = [row["pass_rate"] for row in rows if row["pass_rate"] is not None]
    return max(rates, default=0) - min(rates, default=0)


def _measures(
    site: Site, sides: Sequence[str], rows: list[Row], skip: int = 0, leaders: Sequence[object] = ()
) -> list[Row]:
    """The chart's points, leaders first, for each measure of use that some row has. A point's
    name leaves out the first `skip` parts of its key."""
    rows = [row for row in rows if row["pass_rate"] is not None]
    rows.sort(key=lambda row: row["key"] not in leaders)
    measures = []
    for column in _CHARTED:
        label = heading(column).capitalize()
        points = [
            {
                "name": (name := group_name(sides[skip:], row["key"][skip:])),
                "label": squeeze(name, _LABEL_CHARS),
                "colour": site.colour_of(sides, row["key"]),
                "link": site.runs_of(sides, row["key"]),
                "leads": row["key"] in leaders,
                "x": row[column],
                "y": row["pass_rate"],
                "interval": _leading_interval(row),
                "note": f"{percent(row['pass_rate'])} of {row['passed'] + row['failed']:,} pass; "
                f"{label.lower()} per run: {figure(column, row[column])}",
            }
            for row in rows
            if row[column] is not None
        ]
        if any(point["x"] for point in points):
            money, unknown = column == "mean_cost_usd", len(rows) - len(points)
            measures.append({"label": label, "money": money, "points": points, "unknown": unknown})
    return measures
