"""A session's messages as a thread. Each step of an assistant's message is a model call."""

import re

from tracekit.formats import Message, ToolRequest, Usage
from tracekit.formats.fields import Record, amount, objects, section, word
from tracekit.formats.threads import Reply, Thread, fingerprint, usage_beside

_WORDLESS = ("step-start", "step-finish", "snapshot", "patch", "file", "agent", "retry")
_REFUSED = re.compile(r"The user (rejected permission|dismissed this)")


def read_message(message: Record, thread: Thread) -> None:
    info = section(message, "info")
    # Ids are in the order of writing, and an export's parts may not be.
    parts = sorted(objects(message.get("parts")), key=lambda part: word(part, "id") or "")
    if info.get("role") == "assistant":
        _read_answer(info, parts, thread)
        return
    at = section(info, "time").get("created")
    for part in parts:
        if part.get("type") == "compaction":
            thread.note("compaction", at)
        elif not part.get("ignored"):
            thread.tell(word(part, "text", "prompt"), at, by_harness=bool(part.get("synthetic")))


def _read_answer(info: Record, parts: list[Record], thread: Thread) -> None:
    times, error = section(info, "time"), section(info, "error")
    was_aborted = error.get("name") == "MessageAbortedError"
    steps: list[list[Record]] = [[]]
    for part in parts:
        if part.get("type") == "retry":
            thread.fail(_error(section(part, "error")), section(part, "time").get("created"))
        elif part.get("type") == "step-start" and _finish(steps[-1]):
            steps.append([])
        steps[-1].append(part)
    for step in steps:
        is_only = len(steps) == 1
        reply = _reply(info, step, _finish(step) or (info if is_only else {}), thread)
        reply.started_at = times.get("created") if step is steps[0] else None
        if reply.is_call or reply.message.text or reply.message.tool_calls:
            thread.add(reply)
        elif error and not was_aborted and error.get("name") != "MessageOutputLengthError":
            reply.is_call, reply.message.error = True, _error(error)
            thread.add(reply)
        for part in step:
            if part.get("type") == "tool":
                _read_result(part, thread)
    if was_aborted:
        thread.note("interrupted", times.get("completed"))
    elif error:
        thread.fail(_error(error), times.get("completed"))


def _finish(step: list[Record]) -> Record:
    return next((part for part in step if part.get("type") == "step-finish"), {})


def _reply(info: Record, step: list[Record], counted: Record, thread: Thread) -> Reply:
    def words(kind: str) -> str | None:
        texts = (word(part, "text") for part in step if part.get("type") == kind)
        return "\n".join(filter(None, texts)) or None

    known = (*_WORDLESS, "text", "reasoning", "tool")
    thread.unread += [
        f"a part of the type {p.get('type')}" for p in step if p.get("type") not in known
    ]
    tools = [part for part in step if part.get("type") == "tool"]
    said = Message("assistant", words("text"), reasoning=words("reasoning"))
    said.model, said.provider = word(info, "modelID"), word(info, "providerID")
    said.usage, said.stop_reason = _usage(counted, said.provider), word(counted, "reason", "finish")
    said.tool_calls = [
        ToolRequest(word(part, "tool"), section(part, "state").get("input"), word(part, "callID"))
        for part in tools
    ]
    began = {word(part, "callID"): _time(section(part, "state"), "start") for part in tools}
    ended = [_time(part, "end") for part in step if part.get("type") == "text"]
    # A message is completed only when its tools have run.
    times = section(info, "time")
    said.at = max(filter(None, (*began.values(), *ended)), default=None)
    said.at = said.at or times.get("completed") or times.get("created")
    # A fork copies replies under new ids.
    name = fingerprint(counted.get("tokens"), said.text, list(began), said.at)
    is_call = bool(said.usage and (said.usage.input or said.usage.output or _finish(step)))
    return Reply(name, said, is_call=is_call, tools_at=dict(began))


def _read_result(part: Record, thread: Thread) -> None:
    state, call_id = section(part, "state"), word(part, "callID")
    about, given = section(state, "metadata"), section(state, "input")
    worker = word(about, "sessionId") if part.get("tool") == "task" else None
    if worker and all(each.id != worker for each in thread.workers):
        thread.workers.append(
            Thread(name=word(given, "subagent_type"), id=worker, started_by=call_id)
        )
        thread.workers[-1].instruction = word(given, "prompt")
        thread.workers[-1].output = word(state, "output")
    if state.get("status") in ("completed", "error"):
        error = word(state, "error")
        failed = (
            state["status"] == "error" or bool(about.get("exit")) or part.get("tool") == "invalid"
        )
        declined = bool(error and _REFUSED.search(error))
        output = error or state.get("output")
        thread.answer(call_id, output, _time(state, "end"), failed=failed, declined=declined)


def _time(holder: Record, key: str) -> float | None:
    time: float | None = amount(section(holder, "time").get(key))
    return time


def _error(error: Record) -> str:
    said = word(error, "name"), word(section(error, "data"), "message")
    return ": ".join(filter(None, said)) or "error"


def _usage(counted: Record, provider: str | None) -> Usage | None:
    tokens, cache = section(counted, "tokens"), section(section(counted, "tokens"), "cache")
    counts = tokens.get("input"), tokens.get("output"), cache.get("read"), cache.get("write")
    reasoning, total = tokens.get("reasoning"), tokens.get("total")
    # Versions with no total count as the provider does, and Google's output lacks the reasoning.
    if not total and provider in ("google", "google-vertex"):
        total = sum(amount(each) or 0 for each in (*counts, reasoning))
    cost = counted.get("cost")
    return usage_beside(*counts, reasoning_tokens=reasoning, total_tokens=total, cost_usd=cost)
