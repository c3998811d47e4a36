"""The messages of one Inspect sample, out of its attachments and its pool."""

from typing import Any

from tracekit.formats import Message, Run, ToolRequest
from tracekit.formats.fields import Record

_REFERENCES = ("attachment://", "tc://")
_MEDIA = ("image", "audio", "video", "document")


class Content:
    def __init__(self, sample: Record, run: Run) -> None:
        self._run = run
        legacy = sample.get("transcript") or {}
        self.events: list[Record] = sample.get("events") or legacy.get("events") or []
        self._attachments = sample.get("attachments") or legacy.get("content") or {}
        self._by_id: dict[str, tuple[Record, Message]] = {}
        self._pool = list(map(self.message, (sample.get("events_data") or {}).get("messages", [])))

    def resolved(self, value: Any) -> Any:
        if isinstance(value, str) and value.startswith(_REFERENCES):
            return self._attachments.get(value.partition("://")[2], value)
        if isinstance(value, dict):
            return {key: self.resolved(each) for key, each in value.items()}
        return list(map(self.resolved, value)) if isinstance(value, list) else value

    def sent(self, event: Record) -> list[Message]:
        """What a model call was given: ranges of the pool in newer logs."""
        if (ranges := event.get("input_refs")) is None:
            return list(map(self.message, event.get("input") or []))
        return [each for start, end in ranges for each in self._pool[start:end]]

    def message(self, stated: Record) -> Message:
        """Each message is stated in the pool, in the sample and in every later request."""
        known = self._by_id.get(name := str(stated.get("id")))
        if known is None or known[0] != stated:
            known = self._by_id[name] = stated, self._read(stated)
        return known[1]

    def _read(self, stated: Record) -> Message:
        message = Message(stated.get("role", "assistant"), self.text(stated.get("content")))
        if message.role == "tool":
            error = self.error(stated)
            message.call_id = stated.get("tool_call_id")
            message.text, message.failed = error or message.text or "", bool(error)
        elif message.role == "assistant":
            message.reasoning = self._reasoning(stated)
            message.tool_calls = [
                ToolRequest(call["function"], self.resolved(call.get("arguments")), call.get("id"))
                for call in stated.get("tool_calls") or []
            ]
        return message

    def text(self, content: Any) -> str | None:
        if type(content) is str and not content.startswith(_REFERENCES):
            return content or None
        if not isinstance(content, list):
            return str(self.resolved(content)) if content else None
        texts, media = [], []
        for part in content:
            if (kind := part.get("type")) == "text":
                texts.append(self.resolved(part["text"]))
            elif kind in _MEDIA:
                media.append(f"[{kind}]")
            elif kind not in ("reasoning", "tool_use", "data"):
                self._run.unread(f"content of the type {kind}")
        return "\n".join(texts or media) or None

    def result(self, event: Record) -> Any:
        """What a tool returned: text, a number, or one or more parts."""
        result = event.get("result")
        parts = [result] if isinstance(result, dict) else result
        if isinstance(parts, list) and all(isinstance(p, dict) and "type" in p for p in parts):
            return self.text(parts) or ""
        return self.resolved(result)

    def error(self, holder: Record) -> str | None:
        error = holder.get("error") or holder.get("tool_error")
        if isinstance(error, dict):
            error = error.get("message") or error.get("type")
        return self.text(error)

    def _reasoning(self, stated: Record) -> str | None:
        # A redacted part holds ciphertext.
        thoughts = [
            (not part.get("redacted") and part.get("reasoning")) or part.get("summary")
            for part in parts_of(stated, "reasoning")
        ] or [stated.get("reasoning")]
        return "\n".join(self.resolved(thought) for thought in thoughts if thought) or None


def parts_of(message: Record, kind: str) -> list[Record]:
    content = message.get("content")
    parts = content if isinstance(content, list) else []
    return [part for part in parts if part.get("type") == kind]
