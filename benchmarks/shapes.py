"""Awkward runs beside a tenth of them. A ratio well above 10 means worse than linear."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.table import Row, limit_row, time_row
from benchmarks.timing import Cost, first_ingest, medians, tracekit
from benchmarks.workbench import Workbench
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


def rows(bench: Workbench) -> Iterator[Row]:
    store = bench.scratch / "store.duckdb"
    for name, (fill, full_size) in _SHAPES.items():
        size = bench.scaled(full_size)
        work = name.format(size)
        tenth, full = _costs(fill, size // 10, store), _costs(fill, size, store)
        for command in full:
            yield time_row(f"`{command}`, {work}", full[command], "a tenth", tenth[command])
        if fill is _long_run:
            for command in ("tree", "show"):
                (cost,) = medians(bench.tries, partial(tracekit, store, command, _RUN))
                yield limit_row(f"`{command}` on {work}", cost.seconds, 3, "s", 2)


def _costs(fill: Callable[[Recorder, int], None], size: int, store: Path) -> dict[str, Cost]:
    trace = store.with_suffix(".jsonl")
    trace.unlink(missing_ok=True)
    recorder = Recorder(trace)
    with recorder.run("supervisor_worker", _TASK, run_id=_RUN) as run:
        with recorder.agent("supervisor", _TASK):
            fill(recorder, size)
        run.grade(False)
    costs = {"ingest": first_ingest(trace, store)}
    return costs | {command: tracekit(store, command, _RUN) for command in ("tree", "explain")}
