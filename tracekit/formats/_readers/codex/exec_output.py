"""What `codex exec --json` prints. It has no times, and does not say where a request begins."""

import shlex
from collections.abc import Iterator

from tracekit.formats import Format, Log, RunBuilder, ToolRequest, Usage, read_usage
from tracekit.formats.fields import Record, first, objects, section, word
from tracekit.formats.threads import Thread, fingerprint, record, summed

_STARTS = ("thread.started", "session.created")
# Each tool's arguments.
_TOOLS = {
    "command_execution": ("command",), "file_change": ("changes",), "web_search": ("query",),
    "todo_list": ("items",), "mcp_tool_call": (), "collab_tool_call": ("prompt",),
}  # fmt: skip
_EARLY_TOOLS = {
    "exec_command": "command_execution",
    "patch_apply": "file_change",
    "mcp_tool_call": "mcp_tool_call",
}


def _recognises(log: Log) -> bool:
    line = log.first
    if line.get("type") in _STARTS:
        return bool(word(line, "thread_id", "session_id"))
    return _is_settings(line) or (line.keys() == {"id", "msg"} and "type" in section(line, "msg"))


def _is_settings(line: Record) -> bool:
    return {"workdir", "sandbox", "approval", "model"} <= line.keys()


def _read(log: Log, runs: RunBuilder) -> None:
    outputs: dict[str, Output] = {}
    output = None
    for line in log.printed():
        if output is None or line.get("type") in _STARTS or _is_settings(line):
            name = word(line, "thread_id", "session_id") or str(len(outputs))
            output = outputs.setdefault(name, Output(line))
            output.begin()
        with log.guard():
            for event in _from_early_version(line) if "msg" in line else [line]:
                output.read(event)
    for output in outputs.values():
        thread, session = output.thread, word(output.start, "thread_id", "session_id")
        opening = [thread.prompt, *(reply.name for reply in thread.replies[:1])]
        # Its replies cannot be matched with those of the thread's own log, which is another run.
        with runs.run(identity=[session] if session else [log.name, opening]) as run:
            run.labels = {"session_id": session, "project": word(output.start, "workdir")}
            record(log, run, "codex", thread)
            if output.is_in_turn and not thread.error:
                run.unfinished("The last turn has no end.")
            if thread.replies:
                run.unread("where each model call begins, so their number is an estimate")
            if output.totals:
                # A resumed thread's total includes the earlier turns, so two must not be added.
                run.totals(summed(output.totals), partial=True)


class Output:
    def __init__(self, start: Record) -> None:
        self.start = start
        self.thread = Thread()
        self.totals: list[Usage] = []
        self.is_in_turn = False
        self._opening: str | None = None
        self._asked: set[str] = set()

    def begin(self) -> None:
        """Each process numbers its items from zero, so what it does first tells them apart."""
        self._opening = None
        self._asked.clear()

    def read(self, event: Record) -> None:
        kind = word(event, "type")
        if kind and kind.startswith("turn."):
            self.is_in_turn = kind == "turn.started"
        if kind in ("item.started", "item.completed"):
            self._item(section(event, "item"), is_done=kind == "item.completed")
        elif kind in ("error", "turn.failed"):
            self.thread.fail(word(section(event, "error") or event, "message") or "error")
        elif kind == "turn.completed":
            self.thread.error = None
            self._count(read_usage(event.get("usage")))
        elif kind == "turn.aborted":
            self.thread.note("interrupted")
        elif "prompt" in event:
            self.thread.tell(event["prompt"])

    def _count(self, usage: Usage | None) -> None:
        """It is the thread's running total, which some versions start again when they resume."""
        if usage and (usage.input or usage.output):
            last = self.totals[-1] if self.totals else None
            goes_on = last and all(
                (getattr(usage, part) or 0) >= (getattr(last, part) or 0)
                for part in ("input", "output")
            )
            self.totals[len(self.totals) - bool(goes_on) :] = [usage]

    def _item(self, item: Record, *, is_done: bool) -> None:
        kind = word(item, "type", "item_type")
        if kind == "error":
            return  # A warning, such as of a setting that is out of date.
        self._opening = self._opening or fingerprint(first(item, "text", "command"), kind)[:8]
        name = f"{self._opening}-{word(item, 'id') or len(self.thread.steps)}"
        model = word(self.start, "model")
        if kind in _TOOLS:
            self._tool(str(kind), name, item, is_done)
        elif kind not in ("agent_message", "assistant_message", "plan", "reasoning"):
            self.thread.unread.append(f"an item of the type {kind}")
        elif is_done:
            said = self.thread.open_reply(name, model)
            part = "reasoning" if kind == "reasoning" else "text"
            setattr(said, part, "\n".join(filter(None, (getattr(said, part), word(item, "text")))))

    def _tool(self, kind: str, call_id: str, item: Record, is_done: bool) -> None:
        if call_id not in self._asked:
            self._asked.add(call_id)
            tool = "__".join(filter(None, (word(item, "server"), word(item, "tool")))) or kind
            arguments = item.get("arguments") or {key: item.get(key) for key in _TOOLS[kind]}
            said = self.thread.open_reply(call_id, word(self.start, "model"))
            said.tool_calls = [*said.tool_calls, ToolRequest(tool, arguments, call_id)]
        if not is_done:
            return
        status, result = word(item, "status"), section(item, "result")
        output = word(item, "aggregated_output") or word(section(item, "error"), "message")
        output = output or self.thread.words(objects(result.get("content")) or None) or ""
        failed = status == "failed" or bool(item.get("exit_code"))
        self.thread.answer(call_id, output, failed=failed, declined=status == "declined")
        started = item.get("receiver_thread_ids") if item.get("tool") == "spawn_agent" else None
        for worker in started if isinstance(started, list) else ():
            task = word(item, "prompt")
            self.thread.workers.append(Thread(id=str(worker), started_by=call_id, instruction=task))


def _from_early_version(line: Record) -> Iterator[Record]:
    """Up to version 0.43, it printed its inner events."""
    event = section(line, "msg")
    kind = str(event.get("type"))
    tool, _, stage = kind.rpartition("_")
    if kind in ("agent_message", "agent_reasoning"):
        item = {"type": kind.replace("agent_r", "r"), "text": first(event, "message", "text")}
        yield {"type": "item.completed", "item": item}
    elif tool in _EARLY_TOOLS and stage in ("begin", "end"):
        item = event | section(event, "invocation")
        item |= {"type": _EARLY_TOOLS[tool], "id": event.get("call_id")}
        if isinstance(command := event.get("command"), list):
            item["command"] = shlex.join(map(str, command))
        item["changes"] = [
            {"path": path, "kind": word(change, "type") or next(iter(change), None)}
            for path, change in section(event, "changes").items()
            if isinstance(change, dict)
        ]
        printed = "".join(word(event, key) or "" for key in ("stdout", "stderr"))
        item["aggregated_output"] = word(event, "aggregated_output") or printed
        item["result"] = section(section(event, "result"), "Ok")
        if event.get("success") is False or "Err" in section(event, "result"):
            item["status"] = "failed"
        yield {"type": "item.started" if stage == "begin" else "item.completed", "item": item}
    elif kind == "token_count":
        yield {"type": "turn.completed", "usage": section(event, "info").get("total_token_usage")}
    elif kind in ("error", "stream_error", "turn_aborted"):
        yield event | {"type": "turn.aborted" if kind == "turn_aborted" else "error"}


FORMAT = Format("codex-exec", "The output of codex exec --json", _recognises, _read, version=2)
