"""Lays the summary out: which rows go in which panel, and the points of the chart."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from markupsafe import Markup

from tracekit._rendering.figures import figure, percent
from tracekit._rendering.formats import Row
from tracekit._rendering.html.site import Site, group_name, squeeze
from tracekit._reports.lead import MOST_GROUPS
from tracekit._reports.summary import Summary

_MOST_CELLS = 1000
_MOST_ARCHITECTURES = 50
_LABEL_CHARS = 26
_MEASURES = {"mean_tokens": "Tokens", "mean_cost_usd": "Cost", "mean_llm_calls": "Model calls"}


def render(site: Site, summary: Summary) -> Markup:
    sides, apart = site.scope.sides, set(summary.lead.apart)
    ranked = sorted(
        summary.groups,
        key=lambda row: (row["pass_rate"] is None, row["key"] in apart, -(row["pass_rate"] or 0)),
    )[:MOST_GROUPS]
    agents = _grouped(summary.agents, lambda row: row["architecture"])
    tasks = _task_panels(summary.by_task, ranked) if "task" in site.scope.names else {}
    if list(tasks) == [None] or len(summary.by_task) == 1:
        tasks = {}
    # A lone group has nothing to be set beside, so its tasks take the place of other groups.
    own_tasks = [rows[0] for rows in tasks.values()] if len(ranked) == 1 else []
    if own_tasks:
        measures = _measures(site, [*sides, "task"], own_tasks, skip=len(sides))
    else:
        measures = _measures(site, sides, ranked)
    return site.render(
        "overview",
        summary=summary,
        groups=ranked,
        tasks=tasks,
        own_tasks=own_tasks,
        measures=measures,
        agents=list(agents.items())[:_MOST_ARCHITECTURES],
        architectures=len(agents),
        most_groups=MOST_GROUPS,
    )


def _task_panels(cells: list[Row], ranked: list[Row]) -> dict[Any, list[Row]]:
    """Each task's rows, in the order of the table above them. The most contested come first."""
    places = {row["key"]: place for place, row in enumerate(ranked)}
    shown = sorted(
        (row for row in cells if row["key"][:-1] in places), key=lambda row: places[row["key"][:-1]]
    )
    panels = _grouped(shown, lambda row: row["key"][-1])
    kept, room = {}, _MOST_CELLS
    for task in sorted(panels, key=lambda task: (-len(panels[task]), *_naturally(task or ""))):
        room -= len(panels[task])
        if room < 0:
            break
        kept[task] = panels[task]
    return kept


def _naturally(name: str) -> tuple[str, int, str]:
    """Puts task_2 before task_10."""
    return name.rstrip("0123456789"), len(name), name


def _grouped(rows: list[Row], key: Callable[[Row], Any]) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def _measures(site: Site, sides: Sequence[str], rows: list[Row], skip: int = 0) -> list[Row]:
    """The chart's points, for each measure of use that some row has. A point's name leaves out
    the first `skip` parts of its key."""
    rows = [row for row in rows if row["pass_rate"] is not None]
    measures = []
    for column, label in _MEASURES.items():
        points = [
            {
                "name": (name := group_name(sides[skip:], row["key"][skip:])),
                "label": squeeze(name, _LABEL_CHARS),
                "colour": site.colour_of(sides, row["key"]),
                "link": site.runs_of(sides, row["key"]),
                "x": row[column],
                "y": row["pass_rate"],
                "low": row["ci_low"],
                "high": row["ci_high"],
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
