"""The events of the OpenHands SDK, as a thread."""

from tracekit.formats import Message, ToolRequest
from tracekit.formats.fields import Record, amount, first, objects, section, word
from tracekit.formats.threads import Reply, Thread

_WORDLESS = (
    "ConversationStateUpdateEvent", "CondensationRequest", "CondensationSummaryEvent", "TokenEvent",
    "LLMCompletionLogEvent", "HookExecutionEvent", "StreamingDeltaEvent",
)  # fmt: skip


def is_event(record: Record) -> bool:
    kind = str(record.get("kind"))
    is_kind = kind.endswith("Event") or kind.startswith(("Condensation", "UserReject"))
    return is_kind and {"id", "source", "timestamp"} <= record.keys()


def read_event(event: Record, thread: Thread) -> None:
    kind, at, call_id = word(event, "kind"), word(event, "timestamp"), word(event, "tool_call_id")
    message = section(event, "llm_message")
    if kind == "SystemPromptEvent":
        thread.instruct(word(section(event, "system_prompt"), "text"), at)
    elif kind == "MessageEvent" and event.get("source") != "agent":
        thread.tell(message.get("content"), at, by_harness=event.get("source") != "user")
    elif kind in ("MessageEvent", "ActionEvent"):
        _read_reply(event | message, thread)
    elif kind == "ObservationEvent":
        seen = section(event, "observation")
        output = first(seen, "content", "output", "message")
        code = amount((section(seen, "metadata") | seen).get("exit_code"))
        failed = bool(seen.get("is_error") or seen.get("error") or code)
        thread.answer(call_id, seen if output is None else thread.words(output), at, failed=failed)
    elif kind == "UserRejectObservation":
        by_user = event.get("rejection_source") != "hook"
        thread.answer(call_id, event.get("rejection_reason"), at, failed=True, declined=by_user)
    elif kind == "AgentErrorEvent":
        thread.answer(call_id, event.get("error"), at, failed=True)
    elif kind == "ConversationErrorEvent":
        thread.error = ": ".join(filter(None, (word(event, "code"), word(event, "detail"))))
    elif kind in ("PauseEvent", "InterruptEvent", "Condensation"):
        thread.note("compaction" if kind == "Condensation" else "interrupted", at)
    elif kind not in _WORDLESS:
        thread.unread.append(f"an event of the kind {kind}")


def _read_reply(event: Record, thread: Thread) -> None:
    """The actions of one response follow each other, and share its id."""
    response, at = word(event, "llm_response_id"), word(event, "timestamp")
    reply = thread.steps[-1] if thread.steps else None
    if not (response and isinstance(reply, Reply) and reply.name.endswith(f" {response}")):
        said = Message("assistant", thread.words(first(event, "thought", "content") or None), at=at)
        thoughts = (word(each, "thinking") for each in objects(event.get("thinking_blocks")))
        said.reasoning = word(event, "reasoning_content") or next(thoughts, None)
        reply = thread.add(Reply(f"{at} {response or word(event, 'id')}", said))
        thread.output = None
    if event["kind"] == "ActionEvent":
        action, call = section(event, "action"), section(event, "tool_call")
        parsed = {key: value for key, value in action.items() if key != "kind"}
        arguments = parsed or (section(call, "function") or call).get("arguments")
        request = ToolRequest(word(event, "tool_name"), arguments, word(event, "tool_call_id"))
        reply.message.tool_calls = [*reply.message.tool_calls, request]
        thread.output = word(action, "message") if request.name == "finish" else None
