"""All that the overview page says about a selection of runs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from tracekit._analysis import cautions
from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.compare.ranking import Ranking, TaskRanking, rank_groups, task_rankings
from tracekit._analysis.compare.sides import Comparison, Side, Tasks, tasks_by_key
from tracekit._analysis.compare.why import why_rows
from tracekit._analysis.default_sides import find_sides
from tracekit._analysis.failures import common_endings
from tracekit._analysis.health.incidents import incident_groups, totals
from tracekit._analysis.periods import PERIODS
from tracekit._analysis.report.costs import PROJECT, Costs, costs
from tracekit._analysis.report.rows import Request
from tracekit._analysis.report.summary import Summary, checks_for, is_graded, summarise
from tracekit._analysis.selection import DEFAULT_GROUPS, Key, Runs, select
from tracekit._sql import Connection, Row, queries, scalar

_MOST_EXAMPLES = 20
_MOST_RIVALS = 4
_REJECTS = """select parse_filename(source) as file, line, reason, count(*) over () as rejected
    from rejects order by source, line limit 5"""


@dataclass(frozen=True)
class Scope:
    """What `report` or `serve` was asked for, and the grouping that the pages follow."""

    asked: Request
    names: list[str]

    @property
    def where(self) -> str | None:
        return self.asked.selection.described

    @property
    def sides(self) -> list[str]:
        """What is set side by side on each task."""
        return [name for name in self.names if name != "task"]

    @property
    def ranked_by(self) -> list[str]:
        """What the opening sentence ranks. Tasks do not compete."""
        return self.sides or ["architecture"]


@dataclass(frozen=True)
class Overview(Summary):
    ranked: dict[Key, Row]
    ranking: Ranking
    task_rankings: dict[str, TaskRanking]
    # The first leader against some of its rivals, as in `compare --why`.
    differences: dict[Key, list[Row]]
    failures: list[Row]
    endings: list[Row]
    findings: list[Row]
    agents: list[Row]
    violations: list[Row]
    rejects: list[Row]
    # As `health` has them.
    health_total: Row
    incidents: list[Row]
    # None if the runs have grades, or are all incomplete.
    costs: Costs | None

    @property
    def examples(self) -> list[str]:
        """The runs that the page links to most prominently."""
        groups = (*self.failures, *self.endings, *self.violations, *self.findings)
        linked = (*self.incidents[:_MOST_EXAMPLES], *(self.costs.costliest if self.costs else ()))
        return [row["example_run"] for row in groups] + [row["run_id"] for row in linked]


def scope_of(connection: Connection, asked: Request) -> Scope:
    by = asked.by
    if by is None:
        by = [*find_sides(select(connection, asked.selection)).names, "task"]
    return Scope(asked, list(dict.fromkeys(map(spelled, by))))


def spelled(name: str) -> str:
    """Links have one spelling for the names that the pages know."""
    return name.lower() if name.lower() in (*DEFAULT_GROUPS, PROJECT, "model", *PERIODS) else name


def overview(connection: Connection, scope: Scope) -> Answer[Overview | None]:
    """It has no rows, and no details if no run is selected."""
    runs = select(connection, scope.asked.selection)
    if not runs.scalar("select exists (from _selected)"):
        return answer(runs, [])
    summary = summarise(runs, scope.asked, "page", scope.ranked_by)
    tasks = tasks_by_key(summary.by_task)
    ranking = rank_groups(tasks)
    compared = scope.sides and "task" in scope.names and ranking.kind != "too_many"
    ranked = {row["key"]: row for row in summary.groups}
    if not scope.sides:
        summary = replace(summary, groups=[summary.total], by_task=summary.tasks)
    _, health_total = totals(runs)
    own = scope.names if scope.asked.by else []
    is_ungraded = summary.total["ungraded"] and not is_graded(summary.total)
    found = Overview(
        **vars(summary),
        ranked=ranked,
        ranking=ranking,
        task_rankings=task_rankings(tasks, max(1, ranking.pairs)) if compared else {},
        differences=_differences(runs, scope.ranked_by, ranking, tasks),
        failures=runs.rows(queries.text("failures/failure_groups")),
        endings=common_endings(runs),
        findings=runs.rows(queries.text("report/finding_groups")),
        agents=runs.rows(queries.text("ledger/spend_by_agent")),
        violations=runs.rows(queries.text("report/violation_groups")),
        rejects=runs.rows(_REJECTS),
        health_total=health_total,
        incidents=incident_groups(runs, health_total) if health_total["incidents"] else [],
        costs=costs(runs, own, summary.spending) if is_ungraded else None,
    )
    checks = [*checks_for(found), cautions.paired_by_id, cautions.about_why]
    if found.costs:
        # Its totals do split a run by its calls.
        checks = [check for check in checks if check is not cautions.counted_whole]
    return answer(runs.grouped(scope.names), [], checks=checks, details=found)


def _differences(
    runs: Runs, on: list[str], ranking: Ranking, tasks: Mapping[Key, Tasks]
) -> dict[Key, list[Row]]:
    if ranking.closest is None:
        return {}
    leader, *level = ranking.leaders
    # The rival of the opening sentence comes first, unless there is no gap to explain.
    first = [] if level else [ranking.closest.rival]
    rivals = list(dict.fromkeys([*first, *ranking.unsettled, *ranking.beaten, *level]))
    sides = [Side("", key, tasks[key]) for key in (leader, *rivals[:_MOST_RIVALS])]
    found = why_rows(Comparison(on, sides, runs.grouped([*on, "task"])), ranking.pairs)
    return {side.key: rows for side, rows in zip(sides[1:], found, strict=True) if rows}


def architectures(connection: Connection) -> list[str]:
    """Those of the whole store, so that a filter changes nobody's colour."""
    query = "select distinct architecture from runs where architecture is not null order by all"
    return [name for (name,) in connection.execute(query).fetchall()]


def has_runs(connection: Connection) -> bool:
    return bool(scalar(connection, "select exists (from runs)"))
