"""SWE-agent: a `.traj` is one run, and each of its steps a model call with one command."""

import re
from collections import defaultdict, deque

from tracekit.formats import (
    Agent,
    Format,
    Log,
    Run,
    RunBuilder,
    ToolRequest,
    Usage,
    normalise,
    side_name,
)
from tracekit.formats._readers.swe.sweeps import instance_of, sweep_of
from tracekit.formats._readers.swe.verdicts import dataset_of, grade
from tracekit.formats.documents import LOST_STEPS, documents, text_of
from tracekit.formats.fields import Record, amount, as_record, objects, section, word

_NAME = "swe-agent"
_LIMITS = {
    "exit_cost": "cost limit",
    "exit_context": "context length",
    "exit_format": "format error limit",
    "exit_total_execution_time": "time limit",
    "exit_command_timeout": "time limit",
}
_OWN_ENDINGS = ("submitted", "exit_command", "exit_forfeit", "skipped")
# The commands that SWE-agent adds to the shell.
_COMMANDS = {
    "open", "goto", "scroll_down", "scroll_up", "create", "edit", "insert", "submit", "filemap",
    "search_dir", "search_file", "find_file", "str_replace_editor", "exit_forfeit",
}  # fmt: skip
# Version 0 names a sweep's folder MODEL__DATA__CONFIGURATION__t-TEMPERATURE__...
_SWEEP_NAME = re.compile(r"(.+?)__.+__(.+?)__t-\d\.\d\d__p-")


def _recognises(log: Log) -> bool:
    first = log.first
    if "attempts" in first:
        return log.name.endswith(".traj")
    is_marked = log.name.endswith(".traj") or {"environment", "history"} <= set(first)
    return is_marked and isinstance(first.get("trajectory"), list)


def _home(log: Log) -> Log | None:
    """An agent that retries saves each attempt apart, and all of them in the folder above."""
    is_attempt = re.fullmatch(r"attempt_\d+", log.path.parent.name)
    return log.neighbour(f"../{log.name}") if is_attempt else None


def _read(log: Log, runs: RunBuilder) -> None:
    for document, whole in documents(log, "trajectory"):
        attempts = objects(document.get("attempts")) or [document]
        # The file is saved again after each step.
        opening = objects(attempts[0].get("trajectory"))[:1]
        if "trajectory" not in attempts[0] or not (whole or opening):
            if whole:
                log.skip("holds no steps, so it is no trajectory of SWE-agent")
            continue
        task = instance_of(log, word(section(_config(attempts[0]), "problem_statement"), "id"))
        model = _model(attempts[0]) or _model_in_arguments(log)
        sweep = sweep_of(log, model)
        with runs.run(
            content=[task, document],
            opening=[sweep.name, task, opening] if opening else None,
            task=task,
            model=model,
            dataset=dataset_of(task),
        ) as run:
            info = section(document, "info")
            status = word(info, "exit_status")
            named = _SWEEP_NAME.match(sweep.name)
            side = model or (named[1] if named else sweep.name)
            config = named[2] if named and named[2] != "default" else None
            run.architecture = side_name(side, _NAME, {"config": config})
            run.labels = {"sweep": sweep.name, "exit_status": status}
            run.labels["version"] = word(info, "swe_agent_version")
            run.record = {"submission": info.get("submission")}
            if not whole:
                run.unread(LOST_STEPS, actions=True)
            last_words = None
            for number, attempt in enumerate(attempts, 1):
                name = _NAME if len(attempts) == 1 else f"attempt {number}"
                last_words = _read_attempt(run, run.agent(name, model=_model(attempt)), attempt)
            _state_totals(
                run, [document] if info else attempts, has_reviewer="attempts" in document
            )

            # After an error it submits what there is, as in "submitted (exit_cost)".
            why, fault = (status or "").removeprefix("submitted (").removesuffix(")"), None
            if why in _LIMITS:
                run.cut_off(_LIMITS[why])
            elif not why:
                run.unfinished()
            elif why not in _OWN_ENDINGS:
                fault = f"{why}: {last_words}" if last_words else why
            grade(run, log, sweep, word(info, "submission") or "" if status else None, fault)


def _read_attempt(run: Run, agent: Agent, attempt: Record) -> str | None:
    """Returns the harness's last words, if it ended the attempt."""
    history = [each for each in objects(attempt.get("history")) if not each.get("is_demo")]
    for message in history:
        if message.get("role") == "assistant":
            break
        agent.say("system" if message.get("role") == "system" else "user", text_of(message, run))
    requests: dict[str, deque[ToolRequest]] = defaultdict(deque)
    for message in history:
        if message.get("tool_calls"):
            requests[str(message.get("action"))] += next(normalise([message])).tool_calls[:1]

    steps, info = objects(attempt.get("trajectory")), section(attempt, "info")
    for number, step in enumerate(steps, 1):
        action, said = word(step, "action") or "", word(step, "response", "thought")
        if number == len(steps) and _is_harness_exit(step, word(info, "exit_status") or ""):
            # The reply that broke the cost limit was paid for, and then thrown away.
            if (amount(section(info, "model_stats").get("api_calls")) or 0) >= number:
                agent.model_call()
            return said
        if not action.strip():
            agent.model_call(said)
            continue
        request = requests[action].popleft() if requests[action] else _request(action.strip())
        agent.model_call(said, tool_calls=[request])
        was_refused = step.get("execution_time") == 0 and not (
            step.get("observation") or step.get("state")
        )
        if not was_refused:
            call = agent.tool_call(request.name, request.arguments, id=request.id)
            call.result(step.get("observation"))
    return None


def _is_harness_exit(step: Record, status: str) -> bool:
    """The harness writes its reason for stopping as one more step."""
    action = (word(step, "action") or "").strip()
    if action and action != "exit_forfeit":
        return action.startswith("exit_") and action in status
    return not action and "exit_" in status and str(step.get("thought")).startswith("Exit")


def _request(action: str) -> ToolRequest:
    name = action.split(maxsplit=1)[0]
    return ToolRequest(name if name in _COMMANDS else "bash", {"command": action})


def _state_totals(run: Run, parts: list[Record], has_reviewer: bool) -> None:
    stats = [section(section(part, "info"), "model_stats") for part in parts]

    def total(key: str) -> int | None:
        amounts = [amount(each.get(key)) for each in stats]
        return None if None in amounts else sum(amounts)

    usage = Usage(total("tokens_sent"), total("tokens_received"), cost_usd=total("instance_cost"))
    if any(stats):
        run.totals(usage, llm_calls=None if has_reviewer else total("api_calls"))


def _config(document: Record) -> Record:
    return as_record(document.get("replay_config"))


def _model(document: Record) -> str | None:
    agent = section(_config(document), "agent")
    agent = next(iter(objects(agent.get("agent_configs"))), agent)
    return word(section(agent, "model"), "name")


def _model_in_arguments(log: Log) -> str | None:
    """Version 0 names the model only in the sweep's arguments."""
    arguments = log.neighbour("args.yaml")
    found = arguments and re.search(r"(?m)^ +model_name: ['\"]?([^\s'\"]+)", arguments.text())
    return found[1] if found else None


FORMAT = Format(_NAME, "SWE-agent trajectories (.traj)", _recognises, _read, home=_home)
