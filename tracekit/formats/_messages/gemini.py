"""Gemini's contents, in the REST API's camel case and the Python SDK's snake case."""

from typing import Any

from tracekit.formats._messages.draft import Draft, PartReader, ignore
from tracekit.formats.fields import Record, first, objects, section, starts_as_error, word

_CODE_TOOL = "code_execution"


def unwrap(raw: Record) -> list[Any] | None:
    """A whole response. One whose prompt was blocked has no candidate."""
    feedback = section(raw, "promptFeedback", "prompt_feedback")
    candidate = next(iter(objects(raw.get("candidates"))), {})
    reason = first(candidate, "finishReason", "finish_reason")
    if not (feedback or reason or section(candidate, "content")):
        return None
    reply = {
        "role": "model",
        "parts": section(candidate, "content").get("parts"),
        "stop_reason": reason or first(feedback, "blockReason", "block_reason"),
        "id": first(raw, "responseId", "response_id"),
    }
    return [raw | reply]


def _call(call: Record, draft: Draft) -> None:
    name = word(call, "name", "toolName", "tool_name", "toolType", "tool_type")
    draft.ask(name, call.get("args") or {}, word(call, "id"))


def _response(answer: Record, draft: Draft) -> None:
    response, fields = answer.get("response"), section(answer, "response")
    failed = bool(fields.get("error")) or starts_as_error(first(fields, "result", "content"))
    if list(fields) in (["output"], ["error"]):
        (response,) = fields.values()
    draft.answer(word(answer, "id"), word(answer, "name"), response, failed or None)


def _code(code: Record, draft: Draft) -> None:
    arguments = {key: code.get(key) for key in ("language", "code")}
    draft.ask(_CODE_TOOL, arguments, word(code, "id"))


def _code_result(result: Record, draft: Draft) -> None:
    failed = result.get("outcome") in ("OUTCOME_FAILED", "OUTCOME_DEADLINE_EXCEEDED")
    draft.answer(word(result, "id"), _CODE_TOOL, result.get("output"), failed)


# A part has no type: the key that it fills tells what it is.
KEYED_PARTS: dict[str, PartReader] = {
    **dict.fromkeys(("functionCall", "function_call", "toolCall", "tool_call"), _call),
    **dict.fromkeys(
        ("functionResponse", "function_response", "toolResponse", "tool_response"), _response
    ),
    **dict.fromkeys(("executableCode", "executable_code"), _code),
    **dict.fromkeys(("codeExecutionResult", "code_execution_result"), _code_result),
    **dict.fromkeys(("thoughtSignature", "thought_signature", "thought"), ignore),
}
