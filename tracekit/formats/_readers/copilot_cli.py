"""GitHub Copilot CLI: a session's events, with those of its sub-agents, are one run."""

import re
from dataclasses import replace

from tracekit.formats import (
    Format,
    Log,
    Message,
    Run,
    RunBuilder,
    ToolRequest,
    Usage,
    normalise,
    read_usage,
)
from tracekit.formats.documents import documents
from tracekit.formats.fields import Record, amount, objects, section, word
from tracekit.formats.threads import Reply, Thread, fingerprint, record, summed

_NAME = "copilot-cli"
_EVENT = re.compile(r"(session|assistant|user|system)\.\w+")
_FAILED_COMMAND = re.compile(r"with exit code [1-9]\d*>\s*$")
_COUNTS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens", "reasoningTokens")


def _recognises(log: Log) -> bool:
    first = log.first
    is_event = {"id", "timestamp", "data"} <= first.keys() and _EVENT.fullmatch(
        str(first.get("type"))
    )
    return bool(is_event) or {"sessionId", "chatMessages"} <= first.keys()


def _read(log: Log, runs: RunBuilder) -> None:
    if "chatMessages" in log.first:
        _read_early_session(log, runs)
        return
    sessions = [Session()]
    for event in log.printed():
        named = event.get("type") == "session.start" and word(section(event, "data"), "sessionId")
        if named and sessions[-1].id not in (None, named):
            sessions.append(Session())
        with log.guard():
            sessions[-1].read(event)
    folder = log.path.absolute().parent
    for session in sessions:
        session.id = session.id or (folder.name if folder.parent.name == "session-state" else None)
        with runs.run(identity=session.id or word(log.first, "id")) as run:
            run.labels = session.labels | {"session_id": session.id}
            session.complete_replies()
            record(log, run, _NAME, session.main)
            session.state_totals(run)


def _read_early_session(log: Log, runs: RunBuilder) -> None:
    """The first versions kept a list of messages, which later ones copy into events."""
    for document, _ in documents(log, "chatMessages"):
        session, thread = word(document, "sessionId"), Thread()
        if any(log.neighbour(f"../session-state/{session}{end}") for end in ("", ".jsonl")):
            log.skip("is an earlier copy of a session in session-state", quiet=True)
            continue
        for place, said in enumerate(normalise(objects(document.get("chatMessages")))):
            said.model = word(document, "selectedModel")
            is_reply = said.role == "assistant"
            thread.steps.append(Reply(fingerprint(place, said.text), said) if is_reply else said)
        with runs.run(identity=session, labels={"session_id": session}) as run:
            run.started_at = document.get("startTime")
            record(log, run, _NAME, thread)


