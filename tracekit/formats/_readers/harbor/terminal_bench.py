"""Terminal-Bench 1, from which Harbor grew: a run's results, and a folder for each trial."""

import re
from pathlib import Path

from tracekit.formats import Check, Format, Log, Run, RunBuilder, Usage, side_name
from tracekit.formats._readers.atif.links import place_of
from tracekit.formats._readers.harbor.rewards import end_of
from tracekit.formats._readers.harbor.terminus import read_episodes
from tracekit.formats._readers.harbor.trials import (
    IDLE_AGENT,
    folder_around,
    may_be_part,
    read_own_log,
)
from tracekit.formats._readers.swe.verdicts import reason_of
from tracekit.formats.documents import side_document
from tracekit.formats.fields import Record, amount, objects, section, word

_FOLDERS = {"panes", "sessions", "agent-logs"}
_FILES = {"results.json", "commands.txt"}
_RUN_FILES = ("run_metadata.json", "run.log", "tb.lock")
_TRIAL_NAME = re.compile(r".+?\.(\d+)-of-\d+(?:\.(.+))?")
_LIMITS = {
    "agent_timeout": "time limit",
    "context_length_exceeded": "context length",
    "output_length_exceeded": "output limit",
}
_FAULTS = {
    "test_timeout": "The tests timed out",
    "parse_error": "The tests in the sandbox printed no results",
    "agent_installation_failed": "The agent could not be installed in the sandbox",
    "unknown_agent_error": "The harness caught an error that it does not name",
}


def _is_trial(record: Record) -> bool:
    return "task_id" in record and {"is_resolved", "failure_mode"} <= record.keys()


def _is_trials_folder(log: Log, folder: Path) -> bool:
    if result := log.neighbour(folder / "results.json"):
        return _is_trial(result.first)
    return bool(log.neighbour(folder / "panes") and _TRIAL_NAME.fullmatch(folder.name))


def _trial_folder(log: Log) -> Log | None:
    return folder_around(log, _FILES, _FOLDERS, _is_trials_folder)


def _recognises(log: Log) -> bool:
    first = log.first
    if any(map(_is_trial, [first, *objects(first.get("results"))[:1]])):
        return True
    if log.name in _RUN_FILES:
        return "n_concurrent_trials" in side_document(log.neighbour(_RUN_FILES[0]))
    return may_be_part(log) and bool(_trial_folder(log))


def _read(log: Log, runs: RunBuilder) -> None:
    if log.path.is_dir():
        # A trial that crashed is only in its run's results.
        own = side_document(log.neighbour("results.json"))
        if result := own or _listed(log).get(place_of(log).name):
            _read_trial(runs, result, _metadata(log, "../.."), log)
        else:
            log.skip("is a Terminal-Bench trial that has no result yet")
    elif log.name in _RUN_FILES:
        log.skip("describes a Terminal-Bench run", quiet=True)
    else:
        _read_results(log, runs)


def _read_results(log: Log, runs: RunBuilder) -> None:
    """Trials whose folders are there are read from those."""
    totals: Record = {}
    trials, alone = 0, 0
    for result in log.records() if _is_trial(log.first) else log.items("results", totals):
        trials += 1
        folder = log.neighbour(Path(str(result.get("task_id")), str(result.get("trial_name"))))
        if not (folder and _is_trials_folder(log, place_of(folder))):
            alone += 1
            _read_trial(runs, result, _metadata(log, "."), None)
    stated = sum(amount(totals.get(key)) or 0 for key in ("n_resolved", "n_unresolved"))
    if stated and stated != trials:
        log.skip(f"counts {stated:,} trials in its totals, but lists {trials:,}")
    elif not alone:
        log.skip("sums up a Terminal-Bench run, whose trials are in their own folders", quiet=True)


def _listed(trial: Log) -> dict[str, Record]:
    results = objects(side_document(trial.neighbour("../../results.json")).get("results"))
    return {str(result.get("trial_name")): result for result in results}


def _metadata(log: Log, folder: str) -> Record:
    def read() -> Record:
        return side_document(log.neighbour(Path(folder, _RUN_FILES[0])))

    return log.once((_metadata, log.path.parent if folder == "." else log.path.parent.parent), read)


def _read_trial(runs: RunBuilder, result: Record, about: Record, folder: Log | None) -> None:
    name = word(result, "trial_name")
    with runs.run(identity=word(result, "id") or [name, result.get("trial_started_at")]) as run:
        run.task, run.prompt = result["task_id"], word(result, "instruction")
        named = _TRIAL_NAME.fullmatch(name or "")
        run.trial = int(named[1]) if named else None
        run.started_at, run.ended_at = result.get("trial_started_at"), result.get("trial_ended_at")
        settings, agent = dict(section(about, "agent_kwargs")), word(about, "agent_name")
        run.model = word(about, "model_name") or word(settings, "model_name")
        settings.pop("model_name", None)
        job = word(about, "run_id") or (named[2] if named else None)
        # A results file does not say who played.
        run.architecture = side_name(run.model, agent, settings) or job
        run.dataset = word(about, "dataset_name")
        run.labels = {"agent": agent, "job": job, "trial_name": name}
        run.labels["dataset_version"] = word(about, "dataset_version")

        has_steps = folder and (
            read_episodes(run, folder, agent)
            or any(read_own_log(runs, run, folder, place) for place in ("agent-logs", "sessions"))
        )
        if not has_steps and agent != IDLE_AGENT:
            run.log_is_missing()
        # The harness writes 0 for an agent that it does not meter, and estimates for its own.
        counts = [int(amount(result.get(f"total_{n}_tokens")) or 0) for n in ("input", "output")]
        if any(counts):
            run.totals(Usage(counts[0], counts[1]), partial=bool(has_steps))
        _grade(run, result, folder)


def _grade(run: Run, result: Record, folder: Log | None) -> None:
    mode, passed = word(result, "failure_mode") or "", result.get("is_resolved")
    is_fault = not passed and (mode in _FAULTS or (passed is None and mode not in _LIMITS))
    if mode in _LIMITS:
        run.cut_off(_LIMITS[mode])
    elif is_fault:
        run.fault(f"{_FAULTS.get(mode, 'The trial has no verdict')} ({mode})")
    checks = []
    for test, status in section(result, "parser_results").items():
        # Its parser leaves pytest's message on some names.
        name, _, message = test.partition(" - ")
        checks.append(Check("target_test", name, status == "passed", message or None))
    if checks:
        run.reference(target_tests=sorted(check.name for check in checks))
    printed = end_of(folder.neighbour("panes/post-test.txt")) if folder and not passed else None
    if passed is not None or printed:
        unreadable = "The model's replies could not be parsed." * (mode == "fatal_llm_parse_error")
        run.grade(
            passed,
            score=None if passed is None else float(bool(passed)),
            reason=None if passed else unreadable or reason_of(checks),
            checks=checks,
            decides=passed is not None and not is_fault,
            output=printed,
        )


FORMAT = Format(
    "terminal-bench",
    "Terminal-Bench 1 runs, or their results alone",
    _recognises,
    _read,
    home=_trial_folder,
)
