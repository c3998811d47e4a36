"""The lines of one Codex log, as a thread. A model call is a running total that has moved."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tracekit.formats import Incident, Log, Message, Usage, normalise, usage_of
from tracekit.formats._readers.codex.files import Sessions, header_of, thread_of
from tracekit.formats.documents import joined
from tracekit.formats.fields import Record, amount, as_record, objects, section, word
from tracekit.formats.threads import HARNESS, Reply, Thread

_COUNTS = (
    "input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens",
    "reasoning_output_tokens",
)  # fmt: skip
_INJECTED = re.compile(r"\s*(<[a-z_ ]+>|# AGENTS\.md instructions)")
_EXIT_CODE = re.compile(r"(?:[\w ]+: .*\n){0,2}(?:Process exited with code|Exit code:) (-?\d+)")
_WORDLESS = ("ghost_snapshot", "compaction", "compaction_summary", "context_compaction", "other")

Counts = tuple[int, ...]


@dataclass
class _Response:
    """The items of one reply, and the counts that come before or after them."""

    model: str | None
    at: str | None
    tier: str | None
    started_at: str | None = None
    items: list[Record] = field(default_factory=list)
    used: Counts | None = None
    total: Counts | None = None
    added: Counts | None = None
    response_id: str | None = None
    # As the log has it.
    stated: object = None


class Rollout:
    def __init__(self, pieces: list[Log], sessions: Sessions) -> None:
        headers = list(filter(None, (header_of(piece.first) for piece in pieces)))
        self.header = min(headers, key=lambda header: str(header.get("timestamp")), default={})
        self.id = thread_of(pieces[0]) or pieces[0].name
        self.original = word(self.header, "forked_from_id")
        # Without its start, the first running total includes calls that are elsewhere.
        self._has_start = bool(self.header) and not self.header.get("history_base")
        # The call that started each sub-agent, by its thread's id or by its path.
        self.started_by: dict[str | None, str | None] = {}
        self._steps: list[Message | _Response] = []
        self._open: _Response | None = None
        self._counted: _Response | None = None
        self._total: Counts | None = None
        self._responses: set[str | None] = set()
        self._failed: set[str | None] = set()
        self._declined: set[str | None] = set()
        self._ancestors = {self.id: self.original}
        self._model = word(self.header, "model")
        self._tier: str | None = None
        self._seen_counts: set[tuple[Counts | None, Counts | None]] = set()
        self._asked_at: str | None = None
        self._error: str | None = None
        for line in _lines(pieces):
            self._read(line, word(line, "timestamp"))
        self.thread = Thread(list(self._finished(self._lineage(sessions))), error=self._error)

    def _read(self, line: Record, at: str | None) -> None:
        kind, payload = line.get("type"), section(line, "payload")
        if kind == "session_meta" and (thread := word(payload, "id")):
            # A fork's copy of its original starts with that one's header.
            if thread not in self._ancestors:
                latest = next(reversed(self._ancestors))
                self._ancestors[latest] = self._ancestors[latest] or thread
                self._ancestors[thread] = word(payload, "forked_from_id")
                self.original = self.original or thread
        elif kind == "turn_context":
            self._model, self._open = word(payload, "model") or self._model, None
            self._tier = word(payload, "service_tier") if "service_tier" in payload else self._tier
        elif kind == "compacted":
            self._open = None
            self._steps.append(Message("system", at=at, incident=Incident("compaction")))
        elif kind == "token_usage_record":
            self._record(payload, at)
        elif kind == "event_msg":
            self._event(payload, at)
        elif kind == "response_item":
            self._item(payload, at)
        elif kind and "payload" not in line:
            self._item(line, at)

    def _item(self, item: Record, at: str | None) -> None:
        kind = str(item.get("type"))
        if kind in _WORDLESS:
            return
        if kind == "agent_message":
            texts = filter(None, (word(part, "text") for part in objects(item.get("content"))))
            item = {"role": "user", "content": "\n".join(texts), "name": item.get("author")}
        if kind.endswith("_output") or item.get("role", "assistant") != "assistant":
            self._asked_at = at
            # A reply's calls and results may alternate. Only a log with no times has no counts.
            self._open = self._open if kind.endswith("_output") and at else None
            self._steps += [self._told(said, at) for said in normalise([item])]
            return
        response = self._open or self._begin(at)
        response.items.append(item)
        response.at, self._error = at, None

    def _told(self, said: Message, at: str | None) -> Message:
        if said.role != "tool":
            speaker = HARNESS if _INJECTED.match(said.text or "") else said.name
            return replace(said, name=speaker, at=at)
        data = as_record(said.text)
        if agent := word(data, "agent_id", "task_name"):
            self.started_by.setdefault(agent, said.call_id)
        code = _EXIT_CODE.match(said.text or "")
        if section(data, "metadata").get("exit_code") or (code and code[1] != "0"):
            self._failed.add(said.call_id)
        return replace(said, at=at)

    def _event(self, event: Record, at: str | None) -> None:
        """Events repeat the items' words. They add the counts, and how a tool or a turn ended."""
        kind, item = event.get("type"), section(event, "item") or event
        if kind == "token_count":
            self._count(section(event, "info") or {"last_token_usage": event}, at)
        elif kind in ("thread_settings_applied", "session_configured"):
            # They hold for the calls that follow.
            settings = section(event, "thread_settings") or event
            self._model = word(settings, "model") or self._model
            self._tier = word(settings, "service_tier")
        elif kind == "error" or (kind == "task_complete" and event.get("error")):
            self._error = word(section(event, "error") or event, "message")
        elif kind == "turn_aborted" and event.get("reason") == "interrupted":
            stop = Incident("interrupted", "by the user")
            self._steps.append(Message("system", at=at, incident=stop))
        elif thread := word(event, "new_thread_id"):
            self.started_by[thread] = word(event, "call_id")
        elif (
            item.get("status") in ("failed", "declined")
            or item.get("success") is False
            or "Err" in section(item, "result")
            or item.get("exit_code")
        ):
            self._failed.add(word(item, "call_id", "id"))
            if item.get("status") == "declined":
                self._declined.add(word(item, "call_id", "id"))

    def _count(self, info: Record, at: str | None) -> None:
        total, before = _counts(info.get("total_token_usage")), self._total
        # Codex writes a count again, at times after a later one.
        counts = total, _counts(info.get("last_token_usage"))
        if total and (total == before or counts in self._seen_counts):
            return
        self._seen_counts.add(counts)
        self._total = total or before
        # The total starts again when some versions resume, and a fork's starts at its original's.
        added, last = total, info.get("last_token_usage")
        if total and before and total[0] >= before[0] and total != _counts(last):
            added = tuple(max(now - then, 0) for now, then in zip(total, before, strict=True))
        used = _counts(last) if last else added
        if not used:
            return
        response = self._counted
        if not (response and response.response_id and not response.total and response.used == used):
            response = self._charge(used, at)
        response.stated, response.total = last, total
        response.added = added if before or (self._has_start and not self.original) else used

    def _record(self, record: Record, at: str | None) -> None:
        """Newer versions also note each response's usage, and only so a compaction's."""
        used, name = _counts(record.get("usage")), word(record, "response_id") or str(at)
        if used and name not in self._responses:
            self._responses.add(name)
            response = self._counted
            if not (response and not response.response_id and response.used == used):
                response = self._charge(used, at)
            response.response_id, response.stated = name, record.get("usage")

    def _charge(self, used: Counts, at: str | None) -> _Response:
        if self._open and not self._open.used:
            response, self._open = self._open, None
        else:
            # Older versions write a reply's items after its count.
            response = self._begin(at)
        response.used, self._counted = used, response
        return response

    def _begin(self, at: str | None) -> _Response:
        is_prompt = self._asked_at and at and at[:10] == self._asked_at[:10]
        self._open = _Response(self._model, at, self._tier, self._asked_at if is_prompt else None)
        self._steps.append(self._open)
        self._asked_at = None
        return self._open

    def _lineage(self, sessions: Sessions) -> str:
        """The thread that all its forks descend from. Counts name a reply only within it."""
        chain = {self.id: None}
        thread = self.id
        while (
            older := self._ancestors.get(thread) or sessions.originals.get(thread)
        ) and older not in chain:
            chain[thread := older] = None
        return thread

    def _finished(self, lineage: str) -> Iterator[Message | Reply]:
        models = (step.model for step in self._steps if isinstance(step, _Response))
        first_model = next(filter(None, models), None)
        for step in self._steps:
            if isinstance(step, Message):
                if step.role == "tool" and step.call_id in self._failed:
                    step.failed = True
                    if step.call_id in self._declined:
                        step.incident = Incident("declined")
                yield step
                continue
            reply, *results = normalise([{"role": "assistant", "content": step.items}])
            used = step.stated if _has_text(step.stated) else _usage(step.used)
            reply.usage = usage_of({"usage": used, "output": step.items, "service_tier": step.tier})
            reply.model, reply.at = step.model or first_model, step.at
            mark = step.total or step.response_id or content_mark(reply)
            name = hashlib.sha256(repr((lineage, mark, step.used)).encode()).hexdigest()[:20]
            is_call = bool(step.used) or not self._counted
            stated = _usage(step.added or step.used)
            yield Reply(name, reply, step.started_at, is_call, stated, bool(step.used))
            yield from results


def content_mark(reply: Message) -> object:
    return tuple(request.id for request in reply.tool_calls) or reply.text


def _lines(pieces: list[Log]) -> Iterator[Record]:
    for record in joined(pieces):
        yield from objects(record["items"]) if {"session", "items"} <= record.keys() else [record]


def _counts(usage: object) -> Counts | None:
    """None also for the counts of zero with which Codex notes the size of its context."""
    counts = tuple(amount(usage.get(key)) or 0 for key in _COUNTS if isinstance(usage, dict))
    return counts if any(counts) else None


def _has_text(usage: object) -> bool:
    """Then the shared rule reads it, and names a text that is no number."""
    return isinstance(usage, dict) and any(isinstance(usage.get(key), str) for key in _COUNTS)


def _usage(counts: Counts | None) -> Usage | None:
    if not counts:
        return None
    sent, cached, written, made, reasoning = counts
    return Usage(sent, made, cached, written or None, reasoning)
