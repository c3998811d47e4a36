"""Claude Code: a conversation's log, with the logs of its sub-agents, is one run."""

from dataclasses import replace
from datetime import UTC, datetime

from tracekit.formats import Agent, Format, Log, Message, Run, RunBuilder, ToolRequest, Usage
from tracekit.formats._readers.claude_code import files
from tracekit.formats._readers.claude_code.endings import end
from tracekit.formats._readers.claude_code.forks import drop_copies
from tracekit.formats._readers.claude_code.lines import Lines, read_lines
from tracekit.formats.documents import side_document
from tracekit.formats.fields import Record, amount, objects, section, word
from tracekit.formats.threads import Reply, Thread, start

_NAME = "claude-code"
_DELEGATING_TOOLS = ("Task", "Agent")


def _recognises(log: Log) -> bool:
    first = log.first
    is_log = "type" in first and (
        ("sessionId" in first and ("uuid" in first or "message" in first))
        or "leafUuid" in first
        or "isSnapshotUpdate" in first
        or (first.get("subtype") == "init" and "session_id" in first)
    )
    return is_log or files.is_own_file(log)


def _read(log: Log, runs: RunBuilder) -> None:
    if files.is_own_file(log):
        log.skip("is one of Claude Code's own files, and holds no conversation", quiet=True)
        return
    lines = read_lines(log)
    session = lines.session(log)
    with runs.run(identity=session) as run:
        if files.is_sub_agent(log):
            # Its conversation's log is gone, and may have been stored.
            own, lines = lines, Lines()
            _add_sub_agent(lines, log, own)
        main = lines.threads.pop(None, Thread())
        for pieces in files.sub_agents_of(log, session).values():
            _add_sub_agent(lines, pieces[0], read_lines(*pieces))
        _complete_usage(lines)
        had_replies = any(thread.replies for thread in (main, *lines.threads.values()))
        is_whole = drop_copies(run, log, lines, session, main)
        workers = {key: thread for key, thread in lines.threads.items() if thread.replies}
        # A run whose first request failed has no reply, and still counts.
        if not (main.replies or workers or (lines.ending and not had_replies)):
            if not had_replies:
                log.skip("holds no reply of a model")
            run.discard()
            return
        run.labels = lines.labels | {"session_id": session}
        for part in lines.unread:
            run.unread(part, actions=True)
        _play(run, start(run, _NAME, main, workers.values()), main, workers, lines)
        end(run, lines.ending, main.error)
        if is_whole and main.replies and _covers(lines.totals, main.replies[0]):
            # It also counts calls that no log has, such as the one that makes up a title.
            is_stream = lines.totals["type"] == "result"
            run.totals(_stated_usage(lines.totals), partial=True, includes_calls=is_stream)


def _add_sub_agent(lines: Lines, file: Log, own: Lines) -> None:
    stem = file.name.partition(".")[0]
    about = side_document(file.neighbour(f"{stem}.meta.json"))
    lines.started_by |= own.started_by
    lines.last_usage |= own.last_usage
    lines.unread += own.unread
    lines.labels = own.labels | lines.labels
    for key, thread in own.threads.items():
        key = key or stem.removeprefix("agent-")
        lines.threads[key], thread.name = thread, word(about, "agentType") or thread.name
        if call_id := word(about, "toolUseId"):
            lines.started_by.setdefault(key, call_id)


def _complete_usage(lines: Lines) -> None:
    for key, thread in lines.threads.items():
        # A sub-agent's log is often written before its last reply's output is counted.
        final, last = lines.last_usage.get(key), thread.replies and thread.replies[-1].message
        if final and last and last.usage and last.usage.input == final.input:
            last.usage = replace(last.usage, output=max(last.usage.output or 0, final.output or 0))


def _play(
    run: Run, agent: Agent, main: Thread, workers: dict[str | None, Thread], lines: Lines
) -> None:
    calls, tasks = main.play(run, agent), _tasks(main)
    # A sub-agent's caller has started before it.
    for key, thread in sorted(workers.items(), key=lambda item: str(item[1].replies[0].message.at)):
        prompt = thread.prompt
        by_prompt = (id for id, task in tasks.items() if _argument(task, "prompt") == prompt)
        call_id = lines.started_by.get(key) or next(by_prompt, None)
        kind = _argument(tasks.pop(call_id, None), "subagent_type")
        is_compaction = str(key).startswith("acompact")
        name = kind or thread.name or ("compaction" if is_compaction else "sub-agent")
        caller = calls[call_id] if call_id and call_id in calls else agent
        calls |= thread.play(run, caller.delegate(name, prompt=prompt, model=thread.model, id=key))
        tasks |= _tasks(thread)
    results = {step.call_id: step for step in main.steps if isinstance(step, Message)}
    for call_id, task in tasks.items():
        result = results.get(call_id)
        if result and not result.failed and not _argument(task, "resume"):
            name = _argument(task, "subagent_type") or "sub-agent"
            worker = calls[call_id].delegate(name, prompt=_argument(task, "prompt"))
            worker.log_is_missing()
            worker.finish(result.text)


def _tasks(thread: Thread) -> dict[str | None, ToolRequest]:
    requests = (request for reply in thread.replies for request in reply.message.tool_calls)
    return {request.id: request for request in requests if request.name in _DELEGATING_TOOLS}


def _argument(request: ToolRequest | None, name: str) -> str | None:
    return (
        word(request.arguments, name) if request and isinstance(request.arguments, dict) else None
    )


def _covers(totals: Record, first: Reply) -> bool:
    """Claude Code may have begun to count only when the conversation was resumed."""
    if not (began := amount(totals.get("startTime"))):
        return bool(totals)
    return datetime.fromtimestamp(min(began / 1000, 1e10), UTC).isoformat()[:19] <= str(
        first.message.at
    )


def _stated_usage(totals: Record) -> Usage:
    cost = amount(totals.get("totalCostUSD", totals.get("total_cost_usd")))
    usage = Usage(cost_usd=None if totals.get("hasUnknownModelCost") else cost)
    if models := objects(list(section(totals, "modelUsage").values())):
        fresh, usage.cached_input, usage.cache_write, usage.output = (
            sum(amount(model.get(f"{kind}Tokens")) or 0 for model in models)
            for kind in ("input", "cacheReadInput", "cacheCreationInput", "output")
        )
        usage.input = fresh + usage.cached_input + usage.cache_write
    return usage


FORMAT = Format(
    _NAME,
    "Claude Code's logs (~/.claude/projects)",
    _recognises,
    _read,
    version=3,
    home=files.conversation_of,
    folders=(".claude/projects",),
)
