"""Inspect's eval logs: one JSON document, or an .eval archive with a member for each sample."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import inf
from typing import Any

from tracekit.formats import BadRecord, Format, Log, Run, RunBuilder, side_name
from tracekit.formats._readers.inspect.events import read_transcript
from tracekit.formats._readers.inspect.scores import Scoring
from tracekit.formats.fields import Record, amount

_NEWEST_VERSION = 2
_HEADERS = ("header.json", "_journal/start.json")
_ARCHIVE_START = re.compile(rb"(?s)PK\x03\x04.{26}(_journal/|header\.json|samples/.*_epoch_)")
_SAMPLE = re.compile(r"(?s)(samples/.*_epoch_\d+)(\.json|/sample\.json)")
_CHUNK = re.compile(r"(?s)(samples/.*_epoch_\d+)/(messages|events|attachments)/(\d+)\.json")
# Steps that nearly every task has, and that are no agent of their own.
_PLAIN_STEPS = {"system_message", "user_message", "prompt_template", "use_tools", "generate"}
_RESERVED_LABELS = {"architecture", "task", "trial", "model", "dataset"}
_LONGEST_LABEL = 80


def _recognises(log: Log) -> bool:
    if log.first:
        return _is_header(log.first) or _lists_logs(log.first) or _starts_with_samples(log.first)
    is_archive = log.start.startswith(b"PK")
    return is_archive and bool(log.name.endswith(".eval") or _ARCHIVE_START.match(log.start))


def _is_header(record: Any) -> bool:
    spec = record.get("eval") if isinstance(record, dict) else None
    return isinstance(spec, dict) and {"task", "model", "created"} <= spec.keys()


def _starts_with_samples(record: Record) -> bool:
    """A huge or damaged log whose keys were put in another order."""
    samples = record.get("samples")
    first = samples[0] if isinstance(samples, list) and samples else None
    return isinstance(first, dict) and {"id", "epoch", "target", "events"} <= first.keys()


def _lists_logs(record: Record) -> bool:
    """eval-set.json, logs.json, or a bundle's listing.json."""
    name, entry = next(iter(record.items()))
    is_entry = isinstance(entry, dict) and (_is_header(entry) or "eval_id" in entry)
    return {"eval_set_id", "tasks"} <= record.keys() or (
        is_entry and name.endswith((".eval", ".json"))
    )


def _rescored_copy(log: Log) -> Log | None:
    """`inspect score` writes the same samples, with their new scores, beside the log."""
    stem, _, suffix = log.name.rpartition(".")
    return log.neighbour(f"{stem}-scored.{suffix}")


def _read(log: Log, runs: RunBuilder) -> None:
    if log.first and not (_is_header(log.first) or _starts_with_samples(log.first)):
        if _lists_logs(log.first):
            log.skip("lists the logs of an Inspect eval set, and holds no samples itself")
        return
    with _contents(log) as (header, samples):
        if not _is_header(header):
            raise BadRecord("needs `eval` with a task, a model and `created`, as Inspect writes it")
        _read_samples(log, header, samples, runs)


@contextmanager
def _contents(log: Log) -> Iterator[tuple[Record, Iterator[Record]]]:
    """The header, and the samples."""
    if log.first:
        yield log.first if _is_header(log.first) else log.outline(), log.items("samples")
        return
    with log.archive() as members:
        # A sample that ran again is appended under the same name.
        by_name = {member.name: member for member in members}
        header = next((by_name[name] for name in _HEADERS if name in by_name), None)
        if header is None:
            raise BadRecord("has no header.json, so it is no Inspect log or has lost its start")
        yield header.document(), _archived_samples(log, by_name)


def _preview_samples(log: Log) -> Iterator[Record]:
    with suppress(BadRecord), _contents(log.preview()) as (_, samples):
        yield from samples


def _archived_samples(log: Log, members: dict[str, Log]) -> Iterator[Record]:
    chunks: defaultdict[tuple[str, str], dict[int, Log]] = defaultdict(dict)
    for name, member in members.items():
        if found := _CHUNK.fullmatch(name):
            chunks[found[1], found[2]][int(found[3])] = member

    def joined(prefix: str, part: str) -> list[Any]:
        in_order = sorted(chunks[prefix, part].items())
        return [item for _, chunk in in_order for item in chunk.document()]

    for name, member in members.items():
        if not (found := _SAMPLE.fullmatch(name)):
            continue
        sample = None
        with log.guard(name):
            read = member.document()
            if found[2] != ".json":
                # A very large sample is a folder of chunks.
                pool, metadata = joined(found[1], "messages"), f"{found[1]}/metadata.json"
                read |= {
                    "events": joined(found[1], "events"),
                    "events_data": {"messages": pool},
                    "messages": [m for a, b in read["message_refs"] for m in pool[a:b]],
                    "attachments": {
                        str(place): text
                        for place, text in enumerate(joined(found[1], "attachments"))
                    },
                    "metadata": members[metadata].document() if metadata in members else {},
                }
            sample = read
        if sample is not None:
            yield sample


