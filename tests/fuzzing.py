"""A sample of each built-in format, and seeded ways to damage it.

A new reader adds a row to SAMPLES. `python tests/fuzzing.py ROUNDS` tries more than the tests do.
"""

import copy
import json
import random
import re
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import coder_logs as coders
import inspect_logs as inspect
import swe_logs as swe
import test_backends as backends
import test_chat as chat
import test_claude_code as claude
import test_codex as codex
import test_phoenix as phoenix
import test_tau2 as tau2
import test_terminal_bench as terminal_bench
from span_traces import Spans, says
from traces import jsonl, simple_run

from tracekit.formats._io.blocks import Block, Reject, Skipped
from tracekit.formats._readers.dispatch import FileReader


class Sample(NamedTuple):
    file: str
    # One record, which holds the text that it is given where its events will show it.
    record: Callable
    # The file's content around three records: a list for JSON Lines, else one document.
    whole: Callable = list
    # False where a file is one record.
    has_several: bool = True


def otlp(mark):
    spans = Spans(mark)
    spans.chat(sent=[says("user", mark)], error="Late.", events=[("exception", {"n": [1.5]})])
    return spans.requests[-1]


def inspect_sample(mark):
    call = inspect.model([inspect.user(mark)], inspect.reply(c1="look"), timestamp=1_767_225_600)
    events = inspect.span("agent", "clerk", call, inspect.tool("c1", "look"))
    limit = {"type": "token", "limit": 9}
    return inspect.sample(mark, 1, events=events, metadata={"level": 2}, limit=limit)


def harbor(mark):
    agent = {"name": "lead", "model_info": {"name": "coder"}}
    used = {"n_input_tokens": 9, "n_output_tokens": 2, "cost_usd": 0.5}
    return {"task_name": mark, "trial_name": "a", "config": {}, "agent_info": agent} | {
        "agent_result": used,
        "verifier_result": {"rewards": {"reward": 1.0}},
    }


def number_of(mark):
    return int(mark[-1])


SAMPLES = {
    "atif": Sample(
        "trajectory.json",
        lambda mark: swe.step("agent", mark, ("bash", "ok"), tokens=100),
        lambda steps: swe.atif() | {"steps": steps},
    ),
    "chat": Sample(
        "chat.jsonl", lambda mark: {"task_id": mark, "reward": 1, "messages": chat.MESSAGES}
    ),
    "claude-code": Sample(
        "talk.jsonl",
        lambda mark: claude.reply(mark, claude.use(mark, command=mark), sessionId="talk"),
    ),
    "codex": Sample(
        "rollout-a.jsonl",
        lambda mark: codex.call(mark, mark),
        lambda calls: [codex.meta("a"), *codex.TURN, *calls, codex.count(100, 100)],
    ),
    "cline": Sample(
        "api_conversation_history.json",
        lambda mark: coders.cline_reply(mark, "read_file", path=mark),
        lambda replies: [coders.CLINE_TASK, *replies],
    ),
    "codex-exec": Sample(
        "out.jsonl",
        lambda mark: coders.exec_command(mark, mark),
        lambda items: [coders.exec_start("a"), *items, coders.exec_end(100, 10)],
    ),
    "copilot-cli": Sample(
        "events.jsonl",
        lambda mark: coders.copilot_reply(mark, 5, bash={"command": mark}),
        lambda replies: [coders.copilot_start("a"), *replies, coders.copilot_end(3, 90, 15)],
    ),
    "gemini-cli": Sample(
        "session-a.jsonl",
        lambda mark: coders.gemini_reply(mark, 1, coders.gemini_call(mark, "glob", pattern=mark)),
        lambda replies: [coders.gemini_header("a"), *replies],
    ),
    "opencode": Sample(
        "export.json",
        lambda mark: coders.opencode_reply(mark, 1, coders.opencode_tool(mark, "bash", 1)),
        lambda replies: coders.opencode_session("ses_a", *replies),
    ),
    "openhands": Sample(
        "trajectory.jsonl",
        lambda mark: coders.hands_call(number_of(mark), mark),
        lambda calls: [coders.hands_prompt("Go."), *calls],
    ),
    "pi": Sample(
        "session.jsonl",
        lambda mark: coders.pi_reply(number_of(mark), bash={"command": mark}),
        lambda replies: [coders.pi_header("a"), *replies],
    ),
    "events": Sample("events.jsonl", lambda mark: simple_run(mark)[0]),
    "harbor": Sample("result.json", harbor, lambda trials: trials[1], has_several=False),
    "inspect": Sample(
        "log.json", inspect_sample, lambda samples: inspect.header() | {"samples": samples}
    ),
    "jaeger": Sample(
        "jaeger.json",
        lambda mark: json.loads(json.dumps(backends.jaeger(number_of(mark))).replace("quay", mark)),
        lambda traces: {"data": traces},
    ),
    "langfuse": Sample(
        "langfuse.json",
        lambda mark: backends.langfuse_trace(
            number_of(mark), name=mark, scores=[backends.score(1, "passed", 1, "BOOLEAN")]
        ),
        lambda traces: {"data": traces},
    ),
    "langsmith": Sample(
        "runs.json",
        lambda mark: backends.nested(
            backends.langsmith(number_of(mark), name=mark, feedback_stats={"pass": {"avg": 1}})
        ),
        lambda runs: {"runs": runs},
    ),
    "mini-swe-agent": Sample("a.traj.json", swe.fenced, lambda turns: swe.mini("a", turns)),
    "mlflow": Sample(
        "mlflow.json",
        lambda mark: backends.mlflow(number_of(mark), tags={"tracekit.task": mark}),
        lambda traces: {"traces": traces},
    ),
    "otlp": Sample("spans.jsonl", otlp),
    "phoenix": Sample("spans.jsonl", lambda mark: phoenix.frame(number_of(mark), mark)[1]),
    "results": Sample(
        "results.jsonl", lambda mark: {"side": "a", "task": mark, "trial": 1, "score": 1, "cost": 2}
    ),
    "swe-agent": Sample(
        "a.traj",
        lambda mark: {"action": mark, "observation": "ok", "response": "So.", "execution_time": 2},
        lambda steps: {
            "environment": "swe_main",
            "trajectory": steps,
            "history": [],
            "info": {"exit_status": "submitted", "model_stats": {"api_calls": 3, "tokens_sent": 9}},
        },
    ),
    "swe-bench": Sample(
        "report.json", lambda mark: {mark: swe.report(True)}, lambda all: all[1], has_several=False
    ),
    "tau2": Sample(
        "results.json",
        lambda mark: tau2.simulation(mark, reward=tau2.CHECKED, agent_cost=2.0),
        tau2.results,
    ),
    "terminal-bench": Sample("results.json", terminal_bench.trial, terminal_bench.results),
}
MARKS = ("mark-1", "mark-2", "mark-3")
ODD_VALUES = (
    *(None, True, 0, -1, 1.5, 10**30, 10**400, float("inf"), float("nan")),
    *("", "7", "word", "{", "\ud800", [], [None], [[1]], ["word"], [{}], {}, {"a": {}}),
)
ODD_TEXTS = (
    '"',
    "\\",
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    "\n",
    "\0",
    "\udcff",
    "-",
    "[" * 2000,
    "9" * 5000,
)
PYTHON_WORDS = re.compile(
    r"[a-z]Error\b|NoneType|'(str|int|float|bool|list|dict)'|has no attribute|unhashable|"
    r"subscriptable|iterable|invalid literal|isoformat|\w\(\)|recursion|sys\.|unpack (non|\()"
)


