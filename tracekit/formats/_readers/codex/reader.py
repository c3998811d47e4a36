"""Codex: a conversation's log, with the logs of its sub-agents, is one run."""

from functools import partial

from tracekit.formats import Agent, Format, Log, Run, RunBuilder, ToolCall, Usage
from tracekit.formats._readers.codex.files import (
    Sessions,
    conversation_of,
    header_of,
    sessions_around,
    spawn_of,
    thread_of,
)
from tracekit.formats._readers.codex.lines import Rollout, content_mark
from tracekit.formats.fields import section, word
from tracekit.formats.threads import Reply, Thread, start, summed

_NAME = "codex"


def _read(log: Log, runs: RunBuilder) -> None:
    sessions = sessions_around(log)
    pieces = sessions.logs(log, thread_of(log))
    main = Rollout(pieces if len(pieces) > 1 else [log], sessions)
    # A sub-agent whose conversation's log is gone still belongs to that run.
    parent = word(spawn_of(main.header), "parent_thread_id")
    is_worker = parent is not None and parent not in sessions.paths
    with runs.run(identity=parent if is_worker else main.id) as run:
        if main.original and not is_worker:
            run.forked_at = word(main.header, "timestamp") or word(log.first, "timestamp")
        family = _family(log, main, sessions)
        had_replies = bool(main.thread.replies)
        _drop_copies(run, log, family, sessions)
        threads = [each.thread for each in family.values()]
        if not any(thread.replies for thread in threads):
            if not had_replies:
                log.skip("holds no reply of a model")
            run.discard()
            return
        run.labels = {
            "project": word(main.header, "cwd"),
            "git_branch": word(section(main.header, "git"), "branch"),
            "version": word(main.header, "cli_version"),
            "session_id": parent if is_worker else main.id,
        }
        if is_worker:
            agent = _delegate(start(run, _NAME, Thread(), threads), main)
        else:
            agent = start(run, _NAME, main.thread, threads)
        _play(run, agent, main, family, sessions)
        # How far the logs' running totals moved over the run's own replies.
        if moved := summed(reply.stated for thread in threads for reply in thread.replies):
            run.totals(Usage(moved.input, moved.output, moved.cached_input))


def _family(log: Log, main: Rollout, sessions: Sessions) -> dict[str, Rollout]:
    """The conversation and all its sub-agents, each after its parent."""
    family, pending = {main.id: main}, [main.id]
    for parent in pending:
        for child in sessions.children.get(parent, []):
            if child not in family and (pieces := sessions.logs(log, child)):
                family[child] = Rollout(pieces, sessions)
                pending.append(child)
    return family


def _drop_copies(run: Run, log: Log, family: dict[str, Rollout], sessions: Sessions) -> None:
    marks = {thread: _marks(rollout) for thread, rollout in family.items()}
    for rollout in family.values():
        in_family = marks.get(rollout.original or "", set())
        in_original = _marks_of_original(log, rollout, sessions) if not in_family else set()
        rollout.thread.keep(partial(_is_own, run, in_family, in_original))


def _is_own(run: Run, in_family: set[object], in_original: set[object], reply: Reply) -> bool:
    # A sub-agent's copy of its parent's history may lack the counts.
    mark = reply.name if reply.message.usage else content_mark(reply.message)
    return mark not in in_family and run.claim(reply.name, free=mark not in in_original)


def _marks(rollout: Rollout) -> set[object]:
    replies = rollout.thread.replies
    return {reply.name for reply in replies} | {content_mark(reply.message) for reply in replies}


def _marks_of_original(log: Log, fork: Rollout, sessions: Sessions) -> set[object]:
    original = sessions.logs(log, fork.original)
    if not original or fork.original == fork.id:
        return set()
    return log.once(
        ("codex replies", original[0].path), lambda: _marks(Rollout(original, sessions))
    )


def _play(
    run: Run, agent: Agent, rollout: Rollout, family: dict[str, Rollout], sessions: Sessions
) -> None:
    calls = rollout.thread.play(run, agent)
    spawns = {
        id for id in rollout.started_by.values() if id in calls and calls[id].name == "spawn_agent"
    }
    for child in sessions.children.get(rollout.id, []):
        if not (worker := family.get(child)) or worker is next(iter(family.values())):
            continue
        about = spawn_of(worker.header)
        call_id = rollout.started_by.get(child) or rollout.started_by.get(word(about, "agent_path"))
        caller = calls[call_id] if call_id and call_id in calls else agent
        spawns.discard(call_id)
        _play(run, _delegate(caller, worker), worker, family, sessions)
    for call_id in sorted(spawns, key=str):
        calls[call_id].delegate("sub-agent").log_is_missing()


def _delegate(caller: Agent | ToolCall, worker: Rollout) -> Agent:
    name = word(spawn_of(worker.header), "agent_nickname", "agent_role") or "sub-agent"
    thread = worker.thread
    return caller.delegate(name, prompt=thread.prompt, model=thread.model, id=worker.id)


FORMAT = Format(
    _NAME,
    "Codex's logs (~/.codex/sessions)",
    lambda log: bool(header_of(log.first) or thread_of(log)),
    _read,
    version=2,
    home=conversation_of,
    folders=(".codex/sessions",),
)
