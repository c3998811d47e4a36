"""A seeded property test: logs grow, split, rotate, fork and vanish, and no stored call is lost.

Each scenario has a folder of its own, and all of them share each ingest. A model call is known by
its input tokens, which no other call has.
"""

import json
import os
import random
from collections import defaultdict
from datetime import UTC, datetime
from itertools import count, pairwise
from typing import NamedTuple
from uuid import UUID

import pytest
from new_stores import empty_store
from traces import rows

from tracekit.formats import Format, Usage
from tracekit.formats._readers import dispatch, registry

pytestmark = pytest.mark.slow

SCENARIOS = int(os.environ.get("TRACEKIT_SCENARIOS", "90"))
ROUNDS = 5


class Line(NamedTuple):
    record: dict
    # The call whose tokens it states, and the tool call that it asks for.
    call: int | None = None
    tool: str | None = None
    # Whether the log may be cut before it.
    may_start: bool = True


class Scenario:
    """One conversation with its sub-agents and forks, and the files that hold them."""

    # How many of a turn's lines may be written only later.
    HELD_BACK = (0, 0, 1, 2)

    def __init__(self, folder, seed):
        self.folder, self.random = folder, random.Random(seed)
        self.numbers, self.seconds = count(seed * 1000 + 1), count(1_772_359_200)
        self.session = self.new_id()
        self.files, self.unwritten = {}, defaultdict(list)
        self.threads, self.forks, self.history = [self.session], [], []
        # Each call's own run, and the calls and tools that an ingest was certainly given.
        self.owners, self.given, self.given_tools = {}, set(), set()
        self.made_by = {}
        self.unwritten[self.session] += self.header(self.session)
        self.grow()

    def new_id(self):
        return str(UUID(int=self.random.getrandbits(128)))

    def now(self):
        return datetime.fromtimestamp(next(self.seconds), UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")

    def new_call(self, thread):
        call = next(self.numbers)
        self.owners[call] = thread if thread in self.forks else self.session
        self.made_by[call] = thread
        return call

    def header(self, thread):
        return []

    def grow(self):
        thread = self.random.choice([self.session, *self.threads])
        self.unwritten[thread] += self.turn(thread, None)
        self.flush(thread, self.random.choice(self.HELD_BACK))

    def flush(self, thread, held_back=0):
        lines = self.unwritten[thread]
        written, self.unwritten[thread] = (
            lines[: len(lines) - held_back],
            lines[len(lines) - held_back :],
        )
        self.files.setdefault(self.name(thread), []).extend(written)
        if thread == self.session:
            self.history += written

    def spawn(self):
        self.threads.append(worker := self.new_id())
        self.unwritten[self.session] += self.turn(self.session, worker)
        self.unwritten[worker] += self.header(worker) + self.turn(worker, None)
        self.flush(self.session)
        self.flush(worker)

    def fork(self):
        self.flush(self.session)
        self.forks.append(fork := self.new_id())
        self.files[self.name(fork)] = self.copy_for(fork) + self.turn(fork, None)

    def rotate(self):
        thread = self.random.choice(self.threads)
        self.flush(thread)
        self.files[f"{self.name(thread)}.{next(self.numbers)}"] = self.files.pop(self.name(thread))

    def split(self):
        name = self.name(self.random.choice(self.threads))
        lines = self.files.get(name, [])
        if cuts := [place for place, line in enumerate(lines) if place and line.may_start]:
            cut = self.random.choice(cuts)
            self.files[f"{name}.{next(self.numbers)}"], self.files[name] = lines[:cut], lines[cut:]

    def copy(self):
        if self.files:
            name = self.random.choice(sorted(self.files))
            self.files[f"backup{next(self.numbers)}/{name}"] = list(self.files[name])

    def delete(self):
        if self.files:
            name = self.random.choice(sorted(self.files))
            for thread in self.threads:
                if self.name(thread) == name:
                    self.flush(thread)
            del self.files[name]

    def change(self):
        for _ in range(self.random.randint(1, 4)):
            getattr(self, self.random.choice(self.CHANGES))()

    def write(self):
        """Touches only the files that differ."""
        texts = {
            self.folder / name: "".join(json.dumps(line.record) + "\n" for line in lines)
            for name, lines in self.files.items()
            if lines
        }
        for path in self.folder.rglob("*.jsonl*"):
            if path not in texts:
                path.unlink()
        for path, text in texts.items():
            if not path.exists() or path.read_text() != text:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text)

    def choose(self, share):
        """The files to ingest."""
        names = [
            name for name, lines in self.files.items() if lines and self.random.random() < share
        ]
        for name in names:
            run = next((fork for fork in self.forks if fork in name), self.session)
            own = [line for line in self.files[name] if self.owners.get(line.call) == run]
            self.given |= {line.call for line in own}
            self.given_tools |= {line.tool for line in own if line.tool}
        return [self.folder / name for name in names]


