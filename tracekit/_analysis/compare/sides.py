"""The sides that a comparison names, with each one's figures on each task."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tracekit._analysis.default_sides import find_sides
from tracekit._analysis.groups import figures_by
from tracekit._analysis.selection import Key, Runs, column_names, text_key
from tracekit._sql import Row, literal
from tracekit.errors import TracekitError

# A null task marks the row over all tasks, so runs that have none need a name.
NO_TASK = "(no task)"
TASK_NAME = f"coalesce(group_key.task, {literal(NO_TASK)})"
# Every pair is compared, so the work grows with the square of this.
MOST_SIDES = 100

Tasks = Mapping[str, Row]


@dataclass(frozen=True)
class Side:
    name: str
    key: Key
    tasks: Tasks


@dataclass(frozen=True)
class Comparison:
    on: list[str]
    sides: list[Side]
    # All selected runs, grouped by `on` and the task.
    runs: Runs

    @property
    def side_number(self) -> str:
        """SQL for a run's side, counted from 1. It is null for a run of no side."""
        keys = literal(json.dumps([side.key for side in self.sides]))
        return f"""list_position(from_json({keys}, '[["varchar"]]'), {text_key(self.on)})"""

    @property
    def sided_runs(self) -> str:
        """A query for the runs, each with its `side` and `task_name`."""
        return f"select *, {TASK_NAME} as task_name, {self.side_number} as side from _selected"


def find_comparison(runs: Runs, wanted: Sequence[str], on: str | None) -> Comparison:
    """With no side named, all take part. Without `on`, a side is an architecture or a model."""
    if len(wanted) == 1:
        raise TracekitError("Name two or more sides, or none to compare them all.")
    if on:
        choices = [column_names(on)]
    elif wanted:
        choices = [["architecture"], ["model"], ["architecture", "model"]]
    else:
        choices = [find_sides(runs).names]
    if "task" in map(str.lower, choices[0]):
        raise TracekitError("Runs are compared within each task, so --on cannot be task.")

    problems = []
    for names in choices:
        grouped = runs.grouped([*names, "task"])
        (cells,) = figures_by(grouped, [grouped.by])
        present = [Side(_name(key), key, tasks) for key, tasks in tasks_by_key(cells).items()]
        found = [_find(name, present) for name in wanted]
        if None not in found:
            return _checked(Comparison(names, list(filter(None, found)) or present, grouped))
        known = ", ".join(side.name for side in present[:30]) or "none"
        problem = f"No selected run has the {','.join(names)} {wanted[found.index(None)]!r}."
        unnamed = not any(any(side.key) for side in present)
        problems.append((found.count(None), unnamed, f"{problem} The values are {known}."))
    raise TracekitError(min(problems, key=lambda problem: problem[:2])[2])


def tasks_by_key(cells: Sequence[Row]) -> dict[Key, dict[str, Row]]:
    """Rows of `figures_by` whose last key is the task, by the rest of the key."""
    grouped: dict[Key, dict[str, Row]] = {}
    for row in cells:
        task = row["key"][-1]
        grouped.setdefault(row["key"][:-1], {})[NO_TASK if task is None else task] = row
    return grouped


def _name(key: Key) -> str:
    return ",".join(map(str, key))


def _find(name: str, sides: Sequence[Side]) -> Side | None:
    """By its whole name, else by a model's name without the provider."""
    found = [side for side in sides if side.name == name]
    found = found or [side for side in sides if side.name.endswith(f"/{name}")]
    return found[0] if len(found) == 1 else None


def _checked(comparison: Comparison) -> Comparison:
    names, on = [side.name for side in comparison.sides], ",".join(comparison.on)
    if len(names) > MOST_SIDES:
        raise TracekitError(
            f"There are {len(names):,} sides, and at most {MOST_SIDES} can be compared. "
            "Name some, or narrow the runs with --where."
        )
    if twice := [name for name in names if names.count(name) > 1]:
        raise TracekitError(f"Both sides are {twice[0]!r}. Name two different values of {on}.")
    if len(names) < 2:
        raise TracekitError(
            f"The selected runs have fewer than two values of {on}. Say with --on what differs."
        )
    return comparison
