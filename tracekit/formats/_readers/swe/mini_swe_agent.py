"""mini-swe-agent: a `.traj.json` is one run, whose commands are tool calls or fenced text."""

import re
from dataclasses import replace

from tracekit.formats import Format, Log, RunBuilder, Usage, side_name
from tracekit.formats._readers.swe.mini_turns import Turns
from tracekit.formats._readers.swe.sweeps import (
    TRAJECTORY_NAME,
    Sweep,
    configured_model,
    instance_of,
    sweep_of,
)
from tracekit.formats._readers.swe.verdicts import dataset_of, grade
from tracekit.formats.documents import LOST_STEPS, documents, side_document
from tracekit.formats.fields import Record, amount, objects, section, word

_NAME = "mini-swe-agent"
_LIMITS = {
    "TimeExceeded": "time limit",
    "RepeatedFormatError": "format error limit",
    "ContextWindowExceededError": "context length",
    "ContentPolicyViolationError": "content filter",
}
_SIBLINGS_TO_TRY = 20
# Docker allows no "__" in a name, so SWE-bench writes "_1776_".
_IMAGE = re.compile(r"sweb\.eval\.\w+\.([\w.-]+)_1776_([\w.-]+)")
# The system prompt, the task and the first reply.
_OPENING = 3


def _recognises(log: Log) -> bool:
    first = log.first
    return (
        str(first.get("trajectory_format")).startswith(_NAME)
        or "mini_version" in section(first, "info")
        or ("messages" in first and "model_stats" in section(first, "info"))
        or _is_bare(log)
    )


def _is_bare(log: Log) -> bool:
    """The earliest versions saved the messages alone."""
    return log.name.endswith(".traj.json") and "role" in log.first


def _read(log: Log, runs: RunBuilder) -> None:
    if _is_bare(log):
        _read_run(log, runs, {"messages": list(log.records())}, log.is_whole)
        return
    for document, whole in documents(log, "messages"):
        _read_run(log, runs, document, whole)


def _read_run(log: Log, runs: RunBuilder, document: Record, whole: bool) -> None:
    info, messages = section(document, "info"), objects(document.get("messages"))
    task = word(document, "instance_id") or instance_of(log, _instance_in_image(info))
    if "messages" not in document or (not whole and len(messages) < _OPENING):
        # With less than its opening, it could not be found again once it is whole.
        if whole:
            log.skip("holds no messages, so it is no trajectory of mini-swe-agent")
        return
    # The file is saved again after each step, or overwritten by another run.
    opening = [task, configured_model(document), messages[:_OPENING]]
    with runs.run(content=document, opening=opening, task=task, dataset=dataset_of(task)) as run:
        sweep = sweep_of(log, configured_model(document))
        config = section(info, "config") or ({} if messages else _sweep_config(log, sweep))
        turns = Turns(run, config, info)
        run.model = configured_model({"info": {"config": config}})
        turns.read(messages)
        if not whole:
            run.unread(LOST_STEPS, actions=True)
        run.model = run.model or sweep.predicted_by or turns.model
        run.architecture = side_name(run.model, _NAME, {"reasoning_effort": _effort(config)})
        status = word(info, "exit_status") or turns.exit_status
        run.labels = {"sweep": sweep.name, "exit_status": status}
        run.labels["version"] = word(info, "mini_version")
        run.record = {"submission": info.get("submission")}
        if stats := section(info, "model_stats"):
            cost = amount(stats.get("instance_cost"))
            run.totals(Usage(cost_usd=cost), llm_calls=amount(stats.get("api_calls")))

        patch, fault = None, None
        if status == "Submitted":
            patch = word(info, "submission") or turns.submission or ""
        elif status in _LIMITS or status == "LimitsExceeded":
            patch = ""
            run.cut_off(_LIMITS.get(status) or _limit_reached(info, config))
        elif status:
            # Version 1 puts the error's text in the place of the submission.
            said = word(info, "exception_str", "submission") or turns.exit_text
            patch, fault = "", f"{status}: {said}" if said else status
            turns.fail(fault)
        elif info or not whole:
            run.unfinished()
        grade(run, log, replace(sweep, model=run.model), patch, fault)


def _instance_in_image(info: Record) -> str | None:
    image = word(section(section(info, "config"), "environment"), "image")
    found = _IMAGE.search(image or "")
    return f"{found[1]}__{found[2]}" if found else None


def _sweep_config(log: Log, sweep: Sweep) -> Record:
    """A run whose sandbox never started has no configuration, and belongs with its sweep."""

    def find() -> Record:
        for entry in log.listing(sweep.folder)[:_SIBLINGS_TO_TRY]:
            file = entry.neighbour(f"{entry.name}.traj.json") if entry.path.is_dir() else entry
            is_trajectory = file and TRAJECTORY_NAME.search(file.name)
            if is_trajectory and (
                config := section(section(side_document(file), "info"), "config")
            ):
                return config
        return {}

    return log.once(("mini-swe-agent configuration", sweep.folder), find)


def _effort(config: Record) -> str | None:
    settings = section(section(config, "model"), "model_kwargs")
    return word(settings, "reasoning_effort") or word(section(settings, "reasoning"), "effort")


def _limit_reached(info: Record, config: Record) -> str:
    stats, limits = section(info, "model_stats"), section(config, "agent")
    for used, limit in (("api_calls", "step_limit"), ("instance_cost", "cost_limit")):
        if 0 < (amount(limits.get(limit)) or 0) <= (amount(stats.get(used)) or 0):
            return limit.replace("_", " ")
    return "step or cost limit"


FORMAT = Format(_NAME, "mini-swe-agent trajectories (.traj.json)", _recognises, _read)
