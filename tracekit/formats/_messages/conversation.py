"""From a list of messages, items or whole responses to one `Message` for each thing said."""

from collections.abc import Iterable, Iterator
from typing import Any

from tracekit._usage.replies import usage_of
from tracekit.formats._builder.parts import Message
from tracekit.formats._messages import (
    ai_sdk,
    bedrock,
    gemini,
    langchain,
    openai_chat,
    openai_responses,
)
from tracekit.formats._messages.content import is_known_part, read_content, read_part
from tracekit.formats._messages.draft import Draft, Role
from tracekit.formats._messages.facts import stated_reply
from tracekit.formats.fields import Record, first, section, word

_ROLES: dict[str, Role] = {
    "system": "system", "developer": "system",
    "user": "user", "human": "user",
    "assistant": "assistant", "model": "assistant", "ai": "assistant", "gpt": "assistant",
    "tool": "tool", "function": "tool", "ipython": "tool", "observation": "tool",
    "tool_response": "tool", "tool_result": "tool", "tool_call": "assistant",
}  # fmt: skip
_CONTENT_KEYS = ("content", "parts", "text", "tool_calls", "function_call", "refusal")
_SPEAKERS = ("system", "user", "assistant")
_DEEPEST_ENVELOPE = 4


def normalise(raw_messages: Iterable[Any]) -> Iterator[Message]:
    """One assistant message for each model call, and one tool message for each result.

    Nothing makes it raise. What it does not understand is named in a message's `unread`.
    """
    reply: Draft | None = None
    # An item that is not understood may be an action, so it is named on the reply beside it.
    unknown: list[str] = []
    for draft in _drafts(raw_messages):
        if isinstance(draft, str):
            (reply.unread if reply else unknown).append(draft)
            continue
        if (
            isinstance(draft, Draft)
            and draft.is_item
            and draft.role == "tool"
            and not draft.results
        ):
            continue
        if reply and isinstance(draft, Draft) and _continues(reply, draft):
            reply.extend(draft)
            continue
        if reply:
            yield from _messages(reply)
            reply = None
        if isinstance(draft, Message):
            yield draft
        elif draft.role == "assistant":
            reply = draft
            reply.unread, unknown = unknown + reply.unread, []
        else:
            yield from _messages(draft)
    if reply:
        yield from _messages(reply)
    if unknown:
        yield Message("system", unread=unknown)


def plain_text(raw: Any) -> str | None:
    """The words of a message that is a role and one text. Most are, so they take a short cut."""
    if type(raw) is not dict or len(raw) != 2 or raw.get("role") not in _SPEAKERS:
        return None
    content = raw.get("content") or raw.get("parts")
    if type(content) is list and len(content) == 1 and type(part := content[0]) is dict:
        is_text = len(part) == 2 and part.get("type") == "text"
        content = (part.get("text") or part.get("content")) if is_text else None
    return content if type(content) is str else None


def is_message(raw: Any) -> bool:
    """Whether `raw` is a message, an item or a response in a shape that is known."""
    return isinstance(raw, dict) and all(
        isinstance(inner, dict) and (_has_role_and_content(inner) or _is_item(inner))
        for inner in _unwrapped(raw)
    )


def _drafts(raw_messages: Iterable[Any]) -> Iterator[Draft | Message | str]:
    for outer in raw_messages:
        if isinstance(outer, Message):
            yield outer
        elif (text := plain_text(outer)) is None:
            yield from (
                raw if isinstance(raw, Message) else _read(raw) for raw in _unwrapped(outer)
            )
        elif outer["role"] == "assistant":
            # Items that follow may be more of this reply.
            yield Draft("assistant", texts=[text])
        else:
            yield Message(outer["role"], text)


def _has_role_and_content(raw: Record) -> bool:
    if not raw.get("role"):
        return isinstance(raw.get("parts"), list) and any(map(is_known_part, raw["parts"]))
    return _role_name(raw) in _ROLES and any(key in raw for key in _CONTENT_KEYS)


def _role_name(raw: Record) -> str:
    """Python writes a member of an enum as `MessageRole.USER`."""
    return str(raw.get("role") or "user").lower().rpartition("role.")[2].replace("-", "_")


def _unwrapped(raw: Any, depth: int = 0) -> Iterator[Any]:
    if isinstance(raw, dict) and depth < _DEEPEST_ENVELOPE:
        for unwrap in _ROLE_ENVELOPES if "role" in raw else _ENVELOPES:
            if (inside := unwrap(raw)) is not None:
                for inner in inside:
                    yield from _unwrapped(inner, depth + 1)
                return
    yield raw


