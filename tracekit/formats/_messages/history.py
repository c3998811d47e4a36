"""Tells what is new in a model call that repeats the conversation so far."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from operator import countOf, itemgetter
from typing import Any

from tracekit.formats._builder.parts import Message
from tracekit.formats._messages.conversation import normalise, plain_text
from tracekit.formats.fields import as_text

# Two parties may well both say "OK". Words of this length that come back are a quotation.
_DISTINCTIVE_CHARS = 40
_REQUESTS_KEPT = 8
_PLAIN_KEYS = {"role", "content", "name", "tool_calls", "tool_call_id"}

_PART_END = re.compile(r"[^\w-]|__")


# A message, a hash of its words, and the place of its raw message in the request.
_Said = tuple[Message, int, int]
_WORDS = itemgetter(1)


@dataclass(slots=True)
class _Request:
    sent: list[Any]
    said: list[_Said]
    # How often it holds each wording, if all of it has been heard that often.
    times: dict[int, int] | None = None


@dataclass(slots=True)
class _Listener:
    """What one agent has been sent."""

    system: dict[int, int] = field(default_factory=dict)
    # What followed a reply when it was last sent: by the reply's words, then by which such reply.
    tails: dict[int | None, dict[Hashable, list[int]]] = field(default_factory=dict)
    # Requests that may yet be tried again, and the latest of them.
    unanswered: set[Hashable] = field(default_factory=set)
    request: Hashable = None
    awaits_user: bool = False


class History:
    """One run's conversation. Give it each call, and then its reply, in order.

    A request is cut at its last reply. What comes after that reply is new, unless the agent has
    been sent it after the same reply before. What comes before is new only if nobody has heard it.
    So a history may be shared between agents, cut down to a window or sent again after an error.
    """

    def __init__(self, *, results: bool = True) -> None:
        """Without `results`, messages that hold only tools' results are not even read."""
        self._results = results
        self._heard: defaultdict[int, int] = defaultdict(int)
        self._repliers: dict[int, Hashable] = {}
        self._listeners: defaultdict[Hashable, _Listener] = defaultdict(_Listener)
        self._requests: dict[Hashable, _Request] = {}

    def new(self, agent: Hashable, sent: Iterable[Any], *, whole: bool = True) -> list[Message]:
        """The messages of `sent` that were not said before, tool results included.

        Replies are left out, but for those that the run starts with, which no call of its gave.
        Without `whole`, it is not known whether the producer sends the history or only the news.
        """
        request, known = self._normalised(agent, list(sent))
        said, listener, heard = request.said, self._listeners[agent], self._heard
        cut = self._after_last_reply(agent, said)
        # Going through the whole history for each call would take quadratic time.
        times = request.times
        if times is None or cut < known or not self._repliers:
            times, known = {}, 0
        fresh = self._fresh_in_tail(listener, said, cut, whole)
        new, is_heard = [], True
        for place in range(known, len(said)):
            message, words, _ = said[place]
            count = times[words] = times.get(words, 0) + 1
            if message.role == "system":
                if is_new := count > listener.system.get(words, 0):
                    listener.system[words] = listener.system.get(words, 0) + 1
                is_new = is_new and (not cut or count > heard[words])
            elif message.role == "assistant":
                is_new = not self._repliers and count > heard[words]
            else:
                is_new = place >= fresh if place >= cut else count > heard[words]
                is_heard = is_heard and count <= heard[words] + is_new
            if is_new:
                heard[words] += 1
                new.append(message)
        request.times = times if is_heard else None
        return new

    def told(self, agent: Hashable, sent: Iterable[Any]) -> list[Message]:
        """For messages that are known to be new. Only an echo of a reply is left out."""
        new = []
        for message in (each for raw in sent for each in self._read(raw)):
            words = _words(message)
            if message.role != "assistant" or words not in self._repliers:
                self._heard[words] += 1
                if message.role == "system":
                    system = self._listeners[agent].system
                    system[words] = system.get(words, 0) + 1
                new.append(message)
        return new

    def replied(self, agent: Hashable, text: str | None, *, asks: bool) -> None:
        """`asks` says that the reply asks for a tool."""
        words, listener = _text_words(text), self._listeners[agent]
        self._heard[words] += 1
        self._repliers[words] = agent
        listener.tails.pop(words, None)
        listener.unanswered.discard(listener.request)
        listener.awaits_user = bool(text) and not asks

    def _normalised(self, agent: Hashable, sent: list[Any]) -> tuple[_Request, int]:
        """Reads only what the agent's last request (or failing that, anyone's) did not start with.

        Also gives the number of messages that it takes over from the agent's own last request.
        """
        requests = self._requests
        request = requests.pop(agent, None)
        if request and sent[: (same := len(request.sent))] == request.sent:
            request.sent, known = sent, len(request.said)
        else:
            before = request or next(reversed(requests.values()), None) or _Request([], [])
            same, known = _common_start(before.sent, sent), 0
            request = _Request(
                sent, [each for each in before.said if each[2] < same] if same else []
            )
        for place in range(same, len(sent)):
            for message in self._read(sent[place]):
                request.said.append((message, _words(message), place))
        requests[agent] = request
        if len(requests) > _REQUESTS_KEPT:
            del requests[next(iter(requests))]
        return request, known

    def _read(self, raw: Any) -> Iterable[Message]:
        """Most of a trace's messages come through here, so the plain ones take a short cut."""
        if type(raw) is dict and raw.keys() <= _PLAIN_KEYS:
            role, content = raw.get("role"), raw.get("content")
            if role == "assistant" and self._repliers and (content is None or type(content) is str):
                return (Message(role, content),)
            if not self._results and (role == "tool" or _are_results(content)):
                return ()
        if (text := plain_text(raw)) is not None:
            return (Message(raw["role"], text),)
        if isinstance(raw, Message):
            return (raw,)
        return normalise((raw,))

    def _after_last_reply(self, agent: Hashable, said: list[_Said]) -> int:
        for place in reversed(range(len(said))):
            message, words, _ = said[place]
            if message.role == "assistant":
                return place + 1
            # In a group chat, the others' replies come as a user's. The first is an instruction.
            if (
                message.role == "user"
                and self._repliers.get(words, agent) != agent
                and (message.name or len(message.text or "") >= _DISTINCTIVE_CHARS)
                and any(each.role != "system" for each, _, _ in said[:place])
            ):
                return place + 1
        return 0

    def _fresh_in_tail(self, listener: _Listener, said: list[_Said], cut: int, whole: bool) -> int:
        """The place in `said` from which the messages after the last reply are new."""
        places = [place for place in range(cut, len(said)) if said[place][0].role != "system"]
        tail = [said[place][1] for place in places]
        reply = said[cut - 1][1] if cut else None
        which = countOf(map(_WORDS, said[:cut]), reply)
        tails = listener.tails.setdefault(reply, {})
        before, tails[which] = tails.get(which, []), tail
        listener.request = reply, which, tuple(tail)
        if listener.request in listener.unanswered:
            return len(said)
        listener.unanswered.add(listener.request)
        if not whole and listener.awaits_user and tail == before and len(tail) == len(said):
            return 0  # A history would have had the reply in it.
        same = 0
        if before and tail:
            same = _common_start(before, tail)
            same += _overlap(before[same:], tail[same:])
        return places[same] if same < len(places) else len(said)


def _are_results(content: Any) -> bool:
    return type(content) is list and all(
        type(part) is dict and part.get("type") == "tool_result" for part in content
    )


def _words(message: Message) -> int:
    if message.role == "tool":
        return hash((message.call_id, as_text(message.text or message.result)))
    words = _text_words(message.text)
    return ~words if message.role == "system" else words


def _text_words(text: str | None) -> int:
    return hash(text.strip()) if text else 0


def _common_start(one: Sequence[Any], other: Sequence[Any]) -> int:
    if other[: len(one)] == one:
        return len(one)
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), len(other))


def _overlap(before: list[int], now: list[int]) -> int:
    """How much of the end of `before` is the start of `now`, as when a window has moved on."""
    for start, words in enumerate(before if now else ()):
        if words == now[0] and before[start:] == now[: len(before) - start]:
            return len(before) - start
    return 0


def is_same_call(result_id: str, call_id: str | None) -> bool:
    """Whether one id is the first part of the other, as `call_1` is of `call_1|fc_1`."""
    short, long = sorted((result_id, call_id or ""), key=len)
    return bool(short) and long.startswith(short) and bool(_PART_END.match(long, len(short)))
