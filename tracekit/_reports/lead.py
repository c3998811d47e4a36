"""Which of several groups leads, and whether the trials support that.

Two groups are only ever compared on the tasks that both were graded on, as `compare` does.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import Literal

from tracekit._reports import statistics
from tracekit._reports.comparison import Row, compare_tasks

# Every pair is compared, so the work grows with the square of this.
MOST_GROUPS = 100

Key = tuple[str | None, ...]
Tasks = Mapping[str, Row]
Kind = Literal["ungraded", "alone", "too_many", "disjoint", "circular", "unmet", "tie", "leads"]


@dataclass(frozen=True)
class Duel:
    """The first leader against one other group. `overall` is the last row of `compare`."""

    rival: Key
    overall: Row
    tasks: int
    p_adjusted: float
    better_on: list[str]
    worse_on: list[str]


@dataclass(frozen=True)
class Lead:
    kind: Kind
    leaders: list[Key] = field(default_factory=list)
    # Those that every leader beats beyond chance, and the rest that one has met, closest first.
    beaten: list[Key] = field(default_factory=list)
    unsettled: list[Key] = field(default_factory=list)
    # Graded, but on no task of a leader.
    apart: list[Key] = field(default_factory=list)
    pairs: int = 0
    duel: Duel | None = None


def find_lead(groups: Mapping[Key, Tasks]) -> Lead:
    graded = {
        key: kept
        for key, tasks in groups.items()
        if (kept := {task: row for task, row in tasks.items() if row["pass_rate"] is not None})
    }
    if len(graded) < 2:
        return Lead("alone" if graded else "ungraded", list(graded))
    if len(graded) > MOST_GROUPS:
        return Lead("too_many")
    gaps = _gaps(graded)
    if not any(gaps.values()):
        return Lead("disjoint")

    rivals = _largest_field(gaps)
    leaders = [key for key in rivals if min(gaps[key].values()) >= 0]
    if not leaders:
        return Lead("circular", apart=[key for key in graded if key not in rivals])
    others = [key for key in graded if key not in leaders]
    met = [key for key in others if any(key in gaps[leader] for leader in leaders)]
    apart = [key for key in others if key not in met]
    if any(b not in gaps[a] for a, b in combinations(leaders, 2)):
        return Lead("unmet", leaders, apart=apart)

    # Any pair could have come out on top, so each p-value is multiplied by their number.
    pairs = sum(len(gaps[key]) for key in rivals) // 2
    beaten = [
        key for key in met if all(_beats(graded[leader], graded[key], pairs) for leader in leaders)
    ]
    first, *level = leaders
    unsettled = sorted(
        (key for key in met if key not in beaten), key=lambda key: gaps[first].get(key, 1.0)
    )
    rival = level[0] if level else min(unsettled or beaten, key=gaps[first].__getitem__)
    duel = _duel(graded[first], graded[rival], rival, pairs)
    return Lead("tie" if level else "leads", leaders, beaten, unsettled, apart, pairs, duel)


def _strata(a: Tasks, b: Tasks) -> list[statistics.Counts]:
    return [
        (a[task]["passed"], a[task]["failed"], b[task]["passed"], b[task]["failed"])
        for task in sorted(a.keys() & b.keys())
    ]


def _gaps(graded: Mapping[Key, Tasks]) -> dict[Key, dict[Key, float]]:
    """How far each group is ahead of each one that it shares a task with."""
    gaps: dict[Key, dict[Key, float]] = {key: {} for key in graded}
    for a, b in combinations(graded, 2):
        if strata := _strata(graded[a], graded[b]):
            rate_a, rate_b = statistics.weighted_rates(strata)
            gap = 0.0 if math.isclose(rate_a, rate_b, abs_tol=1e-12) else rate_a - rate_b
            gaps[a][b], gaps[b][a] = gap, -gap
    return gaps


def _largest_field(gaps: Mapping[Key, Mapping[Key, float]]) -> list[Key]:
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


def _beats(leader: Tasks, other: Tasks, pairs: int) -> bool:
    strata = _strata(leader, other)
    return bool(strata) and statistics.exact_p_value(strata) * pairs <= statistics.ALPHA


def _duel(leader: Tasks, other: Tasks, rival: Key, pairs: int) -> Duel:
    *rows, overall = compare_tasks(leader, other)
    shared = [row for row in rows if row["p_value"] is not None]
    settled = [row for row in shared if row["p_holm"] * pairs <= statistics.ALPHA]
    better_on, worse_on = (
        [row["task"] for row in settled if row["verdict"] == verdict]
        for verdict in ("better", "worse")
    )
    p_adjusted = min(1.0, overall["p_value"] * pairs)
    return Duel(rival, overall, len(shared), p_adjusted, better_on, worse_on)
