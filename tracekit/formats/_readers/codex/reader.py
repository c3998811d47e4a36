"""Codex: a conversation's log, with the logs of its sub-agents, is one run."""

from functools import partial

from tracekit.formats import Agent, Format, Log, Run, RunBuilder, Usage
from tracekit.formats._readers.codex.files import (
    Sessions,
    conversation_of,
    header_of,
    sessions_around,
    spawn_of,
)
from tracekit.formats._readers.codex.lines import Rollout, content_mark
from tracekit.formats.fields import section, word
from tracekit.formats.threads import Reply, start

_NAME = "codex"


def _read(log: Log, runs: RunBuilder) -> None:
    sessions = sessions_around(log)
    main = Rollout(log, sessions)
    # A log that builds on an earlier one, and does not copy it, must not replace that.
    identity = [main.id, log.name] if main.header.get("history_base") else main.id
    with runs.run(identity=identity) as run:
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
            "session_id": main.id,
        }
        _play(run, start(run, _NAME, main.thread, threads), main, family, sessions)
        _state_totals(run, [reply for thread in threads for reply in thread.replies])


def _family(log: Log, main: Rollout, sessions: Sessions) -> dict[str, Rollout]:
    """The conversation and all its sub-agents, each after its parent."""
    family, pending = {main.id: main}, [main.id]
    for parent in pending:
        for child in sessions.children.get(parent, []):
            if child not in family and (file := sessions.log(log, child)):
                family[child] = Rollout(file, sessions)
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
    original = sessions.log(log, fork.original)
    if original is None or fork.original == fork.id:
        return set()
    return log.once(("codex replies", original.path), lambda: _marks(Rollout(original, sessions)))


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
        about, thread = spawn_of(worker.header), worker.thread
        call_id = rollout.started_by.get(child) or rollout.started_by.get(word(about, "agent_path"))
        caller = calls[call_id] if call_id and call_id in calls else agent
        spawns.discard(call_id)
        name = word(about, "agent_nickname", "agent_role") or "sub-agent"
        _play(
            run,
            caller.delegate(name, prompt=thread.prompt, model=thread.model),
            worker,
            family,
            sessions,
        )
    for call_id in spawns:
        run.unread("the missing log of a sub-agent", actions=True)
        calls[call_id].delegate("sub-agent")


def _state_totals(run: Run, replies: list[Reply]) -> None:
    """How far the logs' running totals moved over the run's own replies."""
    if stated := [reply.stated for reply in replies if reply.stated]:
        sent, made, cached = (
            sum(getattr(each, count) for each in stated)
            for count in ("input", "output", "cached_input")
        )
        run.totals(Usage(sent, made, cached))


FORMAT = Format(
    _NAME,
    "Codex's logs (~/.codex/sessions)",
    lambda log: bool(header_of(log.first)),
    _read,
    home=conversation_of,
)
