"""The Vercel AI SDK's model messages and UI messages, from version 4 on."""

from itertools import groupby
from typing import Any

from tracekit.formats._messages.draft import Draft, PartReader, ignore
from tracekit.formats.fields import Record, first, objects, section, word

_FAILED_OUTPUTS = ("error-text", "error-json")
_SILENT = (
    "step-start", "redacted-reasoning", "source", "source-url", "source-document",
    "tool-approval-request", "tool-approval-response",
)  # fmt: skip


def unwrap(raw: Record) -> list[Any] | None:
    """A UI message holds all the steps of a turn, and each step is a model call."""
    if raw.get("role") != "assistant" or not (raw.get("parts") or raw.get("toolInvocations")):
        return None
    parts = raw.get("parts") or _parts_of_version_4(raw)
    if not isinstance(parts, list):
        return None
    steps = [list(step) for starts, step in groupby(parts, _starts_step) if not starts]
    if "parts" in raw and len(steps) < 2:
        return None
    plain = {"role": "assistant", "model": first(section(raw, "metadata") | raw, "model")}
    if len(steps) == 1:
        return [raw | {"parts": steps[0], "content": None}]
    return [plain | {"parts": step} for step in steps]


def reader_of(kind: str) -> PartReader | None:
    if kind.startswith("data-"):
        return ignore  # For the app's own display. The model never sees it.
    return _ui_tool if kind.startswith("tool-") else None


def _starts_step(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") == "step-start"


def _parts_of_version_4(message: Record) -> list[Record]:
    parts: list[Record] = []
    for _, calls in groupby(objects(message["toolInvocations"]), lambda call: call.get("step")):
        parts += [{"type": "tool-invocation", "toolInvocation": call} for call in calls]
        parts.append({"type": "step-start"})
    if message.get("content"):
        parts.append({"type": "text", "text": message["content"]})
    return parts


def _call(part: Record, draft: Draft) -> None:
    draft.ask(word(part, "toolName"), first(part, "input", "args"), word(part, "toolCallId"))


def _result(part: Record, draft: Draft) -> None:
    output, kind = first(part, "output", "result", "error"), section(part, "output").get("type")
    failed = bool(part.get("isError")) or part["type"] == "tool-error" or kind in _FAILED_OUTPUTS
    if kind == "execution-denied":
        draft.decline(
            word(part, "toolCallId"), word(part, "toolName"), output.get("reason") or kind
        )
        return
    if kind in ("text", "json", "content", *_FAILED_OUTPUTS) and "value" in output:
        output = output["value"]
    draft.answer(word(part, "toolCallId"), word(part, "toolName"), output, failed or None)


def _ui_tool(part: Record, draft: Draft) -> None:
    call = section(part, "toolInvocation") or part
    call_id, state = word(call, "toolCallId"), call.get("state")
    name = word(call, "toolName") or part["type"].removeprefix("tool-")
    draft.ask(name, first(call, "input", "args", "rawInput"), call_id)
    reason = call.get("errorText") or section(call, "approval").get("reason") or str(state)
    if state == "output-denied":
        draft.decline(call_id, name, reason)
    elif state == "output-error":
        draft.answer(call_id, name, reason, failed=True)
    elif state in ("result", "output-available"):
        draft.answer(call_id, name, first(call, "output", "result"))


PARTS: dict[str, PartReader] = {
    "tool-call": _call,
    "tool-result": _result,
    "tool-error": _result,
    "dynamic-tool": _ui_tool,
    **dict.fromkeys(_SILENT, ignore),
}
