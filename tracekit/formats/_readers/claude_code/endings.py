"""How a Claude Code run ended, where its last `result` line or a notice says so."""

from tracekit.formats import Run
from tracekit.formats.fields import Record, as_text, section, word

# By a result's subtype or terminal reason, or by a notice's type.
_LIMITS = {
    **dict.fromkeys(("error_max_turns", "max_turns", "max_turns_reached"), "turn limit"),
    **dict.fromkeys(("error_max_budget_usd", "budget_exhausted"), "cost limit"),
    **dict.fromkeys(
        ("prompt_too_long", "blocking_limit", "rapid_refill_breaker"), "context length"
    ),
    "error_max_structured_output_retries": "retry limit",
    "structured_output_retry_exhausted": "retry limit",
    "malformed_tool_use_exhausted": "retry limit",
}
# A stream ends each turn with a `result` line, unless it is killed. A session's log has none.
_AWAITS_RESULT: Record = {"subtype": "no_result"}


def ending_after(line: Record, ending: Record) -> Record:
    """A later reply shows that the conversation went on."""
    if line.get("isSidechain") or line.get("parent_tool_use_id"):
        return ending
    if word(notice := section(line, "attachment"), "type") in _LIMITS:
        return {"subtype": notice["type"], "is_error": True}
    if line.get("type") == "result":
        has_failed = (
            line.get("is_error") or _limit(line) or str(line.get("subtype")).startswith("error")
        )
        return line if has_failed else {}
    is_reply = (
        line.get("type") == "assistant" and section(line, "message").get("model") != "<synthetic>"
    )
    is_stream = "session_id" in line and "sessionId" not in line
    return (_AWAITS_RESULT if is_stream else {}) if is_reply else ending


def end(run: Run, ending: Record, api_error: str | None) -> None:
    errors = ending.get("errors")
    said = "; ".join(map(as_text, errors)) if isinstance(errors, list) else None
    message = said or word(ending, "result") or api_error
    if limit := _limit(ending):
        run.cut_off(limit, message)
    elif ending is _AWAITS_RESULT and not api_error:
        run.unfinished("The stream has no result line.")
    elif ending:
        run.fault(message or word(ending, "terminal_reason", "subtype") or "error")


def _limit(ending: Record) -> str | None:
    names = (word(ending, "subtype"), word(ending, "terminal_reason"))
    return next((_LIMITS[name] for name in names if name in _LIMITS), None)
