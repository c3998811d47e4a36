"""Pairs each tool request with the span that ran it and with the message that answered it."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

from tracekit._derive.spans import frameworks
from tracekit._derive.spans.values import Record, as_text, parsed
from tracekit.formats import Message, ToolRequest
from tracekit.formats._internal import is_same_call

# How many open requests of one tool a span or a result with no id is compared with.
_REQUESTS_SEARCHED = 256


@dataclass(slots=True, eq=False)
class _Request:
    n: int
    place: int
    asked: ToolRequest
    conversation_n: int | None
    tool_n: int | None = None
    answered_n: int | None = None
    result: Message | None = None


class Requests:
    """One run's. `n` is a span's number, and `talk` that of the conversation that it is in."""

    def __init__(self) -> None:
        self._all: list[_Request] = []
        self._by_id: defaultdict[str, list[_Request]] = defaultdict(list)
        self._by_name: defaultdict[Hashable, list[_Request]] = defaultdict(list)

    def asked(self, n: int, talk: int | None, reply: Message, scope: str) -> None:
        for place, asked in enumerate(reply.tool_calls):
            if frameworks.is_answer(asked.name, scope):
                continue
            request = _Request(n, place, asked, talk)
            self._all.append(request)
            for key in ((talk, asked.name), (talk, None)):
                self._by_name[key].append(request)
            for id_ in {asked.id, asked.other_id}:
                if id_:
                    self._by_id[id_].append(request)

    def holds(self, reply: Message) -> bool:
        return any(each.id in self._by_id for each in reply.tool_calls)

    def ran(
        self, n: int, talk: int | None, name: str | None, call_id: str | None, arguments: str | None
    ) -> None:
        waiting = [
            each
            for each in self._candidates(talk, name, self._whole_id(call_id))
            if each.tool_n is None and (each.answered_n is None or each.answered_n == each.n)
        ]
        if len(waiting) > 1 and (given := parsed(arguments)) is not None:
            waiting = [each for each in waiting if _is_given(given, each.asked)] or waiting
        if request := _first_of_latest(waiting):
            request.tool_n = n

    def answered(self, n: int, talk: int | None, result: Message) -> None:
        call_id = self._whole_id(result.call_id)
        candidates = self._candidates(talk, result.name, call_id)
        waiting = [each for each in candidates if each.result is None]
        # A result whose id no request has answers an earlier trace, unless requests have no ids.
        if call_id and call_id not in self._by_id:
            waiting = [each for each in waiting if each.asked.id is None]
        if request := _first_of_latest(waiting):
            request.result, request.answered_n = result, n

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
                "text": result and text_of(result),
                "failed": bool(result and result.failed),
            }


def _first_of_latest(requests: list[_Request]) -> _Request | None:
    return next((each for each in requests if each.n == requests[-1].n), None)


def _is_given(given: Any, asked: ToolRequest) -> bool:
    """A span may record arguments without their names."""
    arguments = parsed(asked.arguments)
    values = list(arguments.values()) if isinstance(arguments, dict) else []
    return given in (arguments, values) or [as_text(given)] == list(map(as_text, values))


def text_of(message: Message) -> str | None:
    return message.text if message.text is not None else as_text(message.result)
