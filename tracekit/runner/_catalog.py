"""Turns the names of built-in architectures and tasks into the pairs that a sweep runs."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from tracekit.errors import TracekitError
from tracekit.runner import _helpdesk, _tree
from tracekit.runner._parts import Task
from tracekit.runner._trial import Architecture

_Part = TypeVar("_Part", Architecture, Task)

_ARCHITECTURES = (*_helpdesk.ARCHITECTURES, _tree.ARCHITECTURE)
_TASKS = (*_helpdesk.TASKS, *_tree.TASKS)


def pairs(
    architectures: Iterable[str | Architecture] | str | Architecture | None,
    tasks: Iterable[str | Task] | str | Task | None,
) -> list[tuple[Architecture, Task]]:
    """Each architecture with each task that fits it. A side left out is all that fits the other."""
    chosen_architectures = _resolve("architecture", architectures, _ARCHITECTURES)
    chosen_tasks = _resolve("task", tasks, _TASKS)
    default_architectures = _ARCHITECTURES if chosen_tasks else _helpdesk.ARCHITECTURES
    found = [
        (architecture, task)
        for architecture in chosen_architectures or default_architectures
        for task in chosen_tasks or _TASKS
        if _fits(architecture, task)
    ]
    for architecture in chosen_architectures:
        if not any(architecture is paired for paired, _ in found):
            fitting = ", ".join(task.name for task in _TASKS if _fits(architecture, task))
            raise TracekitError(f"{architecture.name} fits none of these tasks. It runs {fitting}.")
    for task in chosen_tasks:
        if not any(task is paired for _, paired in found):
            fitting = ", ".join(each.name for each in _ARCHITECTURES if _fits(each, task))
            raise TracekitError(f"{task.name} fits none of these architectures. Use {fitting}.")
    return found


def is_built_in(architecture: Architecture, task: Task) -> bool:
    return architecture in _ARCHITECTURES and task in _TASKS


def needs_model(architecture: Architecture) -> bool:
    return architecture is not _tree.ARCHITECTURE


def _fits(architecture: Architecture, task: Task) -> bool:
    return needs_model(architecture) != (task in _tree.TASKS)


def _resolve(
    kind: str, chosen: Iterable[str | _Part] | str | _Part | None, built_in: Sequence[_Part]
) -> list[_Part]:
    by_name = {part.name: part for part in built_in}
    resolved: dict[str, _Part] = {}
    for each in [chosen] if isinstance(chosen, str | Architecture | Task) else chosen or ():
        if isinstance(each, str) and each not in by_name:
            raise TracekitError(f"There is no {kind} {each!r}. Choose from {', '.join(by_name)}.")
        part = by_name[each] if isinstance(each, str) else each
        if resolved.setdefault(part.name, part) is not part:
            raise TracekitError(f"Two {kind}s are named {part.name}. Rename one.")
    return list(resolved.values())