class Session:
    def __init__(self) -> None:
        self.id: str | None = None
        self.main = Thread()
        self.labels: Record = {}
        self._threads: dict[str | None, Thread] = {None: self.main}
        self._callers: dict[str | None, Thread] = {}
        self._asked_at: dict[str | None, str | None] = {}
        self._declined: set[str | None] = set()
        self._model: str | None = None
        # Each with the provider's id for it.
        self._calls: list[tuple[str | None, Reply]] = []
        # Only the SDK's stream has these.
        self._usages: dict[str | None, Usage | None] = {}
        # The requests and the usage of each stretch that a shutdown has summed up.
        self._stretches: list[tuple[int, Usage | None]] = []
        self._summed_up = 0

    def read(self, event: Record) -> None:
        kind, data, at = word(event, "type"), section(event, "data"), word(event, "timestamp")
        agent, call_id = word(event | data, "agentId", "parentToolCallId"), word(data, "toolCallId")
        if kind == "subagent.started":
            self._start_worker(agent or call_id, data)
            return
        if agent not in self._threads and kind in ("user.message", "assistant.message"):
            self._start_worker(agent, {"toolCallId": word(data, "parentToolCallId") or agent})
        thread = self._threads.get(agent, self.main)
        if kind == "user.message":
            is_injected = bool(data.get("source")) and data["source"] != "user" and not agent
            thread.tell(data.get("content"), at, by_harness=is_injected)
        elif kind == "system.message":
            thread.instruct(data.get("content"), at)
        elif kind == "assistant.turn_start":
            self._asked_at[agent] = at
        elif kind == "assistant.message":
            self._reply(thread, event, self._asked_at.pop(agent, None))
        elif kind == "assistant.usage":
            self._usages[word(data, "apiCallId") or word(event, "id")] = _usage(data)
        elif kind == "tool.execution_complete" and not data.get("isUserRequested"):
            self._result(self._callers.get(call_id, thread), data, at)
        elif kind == "permission.completed":
            if section(data, "result").get("kind") == "denied-interactively-by-user":
                self._declined.add(call_id)
        elif kind == "abort":
            thread.note("interrupted", at)
        elif kind == "session.compaction_complete" and data.get("success") is not False:
            thread.note("compaction", at)
        elif kind == "session.error":
            thread.fail(
                ": ".join(filter(None, (word(data, "errorType"), word(data, "message")))), at
            )
        elif kind == "subagent.failed" and (worker := self._threads.get(call_id, thread)).id:
            worker.error = word(data, "error") or "error"
        elif not agent:
            self._read_about_session(kind, event | data)

    def _read_about_session(self, kind: str | None, data: Record) -> None:
        if kind in ("session.start", "result"):
            self.id = self.id or word(data, "sessionId")
        if kind == "session.start":
            self.labels["project"] = word(section(data, "context"), "cwd")
            self.labels["git_branch"] = word(section(data, "context"), "branch")
            self.labels["version"] = word(data, "copilotVersion")
        elif kind == "session.shutdown":
            self._sum_up(section(data, "modelMetrics"))
        model = word(data, "selectedModel", "newModel", "chosenModel", "currentModel")
        self._model = self._model if model in (None, "auto") else model

    def _start_worker(self, agent: str | None, data: Record) -> None:
        call_id = word(data, "toolCallId")
        if agent not in self._threads:
            worker = Thread(name=word(data, "agentName"), id=agent, started_by=call_id)
            self._callers.get(call_id, self.main).workers.append(worker)
            self._threads[agent] = self._threads[call_id or agent] = worker

    def _reply(self, thread: Thread, event: Record, asked_at: str | None) -> None:
        data = section(event, "data")
        requests = [
            ToolRequest(word(each, "name"), each.get("arguments"), word(each, "toolCallId"))
            for each in objects(data.get("toolRequests"))
        ]
        self._callers |= {request.id: thread for request in requests}
        last = thread.steps[-1] if thread.steps else None
        if not (amount(data.get("chunkIndex")) and isinstance(last, Reply)):
            name = word(data, "messageId") or word(event, "id") or fingerprint(event)
            said = Message("assistant", model=word(data, "model") or self._model)
            last = thread.add(Reply(name, said, asked_at))
            self._calls.append((word(data, "apiCallId"), last))
        # One response may be logged in several chunks.
        said = last.message
        said.text = "\n".join(filter(None, (said.text, word(data, "content")))) or None
        said.reasoning = said.reasoning or word(data, "reasoningText")
        said.tool_calls, said.at = [*said.tool_calls, *requests], word(event, "timestamp")
        if (output := amount(data.get("outputTokens"))) is not None:
            said.usage = Usage(output=max(output, (said.usage and said.usage.output) or 0))

    def _result(self, thread: Thread, data: Record, at: str | None) -> None:
        call_id, error = word(data, "toolCallId"), section(data, "error")
        text = word(section(data, "result"), "content") or word(error, "message") or ""
        failed = data.get("success") is False or bool(_FAILED_COMMAND.search(text[-100:]))
        declined = call_id in self._declined or error.get("code") == "rejected"
        thread.answer(call_id, text, at, failed=failed, declined=declined)
        # Older versions name the model only here.
        if self._calls and not (said := self._calls[-1][1].message).model:
            self._model = said.model = word(data, "model")

    def _sum_up(self, by_model: Record) -> None:
        """After a resume, some versions count from the start and others from zero."""
        if not (models := objects(list(by_model.values()))):
            return
        requests = sum(amount(section(each, "requests").get("count")) or 0 for each in models)
        calls, earlier = len(self._calls), sum(count for count, _ in self._stretches)
        since = calls - self._summed_up
        if abs(requests - earlier - since) < abs(requests - since):
            self._stretches.clear()
        self._stretches.append((requests, summed(_usage(section(m, "usage")) for m in models)))
        self._summed_up = calls

    def complete_replies(self) -> None:
        for call_id, reply in self._calls:
            usage = self._usages.get(call_id) or reply.message.usage
            model = reply.message.model or self._model
            reply.message = replace(reply.message, usage=usage, model=model)

    def state_totals(self, run: Run) -> None:
        stretches = self._stretches or [(1, usage) for usage in self._usages.values()]
        requests = sum(count for count, _ in stretches)
        is_open = bool(self._stretches) and self._summed_up < len(self._calls)
        # A stretch that ended with no shutdown is in no total, so the run's input is unknown.
        if stretches and requests >= len(self._calls) and not is_open:
            run.totals(summed(usage for _, usage in stretches), llm_calls=requests)


def _usage(stated: Record) -> Usage | None:
    """Its `cost` is in premium requests, not dollars."""
    return read_usage({key: stated.get(key) for key in _COUNTS})


FORMAT = Format(
    _NAME,
    "GitHub Copilot CLI's sessions (~/.copilot), and its JSON output",
    _recognises,
    _read,
    folders=(".copilot/session-state", ".copilot/history-session-state"),
)
