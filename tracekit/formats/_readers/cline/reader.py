"""Cline: a task's folder, or a session of its SDK with those of its sub-agents, is one run."""

import re

from tracekit.formats import Format, Log, Message, Run, RunBuilder, Usage
from tracekit.formats._readers.cline.messages import Messages
from tracekit.formats.documents import documents, side_document
from tracekit.formats.fields import Record, amount, as_record, as_text, objects, word
from tracekit.formats.threads import Reply, Thread, fingerprint, record, summed, usage_beside

_NAME = "cline"
_HISTORY = "api_conversation_history.json"
_SCREEN = "ui_messages.json"
_ABOUT = "task_metadata.json"
_FOLDER = re.compile(r"# Current Work\w+ Directory \((.+?)\) Files")
# The requests of a restored checkpoint and of sub-agents are only summed up.
_SPENDING = ("api_req_started", "deleted_api_reqs", "subagent_usage")


def _is_session(log: Log) -> bool:
    return {"version", "agent", "sessionId", "messages"} <= log.first.keys()


def _is_history(log: Log) -> bool:
    if log.name == _HISTORY:
        return "role" in log.first
    texts = [str(part.get("text")) for part in objects(log.first.get("content"))]
    return all(any(t.startswith(tag) for t in texts) for tag in ("<task>", "<environment_details>"))


def _home(log: Log) -> Log | None:
    return log.neighbour(_HISTORY) if log.name in (_SCREEN, _ABOUT) else None


def _read(log: Log, runs: RunBuilder) -> None:
    if _is_session(log):
        _read_session(log, runs)
        return
    history, messages = list(log.records()), Messages(is_wrapped=True)
    for place, message in enumerate(history):
        with log.guard():
            messages.read(place, message)
    is_task = log.name == _HISTORY
    folder, opening = log.path.absolute().parent.name, history[:1]
    task_id = folder if is_task and re.fullmatch(r"\d{13}|[0-9a-f-]{36}", folder) else None
    with runs.run(identity=[task_id, opening if task_id else history[:2]]) as run:
        about = side_document(log.neighbour(_ABOUT) if is_task else None, run)
        screen = log.neighbour(_SCREEN) if is_task else None
        _add_requests(run, messages, list(screen.records()) if screen else [])
        for reply in messages.thread.replies:
            _name_model(reply, objects(about.get("model_usage")))
        usages = [reply.message.usage for reply in messages.thread.replies]
        if any(u and u.cached_input is None and u.cost_usd is None for u in usages):
            run.unread(f"the use of the cache, which is in {_SCREEN}, so list prices are too high")
        project = _FOLDER.search(as_text(opening))
        setup = next(iter(objects(about.get("environment_history"))), {})
        run.labels = {"session_id": task_id, "project": project and project[1]}
        run.labels["version"] = word(setup, "cline_version")
        record(log, run, _NAME, messages.thread)


def _add_requests(run: Run, messages: Messages, shown: list[Record]) -> None:
    """What was on screen has each request's time, tokens and cost, and those that failed."""
    thread, replies = messages.thread, messages.replies
    spent = [each | as_record(each.get("text")) for each in shown if each.get("say") in _SPENDING]
    requests = [each for each in spent if each["say"] == _SPENDING[0]]
    counted = [each for each in requests if each.get("tokensIn") or each.get("tokensOut")]
    # A request is shown just before its prompt is added to the history.
    by_place = {
        place + 2: each
        for each in requests
        if type(place := each.get("conversationHistoryIndex")) is int and place + 2 in replies
    }
    if len(counted) == len(replies):
        by_place = dict(zip(replies, counted, strict=True))
    dropped = None  # The messages that no longer fit in the context.
    for place, request in by_place.items():
        reply = replies[place]
        reply.message.usage = _usage(request) or reply.message.usage
        reply.started_at = request.get("ts")
        if request.get("conversationHistoryDeletedRange") not in (None, dropped):
            dropped = request["conversationHistoryDeletedRange"]
            thread.note("compaction", reply.started_at)
    paired = {id(each) for each in by_place.values()}
    for request in (each for each in requests if id(each) not in paired):
        error, usage = word(request, "streamingFailedMessage"), _usage(request)
        if error or (usage and by_place):
            said = Message("assistant", usage=usage, error=error, at=request.get("ts"))
            _insert(thread, Reply(fingerprint(said.at), said, said.at))
    last = next((each for each in reversed(shown) if "resume" not in str(each.get("ask"))), {})
    if last.get("ask") == "api_req_failed":
        thread.fail(word(last, "text") or "error", last.get("ts"))
    if total := summed(map(_usage, spent)):
        run.totals(total)


def _insert(thread: Thread, request: Reply) -> None:
    """A request that left nothing in the history goes before the next one that did."""
    later = (
        place
        for place, step in enumerate(thread.steps)
        if isinstance(step, Reply) and str(step.started_at or "") > str(request.started_at)
    )
    if (place := next(later, None)) is None:
        thread.add(request)
    else:
        thread.steps.insert(place, request)


def _usage(request: Record) -> Usage | None:
    counts = [request.get(key) for key in ("tokensIn", "tokensOut", "cacheReads", "cacheWrites")]
    return usage_beside(*counts, cost_usd=request.get("cost")) if any(counts) else None


def _name_model(reply: Reply, changes: list[Record]) -> None:
    """Older versions name the model only where it changes, just after that request began."""
    if changes and not reply.message.model:
        began = amount(reply.started_at or reply.message.at) or 0
        earlier = [each for each in changes if (amount(each.get("ts")) or 0) <= began + 1000]
        reply.message.model = word((earlier or changes[:1])[-1], "model_id")


def _read_session(log: Log, runs: RunBuilder) -> None:
    for document, _ in documents(log, "messages"):
        messages, session = Messages(is_wrapped=False), word(document, "sessionId")
        thread = messages.thread
        thread.instruct(document.get("system_prompt"))
        for place, message in enumerate(objects(document.get("messages"))):
            with log.guard():
                messages.read(place, message)
        usages = [reply.message.usage for reply in thread.replies]
        if document["agent"] != "lead":
            # Its file is in its lead's folder.
            thread.id, thread.name = f"{session}/{log.name}", word(document, "agent")
            thread, session = Thread(workers=[thread]), log.path.absolute().parent.name
        about = side_document(log.neighbour(f"{session}.json"))
        with runs.run(identity=session) as run:
            run.labels = {"session_id": session, "project": word(about, "cwd")}
            record(log, run, _NAME, thread)
            # A turn's last reply may state the usage of all its replies.
            if usages and usages[-1]:
                run.totals(summed(usages))


FORMAT = Format(
    _NAME,
    "Cline's tasks and sessions (~/.cline)",
    lambda log: _is_history(log) or _is_session(log) or _home(log) is not None,
    _read,
    home=_home,
    folders=(".cline/data", "saoudrizwan.claude-dev/tasks"),
)
