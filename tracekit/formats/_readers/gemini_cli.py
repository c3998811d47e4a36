"""Gemini CLI: a chat with those of its sub-agents, or its stream-json output, is one run."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from tracekit.formats import Format, Log, Message, RunBuilder, ToolRequest, read_usage
from tracekit.formats.documents import documents, files_under
from tracekit.formats.fields import Record, as_text, first, objects, section, word
from tracekit.formats.threads import Reply, Thread, fingerprint, record

_NAME = "gemini-cli"
# What the API calls each count.
_COUNTS = {
    "input": "promptTokenCount", "output": "candidatesTokenCount", "total": "totalTokenCount",
    "cached": "cachedContentTokenCount", "thoughts": "thoughtsTokenCount",
    "tool": "toolUsePromptTokenCount",
}  # fmt: skip
_INJECTED = re.compile(r"\s*(<(session_context|hook_context|state_snapshot)>|System: )")
_FAILED_COMMAND = re.compile(r"^Exit Code: [1-9]", re.MULTILINE)
_REFUSED = re.compile(r"User (did not allow|denied)")


def _is_chat(log: Log) -> bool:
    return {"sessionId", "projectHash"} <= log.first.keys()


def _is_stream(log: Log) -> bool:
    return log.first.get("type") == "init" and {"session_id", "model"} <= log.first.keys()


def _parent(log: Log) -> str | None:
    """A sub-agent's chat is in chats/PARENT or, in older versions, has its parent's id."""
    if log.first.get("kind") != "subagent":
        return None
    folder = log.path.absolute().parent
    return folder.name if folder.parent.name == "chats" else word(log.first, "sessionId")


def _home(log: Log) -> Log | None:
    if (parent := _parent(log)) != log.path.absolute().parent.name or not parent:
        return None
    chats = (each for each in files_under(log, "..", depth=0) if parent[:8] in each.name)
    return next((each for each in chats if each.first.get("sessionId") == parent), None)


def _read(log: Log, runs: RunBuilder) -> None:
    if _is_stream(log):
        _read_stream(log, runs)
        return
    for header, main in _chats(log):
        _record_chat(log, runs, header, main)


def _record_chat(log: Log, runs: RunBuilder, header: Record, main: Thread) -> None:
    parent = _parent(log) if header.get("kind") == "subagent" else None
    session = parent or main.id
    if parent:
        main.id = main.replies[0].name if main.id == parent and main.replies else main.id
        main = Thread(workers=[main])
    else:
        named = {worker.id: worker for worker in main.workers}
        files = filter(_is_chat, files_under(log, Path(str(session)).name, depth=0))
        for _, worker in (chat for file in files for chat in _chats(file)):
            if call := named.get(worker.id):
                worker.name, worker.started_by = call.name, call.started_by
            named[worker.id] = worker
        main.workers = list(named.values())
    root = log.neighbour("../.project_root")
    with runs.run(identity=[session]) as run:
        run.labels = {"session_id": session, "title": word(header, "summary")}
        run.labels["project"] = root.text().strip() if root else None
        record(log, run, _NAME, main)


def _chats(log: Log) -> Iterator[tuple[Record, Thread]]:
    """A file has one, unless several were joined."""
    chats: dict[str | None, list[Record]] = {}
    session, is_whole = word(log.first, "sessionId"), "messages" in log.first
    for line in (each for each, _ in documents(log, "messages")) if is_whole else log.records():
        session = word(line, "sessionId") or session
        chats.setdefault(session, []).append(line)
    return (_read_chat(log, lines) for lines in chats.values())


def _read_chat(log: Log, lines: list[Record]) -> tuple[Record, Thread]:
    """What a rewind or a compaction takes out of the history was still done, and paid for."""
    header: Record = {}
    messages: dict[str, Record] = {}
    for line in lines:
        change = section(line, "$set") or line
        if "type" in line:
            _update(messages, [line])
        elif patch := section(line, "$patch"):
            patches = [patch, *objects(patch.get("updates"))]
            _update(messages, (each for each in patches if word(each, "id") in messages))
        else:
            header |= change
            # A history that is set anew lacks some of what its messages' own lines said.
            listed = objects(change.get("messages"))
            _update(messages, (each for each in listed if word(each, "id") not in messages))
    thread = Thread(id=word(header, "sessionId"))
    has_counts = any(each.get("tokens") for each in messages.values())
    for name, message in messages.items():
        with log.guard():
            _read_message(name, message, thread, has_counts)
    return header, thread


def _update(messages: dict[str, Record], changes: Iterable[Record]) -> None:
    for change in changes:
        message = messages.setdefault(word(change, "id") or fingerprint(change), {})
        calls: dict[str, Record] = {}
        for each in (message, change):
            for place, call in enumerate(objects(each.get("toolCalls"))):
                calls.setdefault(word(call, "id") or str(place), {}).update(call)
        message |= {key: value for key, value in change.items() if value}
        message["toolCalls"] = list(calls.values())


def _read_message(name: str, message: Record, thread: Thread, has_counts: bool) -> None:
    kind, at, content = word(message, "type"), word(message, "timestamp"), message.get("content")
    if isinstance(content, list):
        # The calls and their results are in `toolCalls` too.
        repeated = {"functionCall", "functionResponse", "thought"}
        content = [p for p in content if not (isinstance(p, dict) and repeated & p.keys())] or None
    text = thread.words(content) or ""
    if kind == "gemini":
        _read_reply(name, message, text, thread, has_counts)
    elif kind == "user":
        if text.lstrip().startswith("<state_snapshot>"):
            thread.note("compaction", at)
        thread.tell(text, at, by_harness=bool(_INJECTED.match(text)))
    elif kind == "error" and "API Error" in text:
        thread.fail(text, at)
    elif kind == "info" and text.startswith(("Request cancelled", "User cancelled")):
        thread.note("interrupted", at)
    elif kind not in ("info", "warning", "error"):
        thread.unread.append(f"a message of the type {kind}")


def _read_reply(name: str, message: Record, text: str, thread: Thread, has_counts: bool) -> None:
    tokens, calls = section(message, "tokens"), message["toolCalls"]
    thoughts = (
        ": ".join(filter(None, (word(each, "subject"), word(each, "description"))))
        for each in objects(message.get("thoughts"))
    )
    reply = Message("assistant", text or None, model=word(message, "model"))
    reply.reasoning, reply.at = "\n".join(thoughts) or None, word(message, "timestamp")
    reply.usage = read_usage({theirs: tokens.get(ours) for ours, theirs in _COUNTS.items()})
    reply.tool_calls = [ToolRequest(word(c, "name"), c.get("args"), word(c, "id")) for c in calls]
    # One with no counts is the rest of the reply before it, or the CLI's own words.
    thread.add(Reply(name, reply, is_call=bool(tokens) or not has_counts))
    for call in calls:
        status, call_id = word(call, "status"), word(call, "id")
        if agent := word(call, "agentId"):
            kind = word(section(call, "args"), "agent_name") or word(call, "name")
            thread.workers.append(Thread(name=kind, id=agent, started_by=call_id))
        if status in ("success", "error", "cancelled"):
            output = _output(call)
            declined = status == "cancelled" and bool(_REFUSED.search(output))
            is_command = call.get("name") == "run_shell_command"
            failed = status != "success" or (is_command and bool(_FAILED_COMMAND.search(output)))
            thread.answer(
                call_id, output, word(call, "timestamp"), failed=failed, declined=declined
            )


def _output(call: Record) -> str:
    result = call.get("result")
    for part in objects(result if isinstance(result, list) else [result]):
        if response := section(section(part, "functionResponse"), "response"):
            said = first(response, "error", "output")
            return as_text(response if said is None else said)
    return as_text(result or word(call, "resultDisplay") or "")


def _read_stream(log: Log, runs: RunBuilder) -> None:
    outputs: list[list[Record]] = []
    for event in log.printed():
        if event.get("type") == "init" or not outputs:
            outputs.append([])
        outputs[-1].append(event)
    for start, *events in outputs:
        thread = Thread()
        result: Record = next((each for each in events if each.get("type") == "result"), {})
        for event in events:
            _read_event(event, word(start, "model"), thread)
        session, error = word(start, "session_id"), section(result, "error")
        # Its replies have no ids, so they cannot be matched with those of the chat's log.
        with runs.run(identity=[session, start.get("timestamp")]) as run:
            run.labels = {"session_id": session}
            thread.error = word(error, "message", "type")
            record(log, run, _NAME, thread)
            if error.get("type") == "FatalTurnLimitedError":
                run.cut_off("turn limit", thread.error)
            elif not result:
                run.unfinished("The stream has no result line.")
            stats = section(result, "stats")
            counts = {
                _COUNTS[key]: stats.get(f"{key}_tokens") for key in ("input", "output", "total")
            }
            if usage := read_usage(counts | {_COUNTS["cached"]: stats.get("cached")}):
                run.totals(usage)


def _read_event(event: Record, model: str | None, thread: Thread) -> None:
    kind, at, call_id = word(event, "type"), word(event, "timestamp"), word(event, "tool_id")
    if kind == "tool_result":
        output = word(event, "output") or word(section(event, "error"), "message") or ""
        thread.answer(call_id, output, at, failed=event.get("status") != "success")
    elif kind == "message" and event.get("role") == "user":
        thread.tell(event.get("content"), at)
    elif kind in ("message", "tool_use"):
        said = thread.open_reply(str(at), model)
        said.at = at
        if kind == "message":
            said.text = (said.text or "") + (word(event, "content") or "")
        else:
            request = ToolRequest(word(event, "tool_name"), event.get("parameters"), call_id)
            said.tool_calls = [*said.tool_calls, request]


FORMAT = Format(
    _NAME,
    "Gemini CLI's chats (~/.gemini), and its stream-json output",
    lambda log: _is_chat(log) or _is_stream(log),
    _read,
    version=2,
    home=_home,
    folders=(".gemini/tmp",),
)
