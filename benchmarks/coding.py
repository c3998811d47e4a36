"""Simulated coding-agent runs as mini-swe-agent saves them, with SWE-bench's results beside."""

import json
import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.table import Row, time_row
from benchmarks.timing import confirm, first_ingest, medians
from benchmarks.workbench import Workbench

_RUNS, _TURNS = 500, 40
_MODELS = ("acme/coder-small", "acme/coder-large")
_NAMES = "header cursor token buffer column schema offset parser stream window record".split()  # noqa: SIM905
_SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT && git diff"


def rows(bench: Workbench) -> Iterator[Row]:
    folder, store = bench.scratch / "logs", bench.scratch / "s.duckdb"
    runs, passes = write_sweeps(bench, folder)
    size = sum(path.stat().st_size for path in folder.rglob("*.json"))

    (cost,) = medians(bench.tries, partial(first_ingest, folder, store))
    counts = "select count(*), count_if(outcome = 'pass'), sum(tool_calls) from runs"
    confirm(store, counts, runs, passes, runs * _TURNS)
    work = f"Ingest of {runs:,} coding-agent runs of {_TURNS} turns, {size / 1e6:,.0f} MB"
    yield Row(work, f"{cost.seconds:.2f} s ({cost.peak_bytes / 1e6:,.0f} MB at the peak)")
    for command in ("report", "failures"):
        yield time_row(f"`{command}` on those runs", *bench.beside_import(store, command), 4)


def write_sweeps(bench: Workbench, folder: Path) -> tuple[int, int]:
    """Gives the number of runs, and of those that pass."""
    tasks, chance = bench.scaled(_RUNS // len(_MODELS)), random.Random(0)
    passes = sum(_write_sweep(folder, model, tasks, chance) for model in _MODELS)
    return tasks * len(_MODELS), passes


def _write_sweep(folder: Path, model: str, tasks: int, chance: random.Random) -> int:
    """Gives the number of instances that it resolved."""
    sweep, resolved = folder / model.partition("/")[2], 0
    for number in range(tasks):
        instance, passed = f"acme__tables-{1000 + number}", chance.random() < 0.5
        tests = {"success": [], "failure": []} | {
            "success" if passed else "failure": [f"tests/test_read.py::test_case_{number}"]
        }
        report = {"patch_exists": True, "patch_successfully_applied": True, "resolved": passed}
        report["tests_status"] = {"FAIL_TO_PASS": tests}
        (sweep / instance).mkdir(parents=True)
        trajectory = _trajectory(instance, model, chance)
        (sweep / instance / f"{instance}.traj.json").write_text(json.dumps(trajectory, indent=2))
        (sweep / instance / "report.json").write_text(json.dumps({instance: report}))
        resolved += passed
    return resolved


def _trajectory(instance: str, model: str, chance: random.Random) -> dict[str, Any]:
    problem = f"Reading a table loses its last {chance.choice(_NAMES)} if the file is empty."
    messages: list[dict[str, Any]] = [
        {"role": "system", "content": "You fix bugs with a shell. Run one command at a time."},
        {"role": "user", "content": f"{instance}: {problem}\n\n{source_code(chance, 40)}"},
    ]
    for turn in range(_TURNS - 1):
        command, code, output = shell_step(chance)
        messages.append(_reply(model, turn, command, chance))
        shown = f"<returncode>{code}</returncode>\n<output>\n{output}</output>"
        extra = {"raw_output": output, "returncode": code, "timestamp": _time(turn) + 2}
        messages.append(
            {"role": "tool", "tool_call_id": f"call_{turn}", "content": shown, "extra": extra}
        )
    messages.append(_reply(model, _TURNS - 1, _SUBMIT, chance))
    patch = (
        f"diff --git a/tables/read.py b/tables/read.py\n@@ -1 +1 @@\n+{source_code(chance, 1)}\n"
    )
    ending = {"exit_status": "Submitted", "submission": patch}
    messages.append({"role": "exit", "content": patch, "extra": ending})
    info = ending | {
        "mini_version": "2.0.0",
        "model_stats": {"instance_cost": _TURNS * 0.01, "api_calls": _TURNS},
        "config": {"agent": {"step_limit": 250}, "model": {"model_name": model}},
    }
    format_ = "mini-swe-agent-1.1"
    return {
        "info": info,
        "messages": messages,
        "trajectory_format": format_,
        "instance_id": instance,
    }


def _reply(model: str, turn: int, command: str, chance: random.Random) -> dict[str, Any]:
    thought = " ".join(
        "The {} may be dropped before the {} is read, so I will check that.".format(
            *chance.sample(_NAMES, 2)
        )
        for _ in range(3)
    )
    function = {"name": "bash", "arguments": json.dumps({"command": command})}
    call = {"id": f"call_{turn}", "type": "function", "function": function}
    message = {"role": "assistant", "content": thought, "tool_calls": [call]}
    response = {
        "object": "chat.completion",
        "model": model,
        "choices": [{"index": 0, "finish_reason": "tool_calls", "message": message}],
        "usage": {
            "prompt_tokens": 800 + 500 * turn,
            "completion_tokens": chance.randrange(40, 200),
        },
    }
    actions = [{"command": command, "tool_call_id": call["id"]}]
    extra = {"actions": actions, "response": response, "cost": 0.01, "timestamp": _time(turn)}
    return message | {"extra": extra}


def shell_step(chance: random.Random) -> tuple[str, int, str]:
    """A command, its exit code and its output: mostly reading, and some editing and testing."""
    name, other = chance.sample(_NAMES, 2)
    file, line = f"tables/{name}.py", chance.randrange(1, 900)
    match chance.choices(("read", "find", "edit", "test"), (4, 2, 2, 2))[0]:
        case "read":
            return f"sed -n '{line},{line + 79}p' {file}", 0, source_code(chance, 80)
        case "find":
            found = (f"{file}:{line + 9 * hit}:{source_code(chance, 1)}" for hit in range(15))
            return f"grep -rn {other} {file}", 0, "\n".join(found)
        case "edit":
            return f"cat >> {file} <<'EOF'\n{source_code(chance, 8)}\nEOF", 0, ""
    command = f"python -m pytest tests/test_{name}.py -k {other}"
    if chance.random() < 0.6:
        return command, 0, f"{'.' * 24}\n24 passed in 0.{line}s"
    failure = f"E   AssertionError: {line} != 0\nFAILED tests/test_{name}.py::test_{other}"
    return command, 1, f"{source_code(chance, 25)}\n{failure}\n1 failed, 23 passed in 0.{line}s"


def source_code(chance: random.Random, lines: int) -> str:
    return "\n".join(
        "    {}_{} = read_{}(self.{}, {})".format(
            *chance.choices(_NAMES, k=4), chance.randrange(99)
        )
        for _ in range(lines)
    )


def _time(turn: int) -> float:
    return 1_767_225_600.0 + 10 * turn
