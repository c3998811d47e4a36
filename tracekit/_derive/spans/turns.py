"""The rows of `_span_turns`: each run's conversation, and the tool requests in it."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import orjson

from tracekit._derive.spans.requests import Requests, text_of
from tracekit._derive.spans.values import Record, as_text, parsed, record
from tracekit._derive.steps import Rows, step
from tracekit.formats import History, Message, ToolRequest, normalise

COLUMNS = {
    "n": "bigint",
    "kind": "varchar",
    "place": "integer",
    **dict.fromkeys(("role", "text", "reasoning", "tool_calls", "speaker"), "varchar"),
    **dict.fromkeys(("name", "call_id", "arguments"), "varchar"),
    "tool_n": "bigint",
    "answered_n": "bigint",
    "failed": "boolean",
    "is_first_call": "boolean",
    "follows_tool_span": "boolean",
}
_NOT_USERS = ("system", "assistant", "tool")


class _Row(NamedTuple):
    run_id: str
    n: int
    kind: str
    conversation_n: int | None
    scope: str | None
    first_seen: str | None
    sent: list[int] | None
    agents_system: list[int] | None
    reply: str | None
    failed: bool | None
    name: str | None
    call_id: str | None
    input: str | None


@step(COLUMNS)
def read(rows: Rows) -> Iterator[Record]:
    """A run's rows come together: its messages' texts, then its calls and tools in order."""
    for _, run_rows in groupby(rows, key=itemgetter(0)):
        run = _Run()
        for row in map(_Row._make, run_rows):
            if row.first_seen:
                run.messages.update(orjson.loads(row.first_seen))
            elif row.kind == "llm":
                yield from run.call(row)
            else:
                run.tool(row)
        yield from run.requests.rows()


class _Run:
    def __init__(self) -> None:
        self.messages: dict[int, Any] = {}
        self.requests = Requests()
        self._history = History()
        # Each conversation's last call, if its span does not hold its reply.
        self._silent: dict[int | None, _Row | None] = {}
        self._ran_tools: set[int | None] = set()

    def tool(self, row: _Row) -> None:
        self.requests.ran(row.n, row.conversation_n, row.name, row.call_id, row.input)
        self._ran_tools.add(row.conversation_n)

    def call(self, row: _Row) -> Iterator[Record]:
        talk = row.conversation_n
        sent = [self.messages[id_] for id_ in row.sent or ()]
        if (
            sent
            and row.agents_system
            and record(sent[0]).get("role") not in ("system", "developer")
        ):
            sent.insert(0, self.messages[row.agents_system[0]])
        context = {
            "is_first_call": talk not in self._silent,
            "follows_tool_span": talk in self._ran_tools,
        }
        self._ran_tools.discard(talk)
        if context["is_first_call"]:
            others = (each for each in sent if record(each).get("role") not in _NOT_USERS)
            asked = [each.text for each in normalise(others) if each.role == "user" and each.text]
            yield {"n": row.n, "kind": "instruction", "text": "\n".join(asked) or None}
        elif (silent := self._silent[talk]) and (echo := _last_reply(sent)):
            yield from self._replied(silent, [] if self.requests.holds(echo) else [echo])
        for place, message in enumerate(self._history.new(talk, sent)):
            if message.role == "tool":
                self.requests.answered(row.n, row.conversation_n, message)
            yield _said(row.n, "sent", place, message) | context
        reply = _unpacked(row.reply) if row.reply and not row.failed else []
        self._silent[talk] = None if reply or row.failed else row
        yield from self._replied(row, reply)

    def _replied(self, row: _Row, reply: list[Message]) -> Iterator[Record]:
        for message in reply:
            if message.role == "tool":
                self.requests.answered(row.n, row.conversation_n, message)
            else:
                self._history.replied(
                    row.conversation_n, message.text, asks=bool(message.tool_calls)
                )
                self.requests.asked(row.n, row.conversation_n, message, row.scope or "")
                yield _said(row.n, "reply", 0, message)


def _last_reply(sent: list[Any]) -> Message | None:
    replies = [each for each in normalise(sent[-64:]) if each.role == "assistant"]
    return replies[-1] if replies else None


def packed(messages: list[Message]) -> str:
    """A reply as the column that brings it here from `_span_facts`."""
    rows = [
        (
            (m.role, m.text, m.name, m.reasoning, m.call_id, m.result, m.failed),
            [(each.name, each.arguments, each.id, each.other_id) for each in m.tool_calls],
        )
        for m in messages
    ]
    return orjson.dumps(rows).decode()


def _unpacked(text: str) -> list[Message]:
    return [
        Message(role, words, name, reasoning, [ToolRequest(*each) for each in calls], *result)
        for (role, words, name, reasoning, *result), calls in orjson.loads(text)
    ]


def _said(n: int, kind: str, place: int, message: Message) -> Record:
    said = {"n": n, "kind": kind, "place": place, "role": message.role, "text": text_of(message)}
    if calls := message.tool_calls:
        asked = [{"id": c.id, "name": c.name, "arguments": parsed(c.arguments)} for c in calls]
        said["tool_calls"] = as_text(asked)
    if message.reasoning is not None or message.name is not None:
        said |= {"reasoning": message.reasoning, "speaker": message.name}
    return said
