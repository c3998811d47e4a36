"""Claude Code: a conversation's log, with the logs of its sub-agents, is one run."""

import re
from dataclasses import replace
from datetime import UTC, datetime

from tracekit.formats import Agent, Format, Log, Message, Run, RunBuilder, ToolRequest, Usage
from tracekit.formats._readers.claude_code import files
from tracekit.formats._readers.claude_code.lines import Lines, read_lines
from tracekit.formats.documents import side_document
from tracekit.formats.fields import Record, amount, objects, section, word
from tracekit.formats.threads import Reply, Thread, start

_NAME = "claude-code"
_DELEGATING_TOOLS = ("Task", "Agent")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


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
        log.skip("is one of Claude Code's own files, and holds no conversation")
        return
    lines, stem = read_lines(log), log.name.removesuffix(".jsonl")
    is_named = stem in lines.sessions or _UUID.fullmatch(stem) or not lines.sessions
    session = stem if is_named else next(reversed(lines.sessions))
    # A sub-agent whose conversation is gone must not replace what was read of that.
    with runs.run(identity=[session, stem] if files.is_sub_agent(log) else session) as run:
        main = lines.threads.pop(None, Thread())
        if files.is_sub_agent(log) and len(lines.threads) == 1 and not main.steps:
            main = lines.threads.popitem()[1]
        _add_sub_agents(log, lines)
        had_replies = any(thread.replies for thread in (main, *lines.threads.values()))
        is_whole = _drop_copies(run, log, lines, session, main)
        workers = {key: thread for key, thread in lines.threads.items() if thread.replies}
        if not (main.replies or workers):
            if not had_replies:
                log.skip("holds no reply of a model")
            run.discard()
            return
        run.labels = lines.labels | {"session_id": session}
        for part in lines.unread:
            run.unread(part, actions=True)
        _play(run, start(run, _NAME, main, workers.values()), main, workers, lines)
        if is_whole and main.replies and _covers(lines.totals, main.replies[0]):
            # It also counts calls that no log has, such as the one that makes up a title.
            run.totals(_stated_usage(lines.totals), partial=True)


def _add_sub_agents(log: Log, lines: Lines) -> None:
    for file in files.sub_agents_of(log):
        own, stem = read_lines(file), file.name.removesuffix(".jsonl")
        about = side_document(file.neighbour(f"{stem}.meta.json"))
        lines.started_by |= own.started_by
        lines.last_usage |= own.last_usage
        lines.unread += own.unread
        lines.labels = own.labels | lines.labels
        for key, thread in own.threads.items():
            key = key or stem.removeprefix("agent-")
            lines.threads[key], thread.name = thread, word(about, "agentType")
            if call_id := word(about, "toolUseId"):
                lines.started_by.setdefault(key, call_id)
    for key, thread in lines.threads.items():
        # A sub-agent's log is often written before its last reply's output is counted.
        final, last = lines.last_usage.get(key), thread.replies and thread.replies[-1].message
        if final and last and last.usage and last.usage.input == final.input:
            last.usage = replace(last.usage, output=max(last.usage.output or 0, final.output or 0))


def _drop_copies(run: Run, log: Log, lines: Lines, session: str, main: Thread) -> bool:
    """Returns whether the conversation began in this log."""
    in_originals: set[str] = set()
    for other in lines.sessions:
        if other != session and (original := files.session_log(log, other)):
            in_originals |= _reply_names(original, session)
    seen: set[str] = set()

    def is_own(reply: Reply) -> bool:
        is_new = reply.name not in seen
        seen.add(reply.name)
        # History goes to its original if that is at hand, and else to the first run that has it.
        return is_new and run.claim(reply.name, free=reply.name not in in_originals)

    is_whole = main.keep(is_own)
    for thread in lines.threads.values():
        thread.keep(is_own)
    return is_whole


def _reply_names(original: Log, copied_by: str) -> set[str]:
    def read() -> tuple[set[str], set[str]]:
        lines = read_lines(original)
        names = {reply.name for thread in lines.threads.values() for reply in thread.replies}
        return names, set(lines.sessions)

    names, sessions = original.once(("claude replies", original.path), read)
    # Two logs that each name the other must not both give way.
    return set() if copied_by in sessions else names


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
        calls |= thread.play(run, caller.delegate(name, prompt=prompt, model=thread.model))
        tasks |= _tasks(thread)
    results = {step.call_id: step for step in main.steps if isinstance(step, Message)}
    for call_id, task in tasks.items():
        result = results.get(call_id)
        if result and not result.failed and not _argument(task, "resume"):
            run.unread("the missing log of a sub-agent", actions=True)
            name = _argument(task, "subagent_type") or "sub-agent"
            calls[call_id].delegate(name, prompt=_argument(task, "prompt")).finish(result.text)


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
    _NAME, "Claude Code's logs (~/.claude/projects)", _recognises, _read, home=files.conversation_of
)
