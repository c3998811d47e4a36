"""The rows of `_span_turns`: each run's conversation, and the tool requests in it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import orjson

from tracekit._derive.spans import frameworks
from tracekit._derive.spans.values import Record, as_text, parsed, record
from tracekit._derive.steps import Rows, step
from tracekit.formats import History, Message, ToolRequest, normalise
from tracekit.formats._internal import is_same_call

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
# How many open requests of one tool a span or a result with no id is compared with.
_REQUESTS_SEARCHED = 256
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


@dataclass(slots=True, eq=False)
class _Request:
    n: int
    place: int
    asked: ToolRequest
    conversation_n: int | None
    tool_n: int | None = None
    answered_n: int | None = None
    result: Message | None = None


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
        self.requests = _Requests()
        self._history = History()
        # Each conversation's last call, if its span does not hold its reply.
        self._silent: dict[int | None, _Row | None] = {}
        self._ran_tools: set[int | None] = set()

    def tool(self, row: _Row) -> None:
        self.requests.ran(row)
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
                self.requests.answered(row, message)
            yield _said(row.n, "sent", place, message) | context
        reply = _unpacked(row.reply) if row.reply and not row.failed else []
        self._silent[talk] = None if reply or row.failed else row
        yield from self._replied(row, reply)

    def _replied(self, row: _Row, reply: list[Message]) -> Iterator[Record]:
        for message in reply:
            if message.role == "tool":
                self.requests.answered(row, message)
            else:
                self._history.replied(
                    row.conversation_n, message.text, asks=bool(message.tool_calls)
                )
                self.requests.asked(row, message)
                yield _said(row.n, "reply", 0, message)


class _Requests:
    """Pairs each request with the span that ran it and with the message that answered it."""

    def __init__(self) -> None:
        self._all: list[_Request] = []
        self._by_id: defaultdict[str, list[_Request]] = defaultdict(list)
        self._by_name: defaultdict[tuple[int | None, str | None], list[_Request]] = defaultdict(
            list
        )

    def asked(self, row: _Row, reply: Message) -> None:
        for place, asked in enumerate(reply.tool_calls):
            if frameworks.is_answer(asked.name, row.scope or ""):
                continue
            request = _Request(row.n, place, asked, row.conversation_n)
            self._all.append(request)
            for key in ((row.conversation_n, asked.name), (row.conversation_n, None)):
                self._by_name[key].append(request)
            for id_ in {asked.id, asked.other_id}:
                if id_:
                    self._by_id[id_].append(request)

    def holds(self, reply: Message) -> bool:
        return any(each.id in self._by_id for each in reply.tool_calls)

    def ran(self, tool: _Row) -> None:
        waiting = [
            each
            for each in self._candidates(
                tool.conversation_n, tool.name, self._whole_id(tool.call_id)
            )
            if each.tool_n is None and (each.answered_n is None or each.answered_n == each.n)
        ]
        if len(waiting) > 1 and (given := parsed(tool.input)) is not None:
            waiting = [each for each in waiting if _is_given(given, each.asked)] or waiting
        if request := _first_of_latest(waiting):
            request.tool_n = tool.n

    def answered(self, row: _Row, result: Message) -> None:
        call_id = self._whole_id(result.call_id)
        candidates = self._candidates(row.conversation_n, result.name, call_id)
        waiting = [each for each in candidates if each.result is None]
        # A result whose id no request has answers an earlier trace, unless requests have no ids.
        if call_id and call_id not in self._by_id:
            waiting = [each for each in waiting if each.asked.id is None]
        if request := _first_of_latest(waiting):
            request.result, request.answered_n = result, row.n

    def _whole_id(self, call_id: str | None) -> str | None:
        if not call_id or call_id in self._by_id:
            return call_id
        recent = (each.asked.id for each in self._all[-_REQUESTS_SEARCHED:] if each.result is None)
        fitting = {id_ for id_ in recent if is_same_call(call_id, id_)}
        return fitting.pop() if len(fitting) == 1 else call_id

    def _candidates(
        self, talk: int | None, name: str | None, call_id: str | None
    ) -> list[_Request]:
        if with_id := self._by_id.get(call_id or "", [])[-_REQUESTS_SEARCHED:]:
            own = [each for each in with_id if each.conversation_n == talk]
            return [each for each in own if each.asked.name == name] or own or with_id
        return self._by_name.get((talk, name), [])[-_REQUESTS_SEARCHED:]

    def rows(self) -> Iterator[Record]:
        for request in self._all:
            result = request.result
            yield {
                "n": request.n,
                "kind": "request",
                "place": request.place,
                "name": request.asked.name or None,
                "call_id": request.asked.id,
                "arguments": as_text(request.asked.arguments),
                "tool_n": request.tool_n,
                "answered_n": request.answered_n,
                "text": result and _text(result),
                "failed": bool(result and result.failed),
            }


def _first_of_latest(requests: list[_Request]) -> _Request | None:
    return next((each for each in requests if each.n == requests[-1].n), None)


def _is_given(given: Any, asked: ToolRequest) -> bool:
    """A span may record arguments without their names."""
    arguments = parsed(asked.arguments)
    values = list(arguments.values()) if isinstance(arguments, dict) else []
    return given in (arguments, values) or [as_text(given)] == list(map(as_text, values))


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


def _text(message: Message) -> str | None:
    return message.text if message.text is not None else as_text(message.result)


def _said(n: int, kind: str, place: int, message: Message) -> Record:
    said = {"n": n, "kind": kind, "place": place, "role": message.role, "text": _text(message)}
    if calls := message.tool_calls:
        asked = [{"id": c.id, "name": c.name, "arguments": parsed(c.arguments)} for c in calls]
        said["tool_calls"] = as_text(asked)
    if message.reasoning is not None or message.name is not None:
        said |= {"reasoning": message.reasoning, "speaker": message.name}
    return said