def places(value):
    """Each container in it, with each of its keys."""
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


def with_odd_value(value, chance):
    value = json.loads(json.dumps(value))
    holder, key = chance.choice(list(places(value)))
    if chance.random() < 0.1:
        del holder[key]
    else:
        holder[key] = copy.deepcopy(chance.choice(ODD_VALUES))
    return value


def with_odd_text(text, chance):
    at = chance.randrange(len(text))
    rest = text[at + chance.choice((0, 1, 20, len(text))) :]
    return text[:at] + chance.choice(("", *ODD_TEXTS)) + rest


def as_file(content, indent=None):
    return jsonl(content) if isinstance(content, list) else json.dumps(content, indent=indent)


class Read(NamedTuple):
    format: str | None
    events: bytes
    rejects: list
    said: list


def read(path, text):
    """With no store, which keeps a round cheap."""
    path.write_bytes(text if isinstance(text, bytes) else text.encode(errors="surrogateescape"))
    reader, items = FileReader(), []
    if isinstance(found := reader.recognise(str(path), None, named=True), str):
        return Read(None, b"", [], [found, *reader.notices])
    reader.read(*found, items.append)
    return Read(
        found[0].name,
        b"".join(item.data for item in items if isinstance(item, Block)),
        [item.reason for item in items if isinstance(item, Reject)],
        [item.reason for item in items if isinstance(item, Reject | Skipped)] + reader.notices,
    )


def faults(name, folder, rounds):
    """What went wrong with damaged copies of a format's sample, each with the copy."""
    sample, chance = SAMPLES[name], random.Random(name)
    first, second, third = map(sample.record, MARKS)
    whole = sample.whole([first, second, third])
    for _ in range(rounds):
        in_one_record = as_file(sample.whole([first, with_odd_value(second, chance), third]))
        anywhere = as_file(with_odd_value(whole, chance))
        in_the_text = with_odd_text(as_file(whole, chance.choice((None, 1))), chance)
        for text in (in_one_record, anywhere, in_the_text):
            found = read(folder / sample.file, text)
            yield from ((said, text) for said in found.said if PYTHON_WORDS.search(said))
            is_kept = all(mark.encode() in found.events for mark in MARKS[::2])
            if text is in_one_record and sample.has_several and not is_kept:
                yield f"lost other records: {found.said}", text


if __name__ == "__main__":
    for name in sys.argv[2:] or SAMPLES:
        with TemporaryDirectory() as folder:
            found = Counter(fault for fault, _ in faults(name, Path(folder), int(sys.argv[1])))
        for fault, times in found.most_common():
            sys.stdout.write(f"{name}: {times} times: {fault!a}\n")
