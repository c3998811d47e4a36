"""A message's content, part by part, whichever shape each part is in."""

from typing import Any

from tracekit.formats._messages import (
    ai_sdk,
    anthropic,
    bedrock,
    gemini,
    langchain,
    openai_chat,
    openai_responses,
    otel,
)
from tracekit.formats._messages.draft import Draft, PartReader
from tracekit.formats.fields import Record, first, section


def read_content(content: Any, draft: Draft) -> None:
    if not isinstance(content, list) and not is_known_part(content):
        draft.say(content)
        return
    for part in content if isinstance(content, list) else [content]:
        read_part(part, draft)
    # With no part that is known it may be data, such as a structured answer, and is kept whole.
    if draft.unread and not (draft.texts or draft.media or draft.requests or draft.results):
        draft.say(content)


def read_part(part: Any, draft: Draft) -> None:
    if not isinstance(part, dict):
        draft.say(part)
    elif not isinstance(kind := part.get("type"), str):
        _read_keyed(part, draft)
    elif reader := reader_of(kind):
        reader(part, draft)
    elif not draft.attach(kind):
        draft.unread.append(kind)
        if isinstance(part.get("text"), str):
            draft.say(part["text"])


def reader_of(kind: str) -> PartReader | None:
    return (
        _PARTS.get(kind)
        or anthropic.reader_of(kind)
        or openai_responses.reader_of(kind)
        or ai_sdk.reader_of(kind)
    )


def is_known_part(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    if isinstance(kind := value.get("type"), str):
        return reader_of(kind) is not None
    return list(value) == ["text"] or any(key in _KEYED_PARTS for key in value)


def _read_keyed(part: Record, draft: Draft) -> None:
    keys = [key for key, value in part.items() if value is not None]
    known = "text" in keys
    if known:
        (draft.think if part.get("thought") else draft.say)(part["text"])
    for key in keys:
        if key in _KEYED_PARTS:
            _KEYED_PARTS[key](section(part, key), draft)
        known |= key in _KEYED_PARTS or draft.attach(key)
    if keys and not known:
        draft.unread.append(keys[0])


def _text(part: Record, draft: Draft) -> None:
    text = first(part, "text", "content", "value")
    # The Assistants API wraps a text with its annotations.
    draft.say(text.get("value", text) if isinstance(text, dict) else text)


_PARTS: dict[str, PartReader] = {
    **dict.fromkeys(("text", "input_text", "output_text", "text-plain"), _text),
    "message": lambda item, draft: read_content(item.get("content"), draft),
    "non_standard": lambda block, draft: read_part(block.get("value"), draft),
    **openai_chat.PARTS,
    **openai_responses.PARTS,
    **anthropic.PARTS,
    **langchain.PARTS,
    **ai_sdk.PARTS,
    **otel.PARTS,
}
_KEYED_PARTS = gemini.KEYED_PARTS | bedrock.KEYED_PARTS
