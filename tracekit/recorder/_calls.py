"""Starts model calls and tool calls under a block, once its run's supervision admits them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from tracekit._events import as_text
from tracekit.errors import TracekitError
from tracekit.recorder._context import Scope
from tracekit.recorder._handles import LlmCall, ToolCall
from tracekit.recorder._payloads import encode_payload
from tracekit.recorder._trace import Trace
from tracekit.supervision import estimate_tokens

ASSUMED_OUTPUT_CAP = 1024


def begin_llm_call(
    parent: Scope,
    messages: object,
    *,
    messages_are: str,
    model: str | None,
    provider: str | None,
    tools: object,
    max_tokens: int | None,
    reserve: int | None = None,
) -> LlmCall:
    if messages_are not in ("history", "new"):
        raise TracekitError(f'messages_are must be "history" or "new"; got {messages_are!r}.')
    trace, gate = parent.run.trace, parent.run.gate
    request = encode_payload(
        {"messages": messages, "messages_are": messages_are, "model": model, "provider": provider}
    )
    if gate.metered and reserve is None:
        reserve = estimate_tokens(messages, tools) + (max_tokens or ASSUMED_OUTPUT_CAP)
    with gate.admission():
        hold = gate.reserve(parent.event, parent.agent, reserve or 0)
        event = trace.append("llm_call", parent.event, request)
        return LlmCall(trace, gate, event, hold, parent.requests, parent.event)


@contextmanager
def tool_call(
    parent: Scope, name: str, arguments: object, tool_call_id: str | None
) -> Iterator[ToolCall]:
    trace, gate = parent.run.trace, parent.run.gate
    tool = {"tool_name": name, "tool_call_id": tool_call_id}
    request = encode_payload({**tool, "arguments": {} if arguments is None else arguments})
    with gate.admission():
        event = trace.append("tool_call", parent.event, request)
    with answering(trace, event, tool) as call:
        yield call


@contextmanager
def answering(trace: Trace, event: int, tool: Mapping[str, object]) -> Iterator[ToolCall]:
    call = ToolCall()
    try:
        yield call
    except BaseException as error:
        call.output = trace.secrets.cut(f"{type(error).__name__}: {as_text(error)}")
        call.failed = True
        raise
    finally:
        trace.emit(
            "tool_result", event, {**tool, "result": call.output, "error": bool(call.failed)}
        )
