"""All that the overview page says about a selection of runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from tracekit._analysis import cautions
from tracekit._analysis.compare.ranking import Ranking, TaskRanking, rank_groups, task_rankings
from tracekit._analysis.compare.sides import tasks_by_key
from tracekit._analysis.default_sides import find_sides
from tracekit._analysis.groups import Key, Row, figures_by
from tracekit._analysis.report.digest import hardest_first
from tracekit._analysis.selection import DEFAULT_GROUPS
from tracekit._sql import Connection, dicts, queries, scalar

_REJECTS_SHOWN = 5


@dataclass(frozen=True)
class Scope:
    """The options of `report` that the pages follow."""

    by: Sequence[str] = DEFAULT_GROUPS
    where: str | None = None
    pass_k: int | None = None

    @property
    def names(self) -> list[str]:
        spelled = (name.lower() if name.lower() in DEFAULT_GROUPS else name for name in self.by)
        return list(dict.fromkeys(spelled))

    @property
    def sides(self) -> list[str]:
        """What is set side by side on each task."""
        return [name for name in self.names if name != "task"]

    @property
    def ranked_by(self) -> list[str]:
        """What the opening sentence ranks. Tasks do not compete."""
        return self.sides or ["architecture"]


@dataclass(frozen=True)
class Summary:
    total: Row
    # Rows of `report`, each with a `key`: by the scope's sides, and by those and the task.
    groups: list[Row]
    by_task: list[Row]
    # Each task over all sides, hardest first.
    tasks: list[Row]
    ranked: dict[Key, Row]
    ranking: Ranking
    task_rankings: dict[str, TaskRanking]
    cautions: list[str]
    causes: list[Row]
    failures: list[Row]
    findings: list[Row]
    agents: list[Row]
    violations: list[Row]
    rejected: int
    rejects: list[Row]


def default_scope(connection: Connection, where: str | None = None) -> Scope:
    """The pages' grouping when the user names none."""
    return Scope([*find_sides(connection, where).names, "task"], where)


def summarise(connection: Connection, scope: Scope) -> Summary | None:
    """None if no run is selected."""
    groupings = [[], scope.ranked_by, [*scope.ranked_by, "task"], ["task"]]
    totals, ranked_by, cells, tasks = figures_by(connection, groupings, scope.where, scope.pass_k)
    if not totals:
        return None
    by_contender = tasks_by_key(cells)
    ranking = rank_groups(by_contender)
    compared = scope.sides and "task" in scope.names and ranking.kind != "too_many"

    def rows(name: str) -> list[Row]:
        return dicts(connection.sql(queries.text(name)))

    said = [
        *cautions.about_names(connection, scope.names, scope.where),
        *cautions.about_tasks(connection),
        *cautions.about_pairing(connection, scope.ranked_by),
    ]
    if totals[0]["pass_rate"] is None:
        # Then the page is read for its spending.
        said += cautions.about_spanning(connection, scope.names)
    rejects = dicts(
        connection.sql(
            "select parse_filename(source) as file, line, reason, count(*) over () as rejected "
            f"from rejects order by source, line limit {_REJECTS_SHOWN}"
        )
    )
    return Summary(
        total=totals[0],
        groups=ranked_by if scope.sides else totals,
        by_task=cells if scope.sides else tasks,
        tasks=hardest_first(tasks),
        ranked={row["key"]: row for row in ranked_by},
        ranking=ranking,
        task_rankings=task_rankings(by_contender, max(1, ranking.pairs)) if compared else {},
        cautions=said,
        failures=rows("failures/failure_groups"),
        agents=rows("ledger/spend_by_agent"),
        causes=rows("report/failure_causes"),
        findings=rows("report/finding_groups"),
        violations=rows("report/violation_groups"),
        rejected=rejects[0]["rejected"] if rejects else 0,
        rejects=rejects,
    )


def architectures(connection: Connection) -> list[str]:
    """Those of the whole store, so that a filter changes nobody's colour."""
    query = "select distinct architecture from runs where architecture is not null order by all"
    return [name for (name,) in connection.execute(query).fetchall()]


def has_runs(connection: Connection) -> bool:
    return bool(scalar(connection, "select exists (from runs)"))
