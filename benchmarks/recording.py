"""The recorder's time an event, beside `json.dumps` and a flushed write of the same events."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.table import Row, ratio_row
from benchmarks.workbench import Workbench
from tracekit.recorder import Recorder

_MESSAGES = [{"role": "user", "content": "Where is the parcel of order 4471? " * 10}]


def rows(bench: Workbench) -> Iterator[Row]:
    ours, plain = _seconds_an_event(bench.scratch, bench.scaled(10_000))
    yield ratio_row("Recording an event", ours * 1e6, "dump and flush", plain * 1e6, 3, "µs")


def _seconds_an_event(folder: Path, turns: int) -> tuple[float, float]:
    path = folder / "recorded.jsonl"
    recorder = Recorder(path)
    started = time.perf_counter()
    with recorder.run("single_agent", "Find it."), recorder.agent("finder", "Find it."):
        for number in range(turns):
            with recorder.llm_call(_MESSAGES, model="m") as call:
                call.respond("I will look it up.", input_tokens=90, output_tokens=6)
            with recorder.tool_call("get_order", {"id": number}) as tool:
                tool.output = {"id": number, "status": "shipped"}
    recorded = time.perf_counter() - started

    events = [json.loads(line) for line in path.read_bytes().splitlines()]
    started = time.perf_counter()
    with (folder / "dumped.jsonl").open("w", encoding="utf-8") as file:
        for event in events:
            file.write(json.dumps(event) + "\n")
            file.flush()
    return recorded / len(events), (time.perf_counter() - started) / len(events)
