"""One trial's walk through a recording: which reply each request gets, and where it differs."""

import itertools
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from tracekit._replay.prompt_parts import Part, Results
from tracekit._replay.recording import Call, Recording
from tracekit.formats import normalise
from tracekit.runner import Reply

_CONTEXT_BEFORE, _EXCERPT = 40, 160


class Incomplete(Exception):
    """The trial shows nothing either way. The message says why."""


class _Diff(NamedTuple):
    """How a request differs from a recorded call."""

    missing: list[Part]
    unexpected: list[Part]

    @property
    def size(self) -> int:
        return len(self.missing) + len(self.unexpected)


class Playback:
    """Requests may come from several threads, and in another order than they were recorded in.

    Until `chosen` has been answered, with `reply`, nothing can depend on it, so every request must
    be in the recording. After that, only the calls recorded before it are replayed. With no
    `chosen`, the whole run is.
    """

    def __init__(
        self, recording: Recording, chosen: Call | None = None, reply: Reply | None = None
    ) -> None:
        self._recording = recording
        self._chosen = chosen
        self._reply = reply
        self._left = list(recording.calls)
        self._live: list[list[Part]] = []
        self._new_ids: dict[str, str] = {}
        self._lock = threading.Lock()
        self.branched = False
        self.matched = 0

    def answer(self, messages: Iterable[Any]) -> Reply | None:
        """The recorded reply for this request, or None if the live model must answer."""
        reader, sent = self._recording.reader, list(normalise(messages))
        request = reader.parts(sent)
        keys = {part.key for part in request}
        with self._lock:
            # Its last part rules out nearly every call of a long run, at no cost.
            likely = (call for call in self._left if not call.sent or call.sent[-1].key in keys)
            fitting = [call for call in likely if not self._diff(call, request).size]
            if fitting and (swap := self._swap(fitting[0], reader.results(sent))):
                if not self.branched:
                    raise Incomplete(_parted(fitting[0], swap))
                fitting = []
            if not fitting:
                if not self.branched:
                    raise Incomplete(self._describe_diff(self._left, [request]))
                if self._left:
                    self._live.append(request)
                return None
            call = max(fitting, key=lambda call: self._similarity(call, request))
            self._left.remove(call)
            self.matched += 1
            self._learn_new_ids(call, request)
            if call is not self._chosen:
                return self._renamed(call.reply)
            self.branched = True
            self._left = [earlier for earlier in self._left if earlier.number < call.number]
            return self._renamed(self._reply or call.reply)

    def unfinished(self) -> str | None:
        """Once the program has ended: why it did not follow the recording as far as it had to."""
        with self._lock:
            if not self._left:
                return None
            if self._live:
                return self._describe_diff(self._left, self._live)
            return f"the program ended without making {self._left[0]}"

    def _diff(self, call: Call, request: list[Part]) -> _Diff:
        recording = self._recording
        missing = _not_in(call.sent, request)
        if call.is_whole:
            diff = _Diff(missing, _not_in(request, call.sent))
            return diff if diff.size else _order_diff(call, request)
        unexpected = [
            part
            for part in request
            if recording.first_sent.get(part.key, call.number + 1) > call.number
            and (recording.has_system_prompt or part.kind != "system prompt")
        ]
        return _Diff(missing, unexpected)

    def _swap(self, call: Call, results: Results) -> _Diff | None:
        """Results may come in any order, but each must answer the call that it answered before."""
        sent = {part.key for part in call.sent}
        for call_id, now in results.items():
            before = [part for part in self._recording.results.get(call_id, ()) if part.key in sent]
            if before and not {part.key for part in before} & {part.key for part in now}:
                return _Diff(before[-1:], now[-1:])
        return None

    def _similarity(self, call: Call, request: list[Part]) -> tuple[int, int]:
        """Tells apart parallel calls that differ only in an id, or in their agents' pasts."""
        unmasked, own = set(request), self._recording.sent_to[call.agent_id]
        changed = sum(part not in unmasked for part in call.sent)
        return sum(part.key in own for part in request), -changed

    def _learn_new_ids(self, call: Call, request: list[Part]) -> None:
        """A tool may have made a new id, which the recorded replies must then use."""
        kept, recorded = set(request), set(call.sent)
        fresh: dict[tuple[str, str], list[Part]] = {}
        for part in request:
            if part not in recorded:
                fresh.setdefault(part.key, []).append(part)
        for part in reversed(call.sent):
            if part not in kept and fresh.get(part.key):
                self._new_ids |= self._recording.reader.changes(part, fresh[part.key].pop())

    def _renamed(self, reply: Reply) -> Reply:
        def renamed(value: object) -> Any:
            return self._recording.reader.renamed(value, self._new_ids)

        requests = [replace(each, arguments=renamed(each.arguments)) for each in reply.tool_calls]
        return replace(reply, text=renamed(reply.text), tool_calls=requests)

    def _describe_diff(self, calls: Sequence[Call], requests: Sequence[list[Part]]) -> str:
        if not calls:
            return f"the program made more model calls than the {self.matched} recorded"
        diffs = [(call, self._diff(call, request)) for call in calls for request in requests]
        return _parted(*min(diffs, key=lambda each: each[1].size))


def _parted(call: Call, diff: _Diff) -> str:
    return f"the program parted from the recording at {call}: {_first_difference(diff)}"


def _not_in(parts: list[Part], others: list[Part]) -> list[Part]:
    spare = Counter(part.key for part in others)
    beyond = []
    for part in parts:
        spare[part.key] -= 1
        if spare[part.key] < 0:
            beyond.append(part)
    return beyond


def _order_diff(call: Call, request: list[Part]) -> _Diff:
    """The results of parallel tools may come in any order. Nothing else may."""

    def ordered(parts: list[Part]) -> Iterable[Part]:
        for kind, group in itertools.groupby(parts, lambda part: part.kind):
            neighbours = list(group)
            yield from sorted(neighbours) if kind == "tool result" else neighbours

    pairs = zip(ordered(call.sent), ordered(request), strict=True)
    return next((_Diff([old], [new]) for old, new in pairs if old.key != new.key), _Diff([], []))


def _first_difference(diff: _Diff) -> str:
    if not diff.missing:
        extra = diff.unexpected[0]
        return f"it sent one more {extra.kind}, {_excerpt(extra.masked)}"
    old = diff.missing[0]
    if not diff.unexpected:
        return f"it left out the {old.kind} {_excerpt(old.masked)}"
    new = next((part for part in diff.unexpected if part.kind == old.kind), diff.unexpected[0])
    same = itertools.takewhile(bool, map(str.__eq__, old.masked, new.masked))
    start = max(0, sum(same) - _CONTEXT_BEFORE)
    now = "is now" if new.kind == old.kind else f"is now the {new.kind}"
    return (
        f"the {old.kind} was {_excerpt(old.masked, start)} and {now} {_excerpt(new.masked, start)}"
    )


def _excerpt(text: str, start: int = 0) -> str:
    end = start + _EXCERPT
    return f"“{'…' if start else ''}{text[start:end]}{'…' if text[end:] else ''}”"
