"""Finds the messages in a span. What is inside a message is left to the one normaliser."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from tracekit._derive.spans.attributes import Attributes, Numbered
from tracekit._derive.spans.values import Record, is_withheld, parsed, record
from tracekit.formats import Message, is_message, normalise
from tracekit.formats.fields import objects

Event = tuple[str, Record]
"""A span event or a log record: its name, and its attributes and body together."""

_EVENT_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
# OpenInference names each level of a flattened message once more.
_WRAPPERS = {"message", "message_content", "tool_call"}
_RENAMED = {
    "contents": ("parts",),
    "function_call_name": ("function_call", "name"),
    "function_call_arguments_json": ("function_call", "arguments"),
}
_BLOCK_KEYS = {"text", "toolUse", "toolResult", "reasoningContent", "image", "document", "json"}
_BLOCK_TYPES = {"text", "input_text", "output_text", "image", "image_url", "tool_use"}
_BLOCK_TYPES |= {"tool_result", "thinking"}
_START_OF_MESSAGES = re.compile(r"""\[?\{.{0,200}?["'](role|parts|choices|messages)["']:""")
_HISTORY_KEYS = ("messages", "contents", "input", "prompt", "prompts")
_SYSTEM_KEYS = ("system", "instructions", "system_instruction", "systemInstruction")


class Flattened(NamedTuple):
    """A message as numbered attributes hold it, by the path of each field."""

    fields: Record

    def rebuilt(self) -> Record:
        return _unflattened(self.fields)


def sent_messages(attributes: Attributes, events: list[Event]) -> list[Any]:
    """What a model was sent, as raw messages or `Flattened` ones."""
    sent = next(filter(None, map(_request, attributes.values("sent"))), None)
    sent = sent or event_messages(events)
    sent = sent or next(filter(None, map(_request, attributes.values("input"))), [])
    if system := system_messages(attributes):
        first = [each.rebuilt() if type(each) is Flattened else record(each) for each in sent[:1]]
        if not any(each.get("role") in ("system", "developer") for each in first):
            sent = system + sent
    return sent


def system_messages(attributes: Attributes) -> list[Record]:
    return [_system_message(parsed(value)) for value in attributes.values("system")[:1]]


def reply_messages(attributes: Attributes, events: list[Event]) -> list[Message]:
    """A model's reply as one message, then the results of any tools that its provider ran."""
    raws = next(filter(None, map(_response, attributes.values("replied"))), None)
    raws = raws or choice_messages(events) or _ai_sdk_reply(attributes.raw)
    raws = raws or next(filter(None, map(_response, attributes.values("output"))), [])
    messages = list(normalise(raws)) if raws else []
    if len(messages) == 1 and messages[0].role == "assistant":
        return messages
    parts = [each for each in messages if each.role == "assistant"]
    if not parts:
        return []
    reply = parts[0]
    for part in parts[1:]:
        reply.text = "\n".join(filter(None, (reply.text, part.text))) or None
        reply.reasoning = "\n".join(filter(None, (reply.reasoning, part.reasoning))) or None
        reply.tool_calls = (*reply.tool_calls, *part.tool_calls)
        reply.stop_reason = part.stop_reason or reply.stop_reason
    return [reply, *(each for each in messages if each.role == "tool")]


def response_body(attributes: Attributes) -> Record:
    """The provider's whole response, where a span keeps it. It may know more than the span."""
    for value in attributes.values("replied", "output"):
        may_be_one = type(value) is dict or (type(value) is str and value.startswith("{"))
        if may_be_one and (body := record(parsed(value))):
            return record(next(iter(_generations(body)), None)) or body
    return {}


def is_cut_off(attributes: Attributes) -> bool:
    """Exporters cut long values, which leaves messages that are no JSON."""
    values = attributes.values("sent", "replied", "input", "output")
    texts = (
        parsed(each) for each in values if type(each) is str and _START_OF_MESSAGES.match(each)
    )
    return any(type(text) is str for text in texts)


def _is_words(text: str) -> bool:
    return bool(text) and not _START_OF_MESSAGES.match(text)


def event_messages(events: list[Event]) -> list[Record]:
    return [
        _with_blocks({"role": _EVENT_ROLES[name], "tool_call_id": fields.get("id")} | fields)
        for name, fields in events
        if name in _EVENT_ROLES
    ]


def choice_messages(events: list[Event]) -> list[Record]:
    for name, fields in reversed(events):
        if name == "gen_ai.choice" and not fields.get("index"):
            message = fields.get("message", fields.get("content"))
            if type(message) is str and message.startswith("{") and is_message(parsed(message)):
                message = parsed(message)
            message = message if isinstance(message, dict) else {"content": message}
            beside = {key: fields[key] for key in ("finish_reason", "tool_calls") if key in fields}
            return [_with_blocks({"role": "assistant"} | beside | message)]
    return []


def message_list(value: Any) -> list[Any]:
    """`value` as a list of messages; empty if it is something else."""
    if isinstance(value, Numbered):
        return list(map(_unflattened, value.items()))
    items = value if isinstance(value, list) else [value]
    if _starts_with_a_role(items):
        return items
    # LangChain sends a batch of conversations, which has one.
    if len(items) == 1 and isinstance(items[0], list):
        items = items[0]
    return items if items and (is_message(items[0]) or is_message(items[-1])) else []


def _starts_with_a_role(value: Any) -> bool:
    """The common case, which needs no search for a wrapper."""
    return type(value) is list and bool(value) and type(value[0]) is dict and "role" in value[0]


def _request(value: Any) -> list[Any]:
    if isinstance(value, Numbered):
        return list(map(Flattened, value.items()))
    value = parsed(value)
    if type(value) is str:
        return [{"role": "user", "content": value}] if _is_words(value) else []
    if type(value) is not dict or "role" in value:
        return message_list(value)
    body = record(value.get("kwargs")) if "args" in value else value
    settings = record(body.get("config")) | body
    system = [_system_message(settings[key]) for key in _SYSTEM_KEYS if settings.get(key)]
    for key in _HISTORY_KEYS:
        history = body.get(key)
        if type(history) is list and len(history) == 1 and type(history[0]) is str:
            history = history[0]
        if type(history) is not dict and (messages := _request(history)):
            return system[:1] + messages
    return []


def _response(value: Any) -> list[Any]:
    if isinstance(value, Numbered):
        messages = message_list(value)
        return [{"role": "assistant"} | each for each in messages]
    data = parsed(value)
    if _starts_with_a_role(data):
        return list(data)
    if type(data) is str:
        return [{"role": "assistant", "content": data}] if _is_words(data) else []
    if type(data) is dict:
        if not data:
            return []
        if is_message(data.get("content")) and "role" not in data:
            return [data | {"role": "assistant", "content": None} | data["content"]]
        if generations := _generations(data):
            return generations
        for key in ("output", "outputs", "messages"):
            if not is_message(data) and (messages := message_list(data.get(key))):
                return messages
    first = next(iter(objects(data)), {})
    if "message" in first and "role" not in first:
        return [{"choices": data}]
    if isinstance(first.get("content"), dict) and "role" not in first:
        return [{"candidates": data}]
    if "tool.name" in first:  # any-agent's list of requests
        calls = [{"name": c.get("tool.name"), "args": c.get("tool.args")} for c in objects(data)]
        return [{"role": "assistant", "tool_calls": calls}]
    if "role" not in first and _are_blocks(data):
        return [{"role": "assistant", "content": data}]
    return message_list(data) or [{"role": "assistant", "content": value}]


def _generations(body: Record) -> list[Any]:
    """The reply in LangChain's result of a call."""
    generations = body.get("generations")
    if not isinstance(generations, list) or not generations:
        return []
    first = next(iter(objects(generations[0]) or objects(generations)), {})
    return [first.get("message") or {"role": "assistant", "content": first.get("text")}]


def _ai_sdk_reply(raw: Record) -> list[Record]:
    calls = parsed(raw.get("ai.response.toolCalls"))
    text = raw.get("ai.response.text", raw.get("ai.response.object"))
    if calls is None and text is None:
        return []
    reasoning = raw.get("ai.response.reasoning")
    return [{"role": "assistant", "content": text, "tool_calls": calls, "reasoning": reasoning}]


def _system_message(content: Any) -> Record:
    if isinstance(content, dict) and ("parts" in content or "content" in content):
        return content | {"role": "system"}
    return {"role": "system", "content": content}


def _unflattened(fields: Record) -> Record:
    message: dict[Any, Any] = {}
    is_nested = False
    for path, value in fields.items():
        *outer, last = _steps(path)
        node = message
        for step in outer:
            is_nested = True
            if not isinstance(node.get(step), dict):
                node[step] = {}
            node = node[step]
        node[last] = value
    return _with_blocks(_with_lists(message) if is_nested else message)


@lru_cache(maxsize=4096)
def _steps(path: str) -> tuple[str | int, ...]:
    steps: list[str | int] = []
    *outer, last = path.split(".", 8)
    for step in (*(each for each in outer if each not in _WRAPPERS), last):
        is_place = steps and step.isdecimal() and len(step) < 7
        steps += [int(step)] if is_place else _RENAMED.get(step, (step,))
    return tuple(steps)


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if node and all(type(key) is int for key in node):
        return [_with_lists(node[key]) for key in sorted(node)]
    return {str(key): _with_lists(v) if type(v) is dict else v for key, v in node.items()}


def _with_blocks(message: Record) -> Record:
    """An attribute cannot hold a list of content blocks, so they come as JSON text."""
    content = message.get("content")
    if is_withheld(content):
        message.pop("content", None)
    elif type(content) is str and content.startswith("[{") and _are_blocks(data := parsed(content)):
        message["content"] = data
    if type(message.get("tool_calls")) is str:
        message["tool_calls"] = parsed(message["tool_calls"])
    return message


def _are_blocks(value: Any) -> bool:
    return isinstance(value, list) and any(
        str(block["type"]) in _BLOCK_TYPES if "type" in block else block.keys() <= _BLOCK_KEYS
        for block in objects(value)
    )
