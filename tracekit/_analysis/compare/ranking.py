"""Which of several groups leads, and whether the trials support that.

Two groups are only ever compared on the tasks that both were graded on, as `compare` does.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from typing import Literal

from tracekit._analysis.compare.comparison import over_all_tasks, shared_counts, task_tests
from tracekit._analysis.compare.conclusion import has_enough_tasks
from tracekit._analysis.compare.sides import MOST_SIDES, Tasks
from tracekit._analysis.selection import Key
from tracekit._analysis.statistics import exact, paired
from tracekit._sql import Row

Kind = Literal[
    "ungraded", "alone", "too_many", "disjoint", "circular", "unmet", "level", "tie", "leads"
]


@dataclass(frozen=True)
class HeadToHead:
    """The first leader against one other group. `overall` is that pair's row of `compare`."""

    rival: Key
    overall: Row
    better_on: list[str]
    worse_on: list[str]


@dataclass(frozen=True)
class Ranking:
    kind: Kind
    leaders: list[Key] = field(default_factory=list)
    # Those that every leader beats beyond chance, and the rest that one has met, closest first.
    beaten: list[Key] = field(default_factory=list)
    unsettled: list[Key] = field(default_factory=list)
    # Graded, but on no task of a leader.
    apart: list[Key] = field(default_factory=list)
    pairs: int = 0
    closest: HeadToHead | None = None
    # Whether all are beaten on these very tasks, whatever may hold across tasks.
    settled_here: bool = False


@dataclass(frozen=True)
class TaskRanking:
    """The groups with the best rate on one task, and those that they beat beyond chance."""

    leaders: list[Key]
    beaten: list[Key]
    unsettled: list[Key]


def rank_groups(groups: Mapping[Key, Tasks]) -> Ranking:
    graded = _graded(groups)
    if len(graded) < 2:
        return Ranking("alone" if graded else "ungraded", list(graded))
    if len(graded) > MOST_SIDES:
        return Ranking("too_many")
    gaps = _gaps(graded)
    if not any(gaps.values()):
        return Ranking("disjoint")

    rivals = _largest_linked_set(gaps)
    leaders = [key for key in rivals if min(gaps[key].values()) >= 0]
    if not leaders:
        return Ranking("circular", apart=[key for key in graded if key not in rivals])
    others = [key for key in graded if key not in leaders]
    met = [key for key in others if any(key in gaps[leader] for leader in leaders)]
    apart = [key for key in others if key not in met]
    if any(b not in gaps[a] for a, b in combinations(leaders, 2)):
        return Ranking("unmet", leaders, apart=apart)

    # Any pair could have come out on top, so each p-value is multiplied by their number.
    pairs = sum(map(len, gaps.values())) // 2

    @cache
    def against(leader: Key, other: Key) -> Row:
        return over_all_tasks(graded[leader], graded[other], pairs)

    beaten = [key for key in met if all(_is_won(against(leader, key)) for leader in leaders)]
    first, *level = leaders
    unsettled = sorted(
        (key for key in met if key not in beaten), key=lambda key: gaps[first].get(key, 1.0)
    )
    rival = level[0] if level else min(unsettled or beaten, key=gaps[first].__getitem__)
    closest = _head_to_head(graded[first], graded[rival], rival, against(first, rival), pairs)
    # A rival that trails a third group elsewhere is no leader, yet may be level with this one.
    kind: Kind = "tie" if level else "leads" if gaps[first][rival] else "level"
    here = all(against(first, key)["verdict"] == "better" for key in met)
    return Ranking(kind, leaders, beaten, unsettled, apart, pairs, closest, here)


def task_rankings(groups: Mapping[Key, Tasks], pairs: int) -> dict[str, TaskRanking]:
    """For each task that several groups were graded on, by the tests of `compare`'s task rows."""
    graded = _graded(groups)
    rates: dict[str, dict[Key, float]] = {}
    for key, tasks in graded.items():
        for task, row in tasks.items():
            rates.setdefault(task, {})[key] = row["pass_rate"]

    @cache
    def tests(leader: Key, other: Key) -> dict[str, Row]:
        return task_tests(graded[leader], graded[other], pairs)

    def beats(leader: Key, other: Key, task: str) -> bool:
        (counts,) = shared_counts({task: graded[leader][task]}, graded[other]).values()
        # Most tasks fail even the uncorrected test, which spares testing the pair's other tasks.
        possible = exact.fisher_p_value(counts) * pairs <= paired.ALPHA
        return possible and tests(leader, other)[task]["verdict"] == "better"

    leads = {}
    for task, own in rates.items():
        if len(own) > 1:
            best = max(own.values())
            leaders = [key for key in own if own[key] == best]
            rest = [key for key in own if own[key] < best]
            beaten = [key for key in rest if all(beats(each, key, task) for each in leaders)]
            leads[task] = TaskRanking(leaders, beaten, [key for key in rest if key not in beaten])
    return leads


def _graded(groups: Mapping[Key, Tasks]) -> dict[Key, Tasks]:
    return {
        key: kept
        for key, tasks in groups.items()
        if (kept := {task: row for task, row in tasks.items() if row["pass_rate"] is not None})
    }


def _gaps(graded: Mapping[Key, Tasks]) -> dict[Key, dict[Key, float]]:
    """How far each group is ahead of each one that it shares a task with."""
    gaps: dict[Key, dict[Key, float]] = {key: {} for key in graded}
    for a, b in combinations(graded, 2):
        if strata := list(shared_counts(graded[a], graded[b]).values()):
            enough = len(strata) >= paired.LEAST_TASKS
            rate_a, rate_b = (paired.task_rates if enough else exact.weighted_rates)(strata)
            gap = 0.0 if math.isclose(rate_a, rate_b, abs_tol=1e-12) else rate_a - rate_b
            gaps[a][b], gaps[b][a] = gap, -gap
    return gaps


def _largest_linked_set(gaps: Mapping[Key, Mapping[Key, float]]) -> list[Key]:
    """The most groups that shared tasks link together."""
    largest: set[Key] = set()
    for start in gaps:
        linked, pending = {start}, [start]
        while pending:
            reached = gaps[pending.pop()].keys() - linked
            linked |= reached
            pending += reached
        largest = max(largest, linked, key=len)
    return [key for key in gaps if key in largest]


def _is_won(overall: Row) -> bool:
    return bool(overall["task_verdict" if has_enough_tasks(overall) else "verdict"] == "better")


def _head_to_head(leader: Tasks, other: Tasks, rival: Key, overall: Row, pairs: int) -> HeadToHead:
    tests = task_tests(leader, other, pairs)
    better_on, worse_on = (
        [task for task, test in tests.items() if test["verdict"] == verdict]
        for verdict in ("better", "worse")
    )
    if overall["verdict"] == "inconclusive" and not has_enough_tasks(overall):
        rates = overall["pass_rate_a"], overall["pass_rate_b"]
        overall = overall | {"trials_needed": exact.trials_needed(*rates)}
    return HeadToHead(rival, overall, better_on, worse_on)
