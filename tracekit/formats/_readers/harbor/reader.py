"""Harbor: a trial's folder is one run, with its ATIF trajectories, its result and its rewards."""

from pathlib import Path

from tracekit.formats import Format, Log, Run, RunBuilder, Usage, side_name
from tracekit.formats._readers.atif.links import check_version, is_atif, place_of, trajectories_in
from tracekit.formats._readers.atif.steps import Trajectories, model_of, name_of, usage_of
from tracekit.formats._readers.harbor.rewards import grade
from tracekit.formats._readers.harbor.trials import (
    IDLE_AGENT,
    is_result,
    may_be_part,
    read_own_log,
    result_file,
    trial_folder,
)
from tracekit.formats.documents import documents, side_document
from tracekit.formats.fields import Record, amount, objects, section, word
from tracekit.formats.threads import summed


def _recognises(log: Log) -> bool:
    first = log.first
    is_part = may_be_part(log) and trial_folder(log)
    return "n_total_trials" in first or is_result(first) or bool(is_part)


def _read(log: Log, runs: RunBuilder) -> None:
    if log.path.is_dir():
        _read_trial(log, runs, side_document(result_file(log, Path())))
        return
    # A job's result lists its trials, which matters only where their folders are gone.
    document = log.document()
    results = [document] if is_result(document) else objects(document.get("trial_results"))
    gone = [result for result in results if not log.neighbour(str(result.get("trial_name")))]
    for result in gone:
        _read_trial(log, runs, result)
    if not gone and "n_total_trials" in document:
        log.skip("sums up a Harbor job, whose runs are read from their own folders")


def _read_trial(log: Log, runs: RunBuilder, result: Record) -> None:
    folder = log if log.path.is_dir() else None
    config = side_document(folder and folder.neighbour("config.json")) or section(result, "config")
    name = word(result, "trial_name") or word(config, "trial_name") or log.name
    # All this is known from the trial's start, and `result.json` comes only at its end.
    identity = [name, config.get("job_id"), config.get("trials_dir"), _setup({"config": config})]
    with runs.run(identity=identity if config else [name, result.get("id")]) as run:
        task = section(config, "task")
        place = word(task, "name") or Path(word(task, "path") or name.rpartition("__")[0]).name
        run.task = word(result, "task_name") or place
        run.dataset = word(result, "source") or word(task, "source")
        run.trial = _trial_number(folder, name) if folder else None
        run.started_at, run.ended_at = result.get("started_at"), result.get("finished_at")
        agent, run.model, effort = _setup(result | {"config": config})
        trajectories = Trajectories(run)
        for document in _read_trajectories(run, folder, result, trajectories) if folder else ():
            agent, run.model = agent or name_of(document), run.model or model_of(document)
        has_steps = trajectories.files or (folder and read_own_log(runs, run, folder, "agent"))
        run.architecture = side_name(run.model, agent, {"reasoning_effort": effort})
        run.labels = {"agent": agent, "trial_name": name}
        run.labels["job"] = place_of(folder).parent.name if folder else None

        usage = _stated_usage(result) or usage_of(trajectories.final_metrics, "total_")
        if usage:
            run.totals(usage, partial=trajectories.parts > 0)
        if not has_steps and agent != IDLE_AGENT and (usage or section(result, "verifier_result")):
            run.log_is_missing()
        grade(run, folder, result, runs.scorer)


def _read_trajectories(run: Run, trial: Log, result: Record, into: Trajectories) -> list[Record]:
    order = [word(step, "step_name") for step in objects(result.get("step_results"))]
    steps = [each.name for each in trial.listing("steps")]
    steps.sort(key=lambda step: order.index(step) if step in order else len(order))
    read = []
    for place in [Path(), *(Path("steps", step) for step in steps)]:
        files = list(trajectories_in(trial, place / "agent"))
        main = trial.neighbour(place / "agent" / "trajectory.json") or next(iter(files), None)
        if main and is_atif(main.first):
            for document, whole in documents(main, "steps"):
                check_version(document)
                into.read(main, document, whole)
                read.append(document)
        for file in files:
            if place_of(file) not in into.files:
                run.unread(f"{file.name}, which no trajectory refers to", actions=True)
        user = side_document(trial.neighbour(place / "user-agent" / "trajectory.json"), run)
        for step in objects(user.get("steps")):
            if step.get("source") == "agent":
                aside = run.aside("user", name_of(user), model=model_of(user))
                aside.model_call(word(step, "message"), usage=usage_of(section(step, "metrics")))
    return read


def _setup(result: Record) -> tuple[str | None, str | None, str | None]:
    """The agent, its model and the model's reasoning effort."""
    configured, info = section(section(result, "config"), "agent"), section(result, "agent_info")
    model = section(info, "model_info")
    stated = "/".join(filter(None, (word(model, "provider"), word(model, "name"))))
    return (
        word(info, "name") or word(configured, "name", "import_path"),
        stated or word(configured, "model_name"),
        word(section(configured, "kwargs"), "reasoning_effort"),
    )


def _trial_number(trial: Log, name: str) -> int | None:
    """Harbor names a trial TASK__RANDOM. One agent's trials of a task are numbered by start."""
    job, prefix = place_of(trial).parent, name.rpartition("__")[0]

    def by_task() -> dict[str, list[Path]]:
        folders: dict[str, list[Path]] = {}
        for each in trial.listing(job):
            folders.setdefault(each.name.rpartition("__")[0], []).append(each.path)
        return folders

    def numbers() -> dict[str, int]:
        folders = trial.once(("harbor job", job), by_task).get(prefix, [])
        sides: dict[object, list[tuple[str, str]]] = {}
        for result in (side_document(result_file(trial, folder)) for folder in folders):
            started = str(result.get("started_at")), str(result.get("trial_name"))
            sides.setdefault((result.get("task_name"), _setup(result)), []).append(started)
        return {
            each: number
            for side in sides.values()
            for number, (_, each) in enumerate(sorted(side), 1)
        }

    return trial.once(("harbor trials", job, prefix), numbers).get(name) if prefix else None


def _stated_usage(result: Record) -> Usage | None:
    parts = [result] if result.get("agent_result") else objects(result.get("step_results"))
    return summed(_counted(section(part, "agent_result")) for part in parts)


def _counted(stated: Record) -> Usage | None:
    counts = [amount(stated.get(f"n_{part}_tokens")) for part in ("input", "output", "cache")]
    usage = Usage(*counts)
    usage.cost_usd = amount(stated.get("cost_usd"))
    return None if usage == Usage() else usage


FORMAT = Format(
    "harbor", "Harbor jobs and trials", _recognises, _read, version=2, home=trial_folder
)
