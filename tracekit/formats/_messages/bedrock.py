"""Amazon Bedrock's Converse API."""

from typing import Any

from tracekit.formats._messages.draft import Draft, PartReader, ignore, result_value
from tracekit.formats.fields import Record, section, word


def unwrap(raw: Record) -> list[Any] | None:
    """A whole response."""
    message = section(section(raw, "output"), "message")
    return [raw | message] if "role" in message and "role" not in raw else None


def _use(use: Record, draft: Draft) -> None:
    draft.ask(word(use, "name"), use.get("input"), word(use, "toolUseId"))


def _result(result: Record, draft: Draft) -> None:
    failed = result.get("status") == "error"
    draft.answer(word(result, "toolUseId"), None, result.get("content"), failed or None)


def _reasoning(block: Record, draft: Draft) -> None:
    draft.think((section(block, "reasoningText") or block).get("text"))


def _content(block: Record, draft: Draft) -> None:
    draft.say(result_value(block.get("content")))


KEYED_PARTS: dict[str, PartReader] = {
    "toolUse": _use,
    "toolResult": _result,
    "reasoningContent": _reasoning,
    "guardContent": lambda block, draft: draft.say(section(block, "text").get("text")),
    "citationsContent": _content,
    "searchResult": _content,
    **dict.fromkeys(("cachePoint", "toolAddition", "toolRemoval"), ignore),
}
