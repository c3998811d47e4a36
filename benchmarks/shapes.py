"""Awkward runs at one size and ten times it. A ratio well above 10 means worse than linear.

Usage: python benchmarks/shapes.py
"""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from timing import first_ingest, tracekit

from tracekit.recorder import Recorder

_TASK = "Ship the parcel, unless it is oversized."
_RUN = "awkward"


def _turn(recorder: Recorder, number: int, padding: str = "") -> None:
    with recorder.llm_call([{"role": "user", "content": _TASK + padding}], model="m") as call:
        call.respond(f"I will look at parcel {number}.", input_tokens=20, output_tokens=6)
    with recorder.tool_call("get_parcel", {"id": number}) as tool:
        tool.output = {"id": number, "oversized": True, "notes": padding}


def _long_run(recorder: Recorder, events: int) -> None:
    for number in range(events // 4):
        _turn(recorder, number)


def _many_workers(recorder: Recorder, workers: int) -> None:
    for number in range(workers):
        with recorder.delegation(f"worker {number}", "Look at it.") as worker:
            _turn(recorder, number)
            worker.output = f"Parcel {number} is red."


def _deep_chain(recorder: Recorder, depth: int) -> None:
    with ExitStack() as chain:
        for number in range(depth):
            worker = chain.enter_context(recorder.delegation(f"worker {number}", "Look at it."))
            _turn(recorder, number)
            worker.output = f"Parcel {number} is red."


def _large_payloads(recorder: Recorder, size: int) -> None:
    for number in range(10):
        with recorder.delegation("reader", "Look at it.") as worker:
            worker.output = f"Parcel {number}. " + "It was packed well. " * (size // 20)
            _turn(recorder, number, worker.output)


_SHAPES: dict[str, tuple[Callable[[Recorder, int], None], int]] = {
    "one run of {:,} events": (_long_run, 100_000),
    "{:,} workers under one supervisor": (_many_workers, 10_000),
    "a chain of {:,} agents": (_deep_chain, 5_000),
    "payloads of {:,} bytes": (_large_payloads, 5_000_000),
}


def _seconds(fill: Callable[[Recorder, int], None], size: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        trace, store = Path(folder, "run.jsonl"), Path(folder, "store.duckdb")
        recorder = Recorder(trace)
        with recorder.run("supervisor_worker", _TASK, run_id=_RUN) as run:
            with recorder.agent("supervisor", _TASK):
                fill(recorder, size)
            run.grade(False)
        costs = [first_ingest(trace, store)]
        costs += [tracekit(store, command, _RUN) for command in ("tree", "explain")]
    return [cost.seconds for cost in costs]


def main() -> None:
    print("| Shape: a tenth of the size, then all of it | `ingest` | `tree` | `explain` |")
    print("|---|---|---|---|")
    for name, (fill, size) in _SHAPES.items():
        pairs = zip(_seconds(fill, size // 10), _seconds(fill, size), strict=True)
        cells = [f"{small:.1f} s, {full:.1f} s ({full / small:.1f}x)" for small, full in pairs]
        print(f"| {name.format(size)} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
