"""A recorded reply as OpenAI's chat and Responses APIs would send it, whole or as a stream."""

import json
import secrets
import time
from collections.abc import Iterator

from tracekit.recorder._answers import Json
from tracekit.runner import Reply, ToolRequest

_CUT_SHORT = {"length", "max_tokens", "max_output_tokens"}


def chat_completion(reply: Reply, request: Json) -> Json:
    message: Json = {"role": "assistant", "content": reply.text}
    if reply.tool_calls:
        message["content"] = reply.text or None
        message["tool_calls"] = [
            {"id": each.id or _id("call"), "type": "function", "function": _function(each)}
            for each in reply.tool_calls
        ]
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    reason = "length" if _is_cut_short(reply) else "tool_calls" if reply.tool_calls else "stop"
    return {
        "id": _id("chatcmpl"),
        "object": "chat.completion",
        "created": int(time.time()),
        "model": request.get("model"),
        "choices": [{"index": 0, "message": message, "finish_reason": reason, "logprobs": None}],
        "usage": _usage(reply, "prompt_tokens", "completion_tokens"),
    }


def chat_events(completion: Json, request: Json, /) -> Iterator[bytes]:
    (choice,) = completion["choices"]
    message = dict(choice["message"])
    calls = [call | {"index": n} for n, call in enumerate(message.pop("tool_calls", ()))]
    chunk = completion | {"object": "chat.completion.chunk", "usage": None}
    for delta in (message, *({"tool_calls": [call]} for call in calls), {}):
        reason = None if delta else choice["finish_reason"]
        yield _event(chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})
    if request.get("stream_options") and request["stream_options"].get("include_usage"):
        yield _event(chunk | {"choices": [], "usage": completion["usage"]})
    yield b"data: [DONE]\n\n"


def response(reply: Reply, request: Json) -> Json:
    items: list[Json] = [
        {"type": "function_call", "id": _id("fc"), "call_id": each.id or _id("call")}
        | _function(each)
        for each in reply.tool_calls
    ]
    if reply.text or not items:
        part = {"type": "output_text", "text": reply.text, "annotations": []}
        message = {"type": "message", "id": _id("msg"), "role": "assistant", "content": [part]}
        items.insert(0, message)
    cut = _is_cut_short(reply)
    return {
        "id": _id("resp"),
        "object": "response",
        "created_at": int(time.time()),
        "model": request.get("model"),
        "status": "incomplete" if cut else "completed",
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "output": [item | {"status": "completed"} for item in items],
        "parallel_tool_calls": request.get("parallel_tool_calls", True),
        "tool_choice": request.get("tool_choice", "auto"),
        "tools": request.get("tools", []),
        "usage": _usage(reply, "input_tokens", "output_tokens")
        | {"input_tokens_details": {"cached_tokens": 0}}
        | {"output_tokens_details": {"reasoning_tokens": 0}},
    }


def response_events(whole: Json, _request: Json, /) -> Iterator[bytes]:
    for number, (kind, fields) in enumerate(_response_steps(whole)):
        name = f"response.{kind}"
        data = {"type": name, "sequence_number": number, **fields}
        yield f"event: {name}\n".encode() + _event(data)


def _response_steps(whole: Json) -> Iterator[tuple[str, Json]]:
    begun: Json = whole | {"status": "in_progress", "output": [], "usage": None}
    yield "created", {"response": begun}
    yield "in_progress", {"response": begun}
    for index, item in enumerate(whole["output"]):
        at = {"output_index": index, "item_id": item["id"]}
        empty: Json = {"content": []} if item["type"] == "message" else {"arguments": ""}
        opening = item | empty | {"status": "in_progress"}
        yield "output_item.added", {"output_index": index, "item": opening}
        if item["type"] == "message":
            (part,) = item["content"]
            at["content_index"] = 0
            yield "content_part.added", at | {"part": part | {"text": ""}}
            yield "output_text.delta", at | {"delta": part["text"], "logprobs": []}
            yield "output_text.done", at | {"text": part["text"], "logprobs": []}
            yield "content_part.done", at | {"part": part}
        else:
            written = {"name": item["name"], "arguments": item["arguments"]}
            yield "function_call_arguments.delta", at | {"delta": item["arguments"]}
            yield "function_call_arguments.done", at | written
        yield "output_item.done", {"output_index": index, "item": item}
    yield whole["status"], {"response": whole}


def _function(request: ToolRequest) -> Json:
    given = request.arguments
    written = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    return {"name": request.name, "arguments": written}


def _usage(reply: Reply, sent: str, made: str) -> Json:
    """As recorded, so that a program's own token limits act as they did."""
    counts = {sent: reply.input_tokens or 0, made: reply.output_tokens or 0}
    return counts | {"total_tokens": sum(counts.values())}


def _is_cut_short(reply: Reply) -> bool:
    return str(reply.stop_reason).lower() in _CUT_SHORT


def _id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(12)}"


def _event(data: Json) -> bytes:
    return f"data: {json.dumps(data)}\n\n".encode()
