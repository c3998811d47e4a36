"""One large Inspect log, diagnosed by tracekit and read into frames by Inspect itself."""

import json
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.table import Row, lead_row
from benchmarks.timing import Cost, confirm, first_ingest, medians, process, tracekit
from benchmarks.workbench import Workbench

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

Record = dict[str, Any]

_SAMPLES, _MESSAGES_A_SAMPLE = 10_000, 7
_MODEL = "acme/clerk-1"
_START = datetime(2026, 1, 1, tzinfo=UTC)
_STATES = ("packed", "in transit", "held at customs", "delivered", "returned")
_NUMBER = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
_TOOLS = [
    {"name": name, "description": f"Gives the {name[4:]} with this id.", "parameters": _NUMBER}
    for name in ("get_order", "get_parcel")
]
_FRAMES = """
import sys
from inspect_ai.analysis import messages_df, samples_df
log, samples, messages = sys.argv[1], *map(int, sys.argv[2:])
found = len(samples_df(log, quiet=True)), len(messages_df(log, quiet=True))
assert found == (samples, messages), found
"""


def rows(bench: Workbench) -> Iterator[Row]:
    samples = bench.scaled(_SAMPLES)
    log, store = bench.scratch / "parcels.eval", bench.scratch / "store.duckdb"
    passes = _write_log(log, samples)

    def diagnose() -> Cost:
        return first_ingest(log, store).then(tracekit(store, "failures"))

    if bench.inspect:
        sizes = samples, samples * _MESSAGES_A_SAMPLE
        frames = partial(process, bench.inspect, "-c", _FRAMES, log, *sizes)
        # A new environment compiles its modules at their first import.
        process(bench.inspect, "-c", "import inspect_ai.analysis, pandas, pyarrow")
        ours, theirs = medians(bench.tries, diagnose, frames)
        baseline = f"`samples_df` and `messages_df`: {theirs.seconds:.2f} s"
        lead = theirs.seconds / ours.seconds
    else:
        (ours,), baseline, lead = medians(bench.tries, diagnose), "needs --inspect", None
    counts = "select count(*), count_if(outcome = 'pass'), sum(tool_calls) from runs"
    confirm(store, counts, samples, passes, samples * len(_TOOLS))
    work = f"`ingest` and `failures`, an Inspect log of {samples:,} samples"
    yield lead_row(work, f"{ours.seconds:.2f} s", baseline, lead, 3)


def _write_log(path: Path, samples: int) -> int:
    """Gives the number of correct samples."""
    spec = {"eval_id": "e1", "run_id": "r1", "task_id": "t1", "created": _START.isoformat()}
    spec |= {"task": "parcels", "model": _MODEL, "dataset": {"samples": samples}, "config": {}}
    plan = {"steps": [{"solver": step, "params": {}} for step in ("use_tools", "generate")]}
    start = {"version": 2, "eval": spec, "plan": plan}
    chance, summaries = random.Random(0), []
    summarised = ("id", "epoch", "input", "target", "scores", "model_usage", "uuid")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr("_journal/start.json", json.dumps(start))
        for number in range(1, samples + 1):
            sample = _Sample(number, chance).record
            archive.writestr(f"samples/{number}_epoch_1.json", json.dumps(sample))
            summaries.append({key: sample[key] for key in summarised} | {"completed": True})
        archive.writestr("summaries.json", json.dumps(summaries))
        archive.writestr("header.json", json.dumps(start | {"status": "success"}))
    return sum(each["scores"]["includes"]["value"] == "C" for each in summaries)


class _Sample:
    """A simulated agent looks up an order and its parcel, and gives a wrong answer now and then."""

    def __init__(self, number: int, chance: random.Random) -> None:
        self._chance, self._clock = chance, _START + timedelta(minutes=number)
        self._messages: list[Record] = []
        self._events: list[Record] = []
        self._spans: list[str] = []
        self._usage = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}
        question, state = f"Where is the parcel of order {number}?", chance.choice(_STATES)
        given = {"id": number, "input": question, "target": state}
        said = state if chance.random() < 0.7 else chance.choice(_STATES)
        parcel = chance.randrange(10**6)

        self._say("system", "You answer customers of a shop. Look facts up, and be brief.")
        self._say("user", question)
        with self._span("init", "init"):
            self._event("sample_init", sample=given, state={"messages": self._messages[:]})
        with self._span("solvers", "solvers"), self._span("solver", "generate"):
            self._use("get_order", number, {"parcel": parcel, "total": chance.randrange(500)})
            self._use("get_parcel", parcel, {"state": state, "depot": chance.randrange(40)})
            output = self._generate(f"The parcel of order {number} is {said}.")
        score = {"value": "C" if said == state else "I", "answer": said}
        with self._span("scorers", "scorers"), self._span("scorer", "includes"):
            self._event("score", score=score, target=state)
        self.record = given | {
            "epoch": 1,
            "uuid": self._id(),
            "messages": self._messages,
            "output": output,
            "scores": {"includes": score},
            "events": self._events,
            "model_usage": {_MODEL: self._usage},
        }

    def _use(self, function: str, subject: int, found: Record) -> None:
        call = {"id": self._id(), "function": function, "arguments": {"id": subject}}
        self._generate(f"I will look up {subject}.", tool_calls=[call])
        result = json.dumps({"id": subject} | found)
        with self._span("tool", function):
            self._event("tool", **call, result=result)
        self._say("tool", result, tool_call_id=call["id"], function=function)

    def _generate(self, text: str, **asked: Any) -> Record:
        sent = self._messages[:]
        usage = {"input_tokens": 60 * len(sent), "output_tokens": 20}
        usage["total_tokens"] = sum(usage.values())
        self._usage = {key: self._usage[key] + usage[key] for key in usage}
        reply = self._say("assistant", text, **asked)
        choice = {"message": reply, "stop_reason": "tool_calls" if asked else "stop"}
        output = {"model": _MODEL, "choices": [choice], "usage": usage}
        settings = {"model": _MODEL, "tools": _TOOLS, "tool_choice": "auto", "config": {}}
        self._event("model", **settings, input=sent, output=output)
        return output

    def _say(self, role: str, content: str, **fields: Any) -> Record:
        self._messages.append({"id": self._id(), "role": role, "content": content, **fields})
        return self._messages[-1]

    @contextmanager
    def _span(self, kind: str, name: str) -> Iterator[None]:
        parent, span = self._spans[-1] if self._spans else None, self._id()
        self._spans.append(span)
        self._event("span_begin", id=span, parent_id=parent, type=kind, name=name)
        yield
        self._event("span_end", id=span)
        self._spans.pop()

    def _event(self, event: str, **fields: Any) -> None:
        self._clock += timedelta(milliseconds=100)
        place = {"span_id": self._spans[-1], "timestamp": self._clock.isoformat()}
        self._events.append({"uuid": self._id(), **place, "event": event, **fields})

    def _id(self) -> str:
        return self._chance.randbytes(11).hex()