class ClaudeCode(Scenario):
    CHANGES = ("grow", "grow", "grow", "spawn", "fork", "rotate", "split", "copy", "delete")

    def name(self, thread):
        is_worker = thread in self.threads[1:]
        return f"{self.session}/subagents/agent-{thread}.jsonl" if is_worker else f"{thread}.jsonl"

    def line(self, thread, role, content, fields=None, **message):
        record = {"type": role, "uuid": self.new_id(), "timestamp": self.now(), "sessionId": thread}
        if thread in self.threads[1:]:
            record |= {"sessionId": self.session, "isSidechain": True, "agentId": thread}
        return record | {"message": {"role": role, "content": content} | message} | (fields or {})

    def turn(self, thread, worker):
        call = self.new_call(thread)
        tool = f"toolu_{call}"
        reply = {"id": f"msg_{call:024}", "model": "claude-sonnet-4-5"}
        reply["usage"] = {"input_tokens": call, "output_tokens": 5}
        use = {"type": "tool_use", "id": tool, "name": "Task" if worker else "Ask", "input": {}}
        result = {"type": "tool_result", "tool_use_id": tool, "content": "ok"}
        started = {"toolUseResult": {"agentId": worker}} if worker else None
        return [
            Line(self.line(thread, "user", "Go on.")),
            Line(self.line(thread, "assistant", [{"type": "text", "text": "Yes."}], **reply), call),
            Line(self.line(thread, "assistant", [use], **reply), call, None if worker else tool),
            Line(self.line(thread, "user", [result], started)),
        ]

    def copy_for(self, fork):
        """Newer versions do not name the original, and start with a line of their own."""
        mark = {"forkedFrom": {"sessionId": self.session}} if self.random.random() < 0.5 else {}
        first = self.line(fork, "queue-operation", "Go on.")
        copied = [
            line._replace(record=line.record | mark | {"sessionId": fork}) for line in self.history
        ]
        return [Line(first), *copied]


class Codex(Scenario):
    CHANGES = tuple(change for change in ClaudeCode.CHANGES if change != "fork")

    def __init__(self, *given):
        self.totals = defaultdict(int)
        super().__init__(*given)

    def name(self, thread):
        return f"sessions/rollout-2026-03-01T10-00-00-{thread}.jsonl"

    def line(self, kind, call=None, tool=None, **payload):
        record = {"timestamp": self.now(), "type": kind, "payload": payload}
        return Line(record, call, tool, may_start=kind == "turn_context")

    def header(self, thread):
        parent = {} if thread == self.session else {"parent_thread_id": self.session}
        return [self.line("session_meta", id=thread, **parent)]

    def turn(self, thread, worker):
        call = self.new_call(thread)
        self.totals[thread] += call
        tool, name = f"call_{call}", "spawn_agent" if worker else "ask"
        info = {
            "total_token_usage": {"input_tokens": self.totals[thread]},
            "last_token_usage": {"input_tokens": call},
        }
        output = json.dumps({"agent_id": worker}) if worker else "ok"
        return [
            self.line("turn_context", model="gpt-5"),
            self.line("response_item", type="message", role="user", content="Go on."),
            self.line("response_item", type="function_call", name=name, call_id=tool),
            self.line("event_msg", call, None if worker else tool, type="token_count", info=info),
            self.line("response_item", type="function_call_output", call_id=tool, output=output),
        ]

    def copy_for(self, fork):
        self.totals[fork] = self.totals[self.session]
        return [self.line("session_meta", id=fork, forked_from_id=self.session), *self.history]


class ForkedCodex(Codex):
    """A reply has its lasting name only with its count, so the two are written together here."""

    CHANGES = ClaudeCode.CHANGES
    HELD_BACK = (0, 0, 1)


class Diary(Scenario):
    """A plug-in's format, whose calls have times and no ids."""

    CHANGES = ("grow", "grow", "grow", "rotate", "split", "copy", "delete")

    def name(self, thread):
        return "diary.jsonl"

    def turn(self, thread, worker):
        calls = [self.new_call(thread) for _ in range(3)]
        records = ({"diary": self.session, "at": self.now(), "tokens": call} for call in calls)
        return [Line(record, record["tokens"], f"t{record['tokens']}") for record in records]