def _read_samples(log: Log, header: Record, samples: Iterator[Record], runs: RunBuilder) -> None:
    version = header.get("version") or 1
    is_newer = (amount(version) or inf) > _NEWEST_VERSION
    spec = header["eval"]
    task, model = spec["task"], spec["model"]
    solver = _solver(header)
    side = side_name(model, solver, _settings(spec))
    scoring = Scoring(header, runs.scorer, _preview_samples(log))
    evaluation = [_evaluation_id(log, spec), task, model]
    labels = {"solver": solver, "eval_id": spec.get("eval_id") or spec.get("task_id")}
    read_any = False
    for sample in samples:
        read_any = True
        with log.guard():
            name, epoch = sample["id"], sample.get("epoch", 1)
            with runs.run(
                identity=[*evaluation, name, epoch],
                task=f"{task}/{name}",
                trial=epoch,
                architecture=side,
                model=model,
                dataset=task,
                labels=_labels(sample.get("metadata")) | labels,
            ) as run:
                if is_newer:
                    run.unread(f"what is new in version {version} of Inspect's logs")
                _read_sample(sample, run, scoring, spec)
    if not read_any and log.is_whole:
        log.skip(
            f"is an Inspect log with no samples (its status is {header.get('status', 'started')})"
        )


def _evaluation_id(log: Log, spec: Record) -> Any:
    """Logs that share it hold the same samples, so a later one's replace an earlier one's."""
    if spec.get("shards"):
        return log.name.rpartition(".")[0].removesuffix("-scored")
    # NAME.eval merges the logs in NAME.shards/0, NAME.shards/1 and so on.
    if (folder := log.path.absolute().parent.parent).suffix == ".shards":
        return folder.stem
    # A retry keeps the task_id.
    return spec.get("task_id") or spec["created"]


def _read_sample(sample: Record, run: Run, scoring: Scoring, spec: Record) -> None:
    run.started_at, run.ended_at = sample.get("started_at"), sample.get("completed_at")
    error, limit = sample.get("error"), sample.get("limit")
    invalidated = sample.get("invalidation")
    read_transcript(sample, run, spec, answered=not (error or invalidated))
    if sample.get("target"):
        run.reference(target=sample["target"])
    scoring.grade(sample, run)
    if invalidated:
        run.fault(f"The sample was invalidated: {invalidated.get('reason') or 'no reason given'}")
    elif error:
        run.fault(error["message"])
    elif limit:
        run.cut_off(f"{limit['type']} limit", limit.get("reason"))
    if sample.get("error_retries"):
        run.unread("earlier attempts at the sample, which ended in an error")


def _solver(header: Record) -> str | None:
    steps = [step["solver"] for step in (header.get("plan") or {}).get("steps", [])]
    names = [step.rpartition("/")[2] for step in steps]
    own = "+".join(dict.fromkeys(name for name in names if name not in _PLAIN_STEPS))
    return header["eval"].get("solver") or own or None


def _settings(spec: Record) -> Record:
    """What the user chose for this evaluation. Older logs do not tell it from the defaults."""
    roles = {
        role: "+".join(each["model"] for each in (bound if isinstance(bound, list) else [bound]))
        for role, bound in (spec.get("model_roles") or {}).items()
        if role != "grader"
    }
    return {
        **(spec.get("model_generate_config") or {}),
        **roles,
        **(spec.get("task_args_passed", spec.get("task_args")) or {}),
        **(spec.get("solver_args_passed", spec.get("solver_args")) or {}),
    }


def _labels(metadata: Record | None) -> Record:
    return {
        name: value
        for name, value in (metadata or {}).items()
        if isinstance(value, str | int) and len(str(value)) <= _LONGEST_LABEL
        if name not in _RESERVED_LABELS
    }


FORMAT = Format(
    "inspect", "Inspect eval logs (.eval or .json)", _recognises, _read, home=_rescored_copy
)
