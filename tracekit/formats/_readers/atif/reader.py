"""ATIF files that no Harbor trial holds. They have no task and no verdict."""

from tracekit.formats import Format, Log, RunBuilder, side_name
from tracekit.formats._readers.atif.links import check_version, is_atif, root_of
from tracekit.formats._readers.atif.steps import Trajectories, model_of, name_of, usage_of
from tracekit.formats.documents import documents
from tracekit.formats.fields import Record, objects, word


def _read(log: Log, runs: RunBuilder) -> None:
    for document, whole in documents(log, "steps"):
        if whole and not is_atif(document):
            log.skip("holds JSON with no ATIF `schema_version`")
            continue
        agent, model = name_of(document), model_of(document)
        opening = _opening(document)
        if not (whole or opening):
            continue
        # A session's id is no key. With the time of the first reply it is, also as the file grows.
        identity = [log.name, opening] if opening and opening["timestamp"] else None
        with runs.run(identity=identity, content=document, opening=opening, model=model) as run:
            check_version(document)
            run.architecture = side_name(model, agent, {})
            run.labels = {"agent": agent, "session_id": word(document, "session_id")}
            trajectories = Trajectories(run)
            trajectories.read(log, document, whole)
            if usage := usage_of(trajectories.final_metrics, "total_"):
                run.totals(usage, partial=trajectories.parts > 0)
            if not trajectories.is_whole:
                run.unfinished()


def _opening(document: Record) -> Record | None:
    replies = (step for step in objects(document.get("steps")) if step.get("source") == "agent")
    if not (first := next(replies, None)):
        return None
    ids = {key: document.get(key) for key in ("session_id", "trajectory_id", "agent")}
    return ids | {key: first.get(key) for key in ("timestamp", "message")}


FORMAT = Format(
    "atif",
    "Agent Trajectory Interchange Format (ATIF) files",
    lambda log: is_atif(log.first),
    _read,
    home=root_of,
)
