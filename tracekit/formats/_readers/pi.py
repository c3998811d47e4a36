"""pi: a session's log, or what `pi --mode json` prints, is one run with all its branches."""

from tracekit.formats import Format, Log, Message, RunBuilder, Usage, normalise
from tracekit.formats.fields import Record, objects, section, word
from tracekit.formats.threads import Reply, Thread, fingerprint, record, usage_beside

_NAME = "pi"


def _recognises(log: Log) -> bool:
    first = log.first
    is_header = first.get("type") == "session" and {"id", "cwd", "timestamp"} <= first.keys()
    return is_header or first == {"type": "agent_start"}


def _read(log: Log, runs: RunBuilder) -> None:
    sessions: dict[str | None, tuple[Record, Thread]] = {}
    thread = None
    for line in log.printed():
        if thread is None or line.get("type") == "session":
            thread = sessions.setdefault(word(line, "id"), (line, Thread()))[1]
        with log.guard():
            _read_line(line, thread)
    for session, (header, thread) in sessions.items():
        with runs.run(identity=[session or [reply.name for reply in thread.replies[:1]]]) as run:
            if word(header, "parentSession", "branchedFrom"):
                run.forked_at = word(header, "timestamp")
            run.labels = {"project": word(header, "cwd"), "session_id": session}
            run.labels["title"] = thread.name
            record(log, run, _NAME, thread, may_be_copied=True)


def _read_line(line: Record, thread: Thread) -> None:
    kind, at = word(line, "type"), word(line, "timestamp")
    if kind in ("message", "message_end"):
        _read_message(section(line, "message"), at, thread)
    elif kind == "custom_message":
        thread.tell(line.get("content"), at, by_harness=True)
    elif kind == "session_info":
        thread.name = word(line, "name")
    elif kind in ("compaction", "branch_summary"):
        if usage := _usage(line):
            summary = Message("assistant", usage=usage, model=thread.model, at=at)
            thread.add(Reply(fingerprint(at, line.get("summary")), summary))
        if kind == "compaction":
            thread.note("compaction", at)
        thread.tell(line.get("summary"), at, by_harness=True)
    elif kind in ("compaction_end", "auto_compaction_end") and line.get("result"):
        thread.note("compaction")


def _read_message(message: Record, logged_at: str | None, thread: Thread) -> None:
    role, content = word(message, "role"), message.get("content")
    at = logged_at or message.get("timestamp")
    if role == "assistant":
        _read_reply(message, logged_at, thread)
    elif role == "toolResult":
        failed = bool(message.get("isError"))
        thread.answer(word(message, "toolCallId"), thread.words(content), at, failed=failed)
    elif role == "bashExecution":
        ran = f"The user ran `{message.get('command')}`:\n{message.get('output') or ''}"
        thread.tell(ran, at, by_harness=True)
    elif role == "system":
        thread.instruct(content, at)
    else:
        thread.tell(content or message.get("summary"), at, by_harness=role != "user")


def _read_reply(message: Record, logged_at: str | None, thread: Thread) -> None:
    content, began, stop = (message.get(key) for key in ("content", "timestamp", "stopReason"))
    parts = [
        part | {"type": "tool_use"} if part.get("type") == "toolCall" else part
        for part in objects(content)
    ]
    reply = next(normalise([{"role": "assistant", "content": parts or word(message, "content")}]))
    reply.model, reply.provider = word(message, "model"), word(message, "provider")
    reply.usage, reply.stop_reason = _usage(message), word(message, "stopReason")
    reply.at = logged_at or began
    error = (word(message, "errorMessage") or "error") if stop == "error" else None
    was_billed = bool(reply.usage and (reply.usage.input or reply.usage.output))
    if stop in ("error", "aborted"):
        # pi runs none of the tools of a reply that was broken off.
        reply.tool_calls, reply.error = (), None if was_billed else error
    # An entry's id is short, and the printed events have none.
    name = fingerprint(began or logged_at, reply.model, content)
    thread.add(Reply(name, reply, logged_at and began, is_call=was_billed or stop != "aborted"))
    if error:
        thread.fail(error, reply.at)
    elif stop == "aborted":
        thread.note("interrupted", reply.at)


def _usage(holder: Record) -> Usage | None:
    stated = section(holder, "usage")
    return usage_beside(
        *map(stated.get, ("input", "output", "cacheRead", "cacheWrite")),
        cache_write_1h_tokens=stated.get("cacheWrite1h"),
        reasoning_tokens=stated.get("reasoning"),
        total_tokens=stated.get("totalTokens"),
        cost_usd=section(stated, "cost").get("total"),
    )


FORMAT = Format(
    _NAME, "pi's sessions (~/.pi), and its JSON output", _recognises, _read, folders=(".pi/agent",)
)
