"""Puts a streamed answer together again, into the body that it would have had unstreamed."""

import json
import re
from collections import defaultdict
from typing import Any

from tracekit.recorder._answers import Json, dig, objects, parsed_arguments

_EVENT_END = re.compile(rb"\r\n\r\n|\n\n|\r\r")


class EventSplitter:
    """Cuts a stream of server-sent events at their ends, wherever its chunks happen to end."""

    def __init__(self) -> None:
        self._held = bytearray()

    def feed(self, chunk: bytes) -> list[bytes]:
        searched = max(0, len(self._held) - 3)
        self._held += chunk
        events, start = [], 0
        for end in _EVENT_END.finditer(self._held, searched):
            events.append(bytes(self._held[start : end.end()]))
            start = end.end()
        self._held = self._held[start:] if start else self._held
        return events

    def rest(self) -> bytes:
        rest, self._held = bytes(self._held), bytearray()
        return rest


class Assembly:
    """The answer so far. `ended` is set by the stream's last event, and `error` by a failure."""

    def __init__(self) -> None:
        self.ended = False
        self.error: str | None = None

    def take(self, event: bytes) -> Json:
        """Adds one server-sent event, and returns its data."""
        lines = (line[5:] for line in event.splitlines() if line.startswith(b"data:"))
        text = b"\n".join(lines).strip()
        self.ended |= text == b"[DONE]"
        try:
            data = json.loads(text)
        except ValueError:
            return {}
        if not isinstance(data, dict):
            return {}
        error = data.get("error") or dig(data, "response", "error")
        if error or data.get("type") == "error":
            self.ended, self.error = True, str(dig(error or data, "message") or error or data)
        else:
            self._add(data)
        return data

    def body(self) -> Json:
        raise NotImplementedError

    def _add(self, data: Json) -> None:
        raise NotImplementedError


class _Pieces:
    """Fields whose text comes a piece at a time."""

    def __init__(self) -> None:
        self._pieces: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, delta: object, *names: str) -> None:
        for name in names:
            if isinstance(piece := dig(delta, name), str):
                self._pieces[name].append(piece)

    def whole(self) -> dict[str, str]:
        return {name: "".join(pieces) for name, pieces in self._pieces.items()}


class ChatAssembly(Assembly):
    def __init__(self) -> None:
        super().__init__()
        self._top: Json = {}
        self._finish_reason: str | None = None
        self._message = _Pieces()
        self._calls: list[tuple[Json, _Pieces]] = []

    def _add(self, data: Json) -> None:
        self._top |= {key: data[key] for key in ("model", "usage", "service_tier") if data.get(key)}
        for choice in objects(data.get("choices")):
            if not choice.get("index"):
                self._finish_reason = choice.get("finish_reason") or self._finish_reason
                delta = choice.get("delta")
                self._message.add(delta, "content", "refusal", "reasoning_content", "reasoning")
                for piece in objects(dig(delta, "tool_calls")):
                    self._add_to_call(piece)

    def _add_to_call(self, piece: Json) -> None:
        """Some servers give no index, or 0 for every call, so a new id starts a new call."""
        fitting = (
            (head, pieces)
            for head, pieces in reversed(self._calls)
            if piece.get("index") in (None, head["index"])
            and (piece.get("id") or head["id"]) == head["id"]
        )
        if not (call := next(fitting, None)):
            call = {"index": piece.get("index"), "id": piece.get("id"), "name": None}, _Pieces()
            self._calls.append(call)
        head, pieces = call
        function = piece.get("function") or piece.get("custom")
        head["name"] = head["name"] or dig(function, "name")
        pieces.add(function, "arguments", "input")

    def body(self) -> Json:
        calls = [
            {"id": head["id"], "function": {"name": head["name"], **pieces.whole()}}
            for head, pieces in self._calls
        ]
        message = {**self._message.whole(), "tool_calls": calls}
        return {
            **self._top,
            "choices": [{"message": message, "finish_reason": self._finish_reason}],
        }


class ResponseAssembly(Assembly):
    def __init__(self) -> None:
        super().__init__()
        self._final: Json = {}
        self._items: list[Json] = []
        self._open_text = _Pieces()

    def _add(self, data: Json) -> None:
        match data:
            case {"type": "response.completed" | "response.incomplete", "response": dict(final)}:
                self.ended, self._final = True, final
            case {"type": "response.failed"}:
                self.ended, self.error = True, "the response failed"
            case {"response": {"background": True} as unfinished}:
                self._final = dict(unfinished)
            case {"type": "response.output_item.done", "item": dict(item)}:
                self._items.append(item)
                self._open_text = _Pieces()
            case {"type": "response.output_text.delta"}:
                self._open_text.add(data, "delta")

    def body(self) -> Json:
        unfinished = {
            "type": "message",
            "content": [{"text": self._open_text.whole().get("delta")}],
        }
        return {**self._final, "output": self._final.get("output") or [*self._items, unfinished]}


class MessageAssembly(Assembly):
    def __init__(self) -> None:
        super().__init__()
        self._usage: Json = {}
        self._stop_reason: str | None = None
        self._blocks: dict[int, tuple[Json, _Pieces]] = {}

    def _add(self, data: Json) -> None:
        match data:
            case {"type": "message_start", "message": {"usage": dict(usage)}}:
                # The output that is counted here is only the first token or so.
                self._usage = {**usage, "output_tokens": None}
            case {"type": "content_block_start", "index": int(at), "content_block": dict(block)}:
                self._blocks[at] = block, _Pieces()
                self._blocks[at][1].add(block, "text", "thinking")
            case {"type": "content_block_delta", "index": int(at)} if at in self._blocks:
                self._blocks[at][1].add(data.get("delta"), "text", "thinking", "partial_json")
            case {"type": "message_delta"}:
                self._stop_reason = dig(data, "delta", "stop_reason")
                if isinstance(later := data.get("usage"), dict):
                    self._usage |= {name: n for name, n in later.items() if n is not None}
            case {"type": "message_stop"}:
                self.ended = True

    def body(self) -> Json:
        content = []
        for start, pieces in self._blocks.values():
            block: dict[str, Any] = start | pieces.whole()
            if written := block.pop("partial_json", None):
                block["input"] = parsed_arguments(written)
            content.append(block)
        return {"content": content, "stop_reason": self._stop_reason, "usage": self._usage}