def _unwrap_plain(raw: Record) -> list[Any] | None:
    if "role" in section(raw, "message"):
        return [raw | raw["message"]]
    if "from" in raw and "value" in raw:
        return [{"role": raw["from"], "content": raw["value"]}]
    return None


def _is_item(raw: Record) -> bool:
    return "type" in raw and is_known_part(raw)


def _read(raw: Any) -> Draft | str:
    """The message or, if it is none, a name for it."""
    if isinstance(raw, list) and len(raw) == 2 and str(raw[0]) in _ROLES:
        raw = {"role": raw[0], "content": raw[1]}
    if not isinstance(raw, dict):
        draft = Draft("user")
        read_content(raw, draft)
        return draft
    if not raw.get("role") and "parts" not in raw:
        return _read_item(raw)
    named = _role_name(raw)
    draft = Draft(_ROLES.get(named, "user"), raw)
    if named not in _ROLES:
        draft.facts = {"name": str(raw["role"])} | raw
        draft.unread.append(f"role {named}")
    content = raw.get("parts") or first(raw, "content", "text")
    if draft.role == "tool" and not _holds_results(raw, content):
        openai_chat.read_result(raw, draft)
        return draft
    read_content(content, draft)
    if draft.role == "assistant":
        draft.is_item = openai_responses.is_reply_message(raw)
        openai_chat.read_fields(raw, draft)
    if named == "tool_call":
        # Such a message is the rest of the reply before it.
        draft.is_item = True
        if not draft.requests:
            draft.unread.append("tool calls written as text")
    return draft


def _read_item(raw: Record) -> Draft | str:
    if not _is_item(raw):
        return word(raw, "type") or "a message with no role"
    draft = Draft("assistant", is_item=True)
    draft.facts = {key: raw[key] for key in ("usage", "model", "service_tier") if key in raw}
    if raw["type"] in ("text", "input_text"):
        draft.role = "user"
    read_part(raw, draft)
    if not (draft.requests or draft.texts or raw["type"] in ("reasoning", "thinking", "message")):
        draft.role = "tool"
    return draft


def _holds_results(message: Record, content: Any) -> bool:
    """Whether a tool message's parts are results, each naming its call, or are one result."""
    if not (message.get("parts") or isinstance(content, list)):
        return False
    probe = Draft("tool")
    read_content(content, probe)
    says_nothing = bool(content) and not (probe.text or probe.unread or probe.requests)
    return bool(probe.results) or (says_nothing and set(message) <= {"role", "content", "parts"})


def _continues(reply: Draft, draft: Draft) -> bool:
    """Whether `draft` is more of the same model call."""
    if draft.role != "assistant":
        return False
    if not (reply.is_item or draft.is_item):
        # A streamed reply may be saved a block a line, each line with the reply's id.
        reply_id = word(reply.facts, "id")
        if reply_id is None or reply_id != word(draft.facts, "id") or reply.results:
            return False
        # A gateway may give every reply one id, but only one request has a given input.
        inputs = {usage.input for each in (reply, draft) if (usage := usage_of(each.facts))}
        return len(inputs - {None, 0}) < 2
    usages = usage_of(reply.facts), usage_of(draft.facts)
    if None not in usages and usages[0] != usages[1]:
        return False
    return draft.is_item or not (reply.texts or reply.requests)


def _messages(draft: Draft) -> Iterator[Message]:
    name = word(draft.facts, "name")
    if draft.role == "assistant":
        reply = stated_reply(
            draft.facts | {"output": draft.hosted} if draft.hosted else draft.facts
        )
        reply.text, reply.name, reply.unread = draft.text, name, tuple(draft.unread)
        reply.reasoning = "\n".join(draft.thoughts) or None
        reply.tool_calls = tuple(draft.requests)
        yield reply
        yield from draft.results
        return
    yield from draft.results
    if draft.requests:
        draft.unread.append(f"a tool call by the {draft.role}")
    if draft.text is not None or draft.unread:
        role = "user" if draft.role == "tool" else draft.role
        yield Message(role, draft.text, name, unread=tuple(draft.unread))


_ROLE_ENVELOPES = (ai_sdk.unwrap,)
_ENVELOPES = (
    langchain.unwrap,
    openai_chat.unwrap,
    openai_responses.unwrap,
    gemini.unwrap,
    bedrock.unwrap,
    _unwrap_plain,
)
