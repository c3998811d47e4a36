"""A message while its parts are being read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from tracekit.formats._builder.parts import Incident, Message, ToolRequest
from tracekit.formats.fields import Record, as_text, first, starts_as_error

Role = Literal["system", "user", "assistant", "tool"]

# Parts that hold no words, by their type or, where a shape has no types, by their key.
_MEDIA = {
    "image": (
        "image", "image_url", "input_image", "output_image", "image_file", "image-data",
        "image-url", "computer_screenshot",
    ),
    "audio": ("audio", "input_audio", "output_audio", "audio_url"),
    "video": ("video", "video_url", "input_video"),
    "file": (
        "file", "input_file", "document", "container_upload", "blob", "uri", "media", "binary",
        "file-data", "file-url", "file-id", "inlineData", "inline_data", "fileData", "file_data",
    ),
}  # fmt: skip
_MEDIUM = {name: medium for medium, names in _MEDIA.items() for name in names}
_TEXT_TYPES = ("text", "input_text", "output_text")


@dataclass(slots=True)
class Draft:
    role: Role
    # The object that states the message's model, usage and the like.
    facts: Record = field(default_factory=dict)
    # Whether it is an item of a reply, which may be given as several in a row.
    is_item: bool = False
    texts: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    media: list[str] = field(default_factory=list)
    requests: list[ToolRequest] = field(default_factory=list)
    results: list[Message] = field(default_factory=list)
    # The items of tools that the provider ran, some of which have a fee.
    hosted: list[Record] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)

    def say(self, text: Any) -> None:
        if text is not None:
            self.texts.append(as_text(text))

    def think(self, text: Any) -> None:
        if isinstance(text, str) and text and text not in self.thoughts:
            self.thoughts.append(text)

    def ask(
        self, name: str | None, arguments: Any, call_id: str | None, alias: str | None = None
    ) -> None:
        """`alias` is a second id, by which the result may name the call."""
        other_id = alias if call_id not in (None, alias) else None
        self.requests.append(ToolRequest(name, arguments, call_id or alias, other_id))

    def answer(
        self, call_id: str | None, name: str | None, content: Any, failed: bool | None = None
    ) -> None:
        """Where nothing says whether the call `failed`, the start of its result tells."""
        value = result_value(content)
        failed = starts_as_error(value) if failed is None else failed
        text = value if isinstance(value, str) else None
        self.results.append(
            Message("tool", text, name, call_id=call_id, result=value, failed=failed)
        )

    def decline(self, call_id: str | None, name: str | None, reason: str) -> None:
        self.answer(call_id, name, reason, failed=True)
        self.results[-1].incident = Incident("declined")

    def attach(self, kind: str) -> bool:
        if kind in _MEDIUM:
            self.media.append(_MEDIUM[kind])
        return kind in _MEDIUM

    def extend(self, other: "Draft") -> None:
        self.facts = self.facts | {key: value for key, value in other.facts.items() if value}
        self.is_item = self.is_item and other.is_item
        self.texts += other.texts
        self.thoughts += other.thoughts
        self.media += other.media
        self.requests += other.requests
        self.results += other.results
        self.hosted += other.hosted
        self.unread += other.unread

    @property
    def text(self) -> str | None:
        lines = self.texts or [f"[{medium}]" for medium in self.media]
        return "\n".join(lines) if lines else None


PartReader = Callable[[Record, Draft], None]


def ignore(part: Record, draft: Draft) -> None:
    """For a part that is known, and says nothing: a cache mark, a citation, a list of tools."""


def result_value(content: Any) -> Any:
    """A tool's result, out of its content parts if it is in any. Other lists are data."""
    if not isinstance(content, list) or not content:
        return content
    values, media = [], []
    for part in content:
        if not isinstance(part, dict):
            return content
        kind = part.get("type") or (next(iter(part)) if len(part) == 1 else None)
        if kind in (*_TEXT_TYPES, "json"):
            values.append(first(part, "text", "json", "content"))
        elif isinstance(kind, str) and kind in _MEDIUM:
            media.append(f"[{_MEDIUM[kind]}]")
        elif kind != "cachePoint":
            return content
    if None in values or not (values or any(map(_holds_medium, content))):
        return content
    return values[0] if len(values) == 1 else "\n".join(map(as_text, values or media))


def _holds_medium(part: Record) -> bool:
    """`{"type": "file", "name": "a.py"}` is a row of a listing, not an attachment."""
    return any(key in part for key in ("source", "data", "base64", "image_url", "image", "file_id"))