def read_diary(log, runs):
    with runs.run(identity=log.first["diary"]) as run:
        agent = run.agent()
        for line in log.records():
            agent.say("user", "Go on.")
            agent.model_call("Yes.", usage=Usage(line["tokens"], 5), at=line["at"])
            agent.tool_call("ask", id=f"t{line['tokens']}", at=line["at"]).result("ok")


CALLS = """select input_tokens, run_id, event_id
    from llm_calls join event_tree using (run_id, event_id)
    where input_tokens is not null order by position"""
TOOLS = """select payload ->> 'tool_call_id', run_id, event_id from events
    where event_type = 'tool_call'"""


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """The scenarios, the store, and after each ingest what was given and what was stored."""
    root, kinds = (
        tmp_path_factory.mktemp("logs"),
        (ClaudeCode, Codex, ClaudeCode, ForkedCodex, Diary),
    )
    scenarios = [kinds[seed % 5](root / str(seed), seed) for seed in range(SCENARIOS)]
    diary = Format("diary", "", lambda log: "diary" in log.first, read_diary)
    states, built_in = [], registry.formats()
    with pytest.MonkeyPatch.context() as patch, empty_store() as store:
        patch.setattr(dispatch, "formats", lambda: [diary, *built_in])
        for number in range(1, ROUNDS + 1):
            paths = []
            for scenario in scenarios:
                scenario.change()
                scenario.write()
                paths += scenario.choose(1 if number == ROUNDS else 0.6)
            random.Random(number).shuffle(paths)
            result = store.ingest(paths)
            assert (result.rejected, result.underived) == (0, 0), result.messages
            given = {call: each.owners[call] for each in scenarios for call in each.given}
            tools = set().union(*(each.given_tools for each in scenarios))
            states.append((given, tools, rows(store, CALLS), rows(store, TOOLS)))
        yield scenarios, store, states


def test_each_call_that_was_given_is_stored_once_and_in_its_own_run(played):
    # Without its header, a piece of a Codex sub-agent's log names no parent, and is a run itself.
    alone = {c: [t] for s in played[0] if isinstance(s, Codex) for c, t in s.made_by.items()}
    for given, _, calls, _ in played[2]:
        runs = defaultdict(list)
        for call, run_id, _ in calls:
            runs[call].append(run_id)
        misplaced = [call for call in given if runs[call] not in ([given[call]], alone.get(call))]
        assert misplaced == []
        assert {call: own for call, own in runs.items() if len(own) > 1} == {}
    assert len(given) > 5 * SCENARIOS


def test_each_tool_call_that_was_given_is_stored_once(played):
    for _, given, _, tools in played[2]:
        stored = [tool for tool, _, _ in tools]
        assert given - set(stored) == set()
        assert [tool for tool in set(stored) if stored.count(tool) > 1] == []


@pytest.mark.parametrize("column", [2, 3], ids=["model calls", "tool calls"])
def test_a_stored_call_stays_and_keeps_its_id(played, column):
    scenarios, _, states = played
    forks = {fork for each in scenarios for fork in each.forks}
    for before, after in pairwise(states):
        places = {call: place for call, *place in after[column]}
        for call, *place in before[column]:
            has_returned = place[0] in forks and places[call][0] != place[0]
            assert places[call] == place or has_returned, call


def test_each_agent_has_its_calls_in_order_and_one_end(played):
    store = played[1]
    query = """select run_id, list(input_tokens order by position) as calls
        from llm_calls join event_tree using (run_id, event_id, agent_id)
        where input_tokens is not null
        group by run_id, agent_id having calls <> list_sort(calls)"""
    assert rows(store, query) == []
    ends = """select run_id, parent_event_id from events
        where event_type in ('agent_finish', 'worker_finish', 'tool_result', 'llm_response')
            and (event_type <> 'tool_result' or (payload ->> 'tool_name') is not null)
        group by all having count(*) > 1"""
    assert rows(store, ends) == []
    assert rows(store, "select run_id from runs where broken_links > 0") == []
    assert (
        rows(store, "select run_id from agents where depth = 0 group by 1 having count(*) > 1")
        == []
    )


def test_no_sub_agent_is_stored_twice(played):
    scenarios, store, _ = played
    delegations = dict(
        rows(
            store,
            "select run_id, count(*) from agents where depth > 0 and llm_calls > 0 group by 1",
        )
    )
    assert [
        each.folder for each in scenarios if delegations.get(each.session, 0) >= len(each.threads)
    ] == []
