"""Reads a model's answer from the body that its API sent, with no SDK.

Compatible servers leave fields out and give them odd types, so nothing here trusts a shape.
"""

import json
from dataclasses import dataclass, field
from typing import Any

from tracekit._usage.replies import dig as dig
from tracekit._usage.replies import usage_of
from tracekit._usage.rule import Usage, event_fields, for_model
from tracekit.recorder._payloads import given

Json = dict[str, Any]


@dataclass
class Answer:
    """The fields of an `llm_response` event."""

    text: object = None
    tool_calls: list[Any] = field(default_factory=list)
    stop_reason: str | None = None
    usage: Usage = field(default_factory=Usage)
    reasoning: str | None = None
    # The id of a response that is still being made in the background.
    waits_as: str | None = None

    @property
    def tokens(self) -> int | None:
        usages = [self.usage, *(other for _, other in self.usage._other_calls)]
        counts = [count for usage in usages for count in (usage.input, usage.output)]
        return None if None in counts else sum(filter(None, counts))

    @property
    def payload(self) -> dict[str, object]:
        said = {"text": self.text, "tool_calls": self.tool_calls, "stop_reason": self.stop_reason}
        known = given(**event_fields(self.usage), reasoning=self.reasoning or None)
        return {**said, "usage": None, **known}


def objects(value: object) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def parsed_arguments(sent: object) -> object:
    """Arguments stay text if the model wrote invalid JSON."""
    try:
        return json.loads(sent or "{}") if isinstance(sent, str | None) else sent
    except (ValueError, RecursionError):
        return sent


def read_chat(body: Json) -> Answer:
    """A chat completion. Of several choices, the first is the answer."""
    choice = next(iter(objects(body.get("choices"))), {})
    message = choice.get("message")
    content = dig(message, "content") or dig(message, "refusal")
    reasoning = dig(message, "reasoning_content") or dig(message, "reasoning")
    return Answer(
        content if isinstance(content, str) else _joined(objects(content), "text"),
        [
            _request(call.get("id"), call.get("function") or call.get("custom"))
            for call in objects(dig(message, "tool_calls"))
        ],
        choice.get("finish_reason"),
        _usage(body),
        reasoning if isinstance(reasoning, str) else None,
    )


def read_response(body: Json) -> Answer:
    """A response of OpenAI's Responses API."""
    items = objects(body.get("output"))

    def parts(kind: str, *names: str) -> list[Json]:
        chosen = (item for item in items if item.get("type") == kind)
        return [part for item in chosen for name in names for part in objects(item.get(name))]

    said = parts("message", "content")
    return Answer(
        _joined(said, "text") or _joined(said, "refusal"),
        [_request(item["call_id"], item) for item in items if item.get("call_id")],
        dig(body, "incomplete_details", "reason") or body.get("status"),
        _usage(body),
        _joined(parts("reasoning", "summary", "content"), "text", "\n"),
        body.get("id") if body.get("status") in ("queued", "in_progress") else None,
    )


def read_compaction(body: Json) -> Answer:
    """Its output is the earlier conversation, shortened, and nothing newly said or asked for."""
    return Answer(stop_reason="compaction", usage=_usage(body))


def read_message(body: Json) -> Answer:
    """A message of Anthropic's API."""
    blocks = objects(body.get("content"))
    return Answer(
        _joined(blocks, "text"),
        [_request(block.get("id"), block) for block in blocks if block.get("type") == "tool_use"],
        body.get("stop_reason"),
        _usage(body),
        _joined(blocks, "thinking", "\n"),
    )


def _usage(body: Json) -> Usage:
    usage, left_out = for_model(usage_of(body) or Usage(), str(body.get("model")))
    usage._unread += ("total_tokens",) if left_out else ()
    return usage


def _request(call_id: object, call: object) -> Json:
    held = (dig(call, name) for name in ("arguments", "input", "action"))
    arguments = parsed_arguments(next((each for each in held if each is not None), None))
    return {"id": call_id, "name": dig(call, "name") or dig(call, "type"), "arguments": arguments}


def _joined(parts: list[Json], name: str, separator: str = "") -> str:
    return separator.join(part[name] for part in parts if isinstance(part.get(name), str))
