"""AutoGen AgentChat's messages and events, as a task's result or a saved state holds them."""

from collections.abc import Iterator

from tracekit.formats import Message, ToolRequest, read_usage
from tracekit.formats._readers.chat.turns import PERSON, Turn
from tracekit.formats.fields import Record, as_text, first, objects, section, starts_as_error, word

# These repeat a message, or say only whose turn it is.
_SILENT = (
    "ModelClientStreamingChunkEvent", "SelectSpeakerEvent", "SelectorEvent",
    "UserInputRequestedEvent", "ResetMessage",
)  # fmt: skip
_FROM_NO_MODEL = ("ToolCallSummaryMessage", "HandoffMessage", "StopMessage")
_CODE_TOOL = "execute_code"


def wrote(raw: Record) -> bool:
    kind = str(raw.get("type"))
    is_typed = kind.endswith(("Message", "Event")) and "content" in raw and "role" not in raw
    return (is_typed and kind == "SystemMessage") or (
        isinstance(raw.get("source"), str) and (is_typed or "models_usage" in raw)
    )


def from_team_state(state: Record) -> Record | None:
    """The manager's thread is the chat. Each member's state repeats what it saw of that."""
    for member in objects(list(section(state, "agent_states").values())):
        if isinstance(thread := member.get("message_thread"), list):
            # Magentic-One clears its thread when it makes a plan, and keeps the task beside it.
            if member.get("task") and all(raw.get("source") != "user" for raw in objects(thread)):
                task = {"source": "user", "type": "TextMessage", "content": member["task"]}
                thread = [task, *thread]
            return {"team_id": state.get("team_id"), "messages": thread}
    return None


def turns_of(raws: list[Record]) -> list[Turn]:
    people = {raw.get("source") for raw in raws if raw.get("type") == "UserInputRequestedEvent"}
    is_metered = any(raw.get("models_usage") for raw in raws)
    turns, thought, source = [], None, "assistant"
    for raw in raws:
        kind, content, at = word(raw, "type") or "", raw.get("content"), raw.get("created_at")
        source = word(raw, "source") or source
        message = Message("assistant", _text(content), source, at=at)
        if kind == "ThoughtEvent":
            thought = message.text
        elif results := list(_results(raw)):
            turns += [Turn("result", source, result) for result in results]
        elif kind in ("SystemMessage", "MemoryQueryEvent"):
            turns.append(Turn("note", source, Message("system", message.text, at=at)))
        elif kind == "StopMessage" and source.endswith(("Termination", "Manager", "manager")):
            turns.append(Turn("ending", source, message))
        elif kind in _SILENT:
            continue
        elif source in people or (PERSON.fullmatch(source) and not raw.get("models_usage")):
            turns.append(Turn("note", source, Message("user", message.text, source, at=at)))
        else:
            message.tool_calls = list(_requests(raw))
            if message.tool_calls and not isinstance(content, str):
                message.text = None
            elif kind.endswith("Event") and not (message.tool_calls or isinstance(content, str)):
                message.unread = [kind]
            message.reasoning, thought = thought or word(raw, "thought"), None
            usage = read_usage(raw.get("models_usage"))
            # A stream that was not asked for its usage gives zeros.
            message.usage = usage if usage and (usage.input or usage.output) else None
            may_be_call = not is_metered and kind not in (*_FROM_NO_MODEL, "UserMessage")
            is_call = usage or message.tool_calls or may_be_call
            turns.append(Turn("reply" if is_call else "words", source, message))
    return turns


def _text(content: object) -> str | None:
    if not isinstance(content, list):
        return None if content is None else as_text(content)
    return "\n".join(
        "[image]"
        if isinstance(part, dict) and "data" in part
        else as_text(part.get("content", part) if isinstance(part, dict) else part)
        for part in content
    )


def _requests(raw: Record) -> Iterator[ToolRequest]:
    """By their shape, since the first versions give a message no type."""
    for call in objects(raw.get("content")):
        if "arguments" in call:
            yield ToolRequest(word(call, "name"), call["arguments"], word(call, "id"))
    if blocks := objects(raw.get("code_blocks")):
        yield ToolRequest(_CODE_TOOL, {"code": "\n".join(str(each.get("code")) for each in blocks)})


def _results(raw: Record) -> Iterator[Message]:
    at = raw.get("created_at")
    for result in objects(raw.get("content")):
        if "call_id" in result:
            call_id = word(result, "call_id")
            text, flag = _text(result.get("content")), result.get("is_error")
            failed = starts_as_error(text) if flag is None else bool(flag)
            yield Message("tool", text, word(result, "name"), call_id=call_id, failed=failed, at=at)
    if raw.get("type") == "CodeExecutionEvent":
        ran = section(raw, "result")
        text = _text(first(ran, "output") if ran else raw.get("result"))
        yield Message("tool", text, _CODE_TOOL, failed=bool(ran.get("exit_code")), at=at)
