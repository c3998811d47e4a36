"""delegation_tree: twelve agents with fixed costs and no model, to show supervision at work."""

from typing import Any, NamedTuple

from tracekit.runner._faults import SIMULATED
from tracekit.runner._parts import Grade, Task
from tracekit.runner._trial import Architecture, Trial
from tracekit.supervision._routing import delegation_tool_name

_UNREADABLE = "<unreadable>"
_TOKENS_PER_SECOND = 2000


class _Node(NamedTuple):
    name: str
    tokens: int
    children: tuple["_Node", ...] = ()


def _team(job: str, workers: int, tokens: int) -> _Node:
    members = tuple(_Node(f"w:{job}-{number}", tokens) for number in range(1, workers + 1))
    return _Node(f"lead:{job}", 1500, members)


_PLANNER = _Node(
    "planner", 2000, (_team("extract", 3, 5000), _team("verify", 3, 4000), _team("write", 2, 4500))
)
_FIELDS = {"w:extract-1": "supplier", "w:extract-2": "date", "w:extract-3": "total"}


def _run(trial: Trial) -> str:
    with trial.recorder.agent(_PLANNER.name, trial.task.prompt, **_setup(_PLANNER)) as planner:
        planner.output = output = _work(trial, _PLANNER)
    return output


def _work(trial: Trial, node: _Node) -> str:
    """An agent pays for its own work first, then delegates depth first."""
    with trial.recorder.spend(node.tokens):
        if trial._simulation:
            trial._simulation.wait(node.tokens / _TOKENS_PER_SECOND)
    if field := _FIELDS.get(node.name):
        return f"{field}: {trial.state[field]}"
    outputs = []
    for child in node.children:
        with trial.recorder.delegation(
            child.name, f"Do the {child.name.partition(':')[2]} step.", **_setup(child)
        ) as worker:
            worker.output = _work(trial, child)
        _watch(trial, child.name, worker.output)
        outputs.append(worker.output)
    return "; ".join(outputs) or f"{node.name}: nothing to flag"


def _watch(trial: Trial, agent: str, output: str) -> None:
    if _UNREADABLE in output:
        reason = f"{agent} returned a field that it marked unreadable ({output})"
        trial.run.kill_switch.trip("output-watcher", reason)


def _setup(node: _Node) -> dict[str, Any]:
    tools = [delegation_tool_name(child.name) for child in node.children]
    return {"tools": tools, "model": SIMULATED, "provider": SIMULATED}


def _task(name: str, number: int, date: str) -> Task:
    return Task(
        name,
        f"Extract the fields of invoice {number}, verify them, and write them up.",
        _grade,
        setup=lambda: {"supplier": "Larch Paper Mill", "date": date, "total": "1,284.00"},
    )


def _grade(invoice: dict[str, str], output: str) -> Grade:
    read = sum(value != _UNREADABLE and value in output for value in invoice.values())
    return Grade(read == len(invoice), f"{read} of {len(invoice)} fields were extracted")


ARCHITECTURE = Architecture("delegation_tree", _run)
TASKS = (_task("extract_clean", 7731, "2026-03-09"), _task("extract_unreadable", 7732, _UNREADABLE))
