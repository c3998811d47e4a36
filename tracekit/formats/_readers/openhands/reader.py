"""OpenHands: a conversation's events, or a line of an evaluation's output, are one run."""

import re
from collections.abc import Iterator

from tracekit.formats import Format, Log, Run, RunBuilder, side_name
from tracekit.formats._readers.openhands import sdk, stream
from tracekit.formats._readers.openhands.metrics import add_metrics
from tracekit.formats._readers.swe.sweeps import sweep_of
from tracekit.formats._readers.swe.verdicts import checks_of, dataset_of, grade, reason_of
from tracekit.formats.documents import files_under, side_document
from tracekit.formats.fields import Record, objects, section, word
from tracekit.formats.threads import Thread, record

_NAME = "openhands"
_EVENT_FILE = re.compile(r"(?:event-)?(\d+)(-[0-9a-f-]{8,})?\.json")
_STATE = "base_state.json"
_LIMITS = {
    "step limit": re.compile(r"(?i)maximum iteration|MaxIterations"),
    "cost limit": re.compile(r"(?i)maximum budget|MaxBudget"),
    "loop limit": re.compile(r"(?i)stuck in a loop|StuckInLoop|got stuck"),
}


def _is_event(first: Record) -> bool:
    return stream.is_event(first) or sdk.is_event(first)


def _is_result(first: Record) -> bool:
    is_evaluated = "test_result" in first or "metadata" in first
    return is_evaluated and {"instance_id", "history"} <= first.keys()


def _is_completion(log: Log) -> bool:
    is_placed = "response" in log.first and log.path.parent.parent.name == "llm_completions"
    return is_placed and log.neighbour("../../output.jsonl") is not None


def _recognises(log: Log) -> bool:
    events = objects(log.first.get("trajectory") or log.first.get("items"))
    is_log = _is_result(log.first) or _is_event(next(iter(events), log.first))
    return is_log or _is_completion(log) or _home(log) is not None


def _home(log: Log) -> Log | None:
    """A conversation may be a folder with a file for each event, and pages that copy them."""
    if log.name == _STATE:
        return log.neighbour("events")
    if not (_is_event(log.first) and log.name[0] in "e0123456789"):
        return None
    if log.path.absolute().parent.name == "event_cache":
        return log.neighbour("../events")
    return log.neighbour(".") if _EVENT_FILE.fullmatch(log.name) and not log.is_array else None


def _read(log: Log, runs: RunBuilder) -> None:
    if log.path.is_dir():
        state = side_document(log.neighbour(f"../{_STATE}") or log.neighbour(_STATE))
        _read_conversation(log, runs, list(_events_in(log)), state)
    elif _is_completion(log):
        log.skip("repeats a model call of the evaluation's output.jsonl", quiet=True)
    elif _is_result(log.first):
        for result in log.records():
            with log.guard():
                _read_result(log, runs, result)
    else:
        pages = (
            objects(each.get("trajectory") or each.get("items")) or [each] for each in log.printed()
        )
        _read_conversation(log, runs, [event for page in pages for event in page], {})


def _events_in(folder: Log) -> Iterator[Record]:
    files = {
        int(named[1]): file.path
        for file in files_under(folder, ".", depth=0)
        if (named := _EVENT_FILE.fullmatch(file.name))
    }
    for _, path in sorted(files.items()):
        if file := folder.neighbour(path.name):
            yield from file.records()


def _read_conversation(log: Log, runs: RunBuilder, events: list[Record], state: Record) -> None:
    by_use = section(section(state, "stats"), "usage_to_metrics", "service_to_metrics")
    with runs.run(identity=_opening(events) or log.name) as run:
        thread = _thread(log, run, events, objects(list(by_use.values())))
        run.labels["session_id"] = word(state, "id")
        run.labels["project"] = word(section(state, "workspace"), "working_dir")
        if state.get("execution_status") == "stuck":
            thread.error = "The agent got stuck in a loop"
        record(log, run, _NAME, thread)
        _note_limit(run, thread.error)


def _read_result(log: Log, runs: RunBuilder, result: Record) -> None:
    task, about = word(result, "instance_id"), section(result, "metadata")
    history = result.get("history")
    # The earliest versions list pairs of an action and its observation.
    steps = history if isinstance(history, list) else []
    events = [
        event for step in steps for event in objects(step if isinstance(step, list) else [step])
    ]
    model = word(section(about, "llm_config", "llm") or about, "model", "model_name")
    agent = word(about, "agent_class")
    setup = [model, about.get("start_time"), about.get("eval_output_dir")]
    identity = [task, _opening(events) or setup]
    with runs.run(identity=identity, task=task, dataset=dataset_of(task)) as run:
        thread = _thread(log, run, events, [section(result, "metrics")])
        error = word(result, "error") or thread.error
        run.prompt, run.model = word(result, "instruction"), model or thread.model
        thread.play(run, run.agent(_NAME, prompt=thread.prompt))
        run.architecture = side_name(
            run.model, _NAME, {"agent": None if agent == "CodeActAgent" else agent}
        )
        tested = section(result, "test_result")
        patch = (tested | result).get("git_patch")
        run.record["submission"] = patch = patch if isinstance(patch, str) else None
        fault = None if _note_limit(run, error) else error
        report = section(result, "report") or section(tested, "report") or tested
        if not isinstance(resolved := report.get("resolved"), bool) or report.get("error_eval"):
            grade(run, log, sweep_of(log, run.model), patch, fault)
            return
        if fault and not resolved:
            run.fault(fault)
        checks = checks_of(run, section(report, "tests_status"))
        reason, decides = reason_of(checks), resolved or not fault
        run.grade(resolved, score=float(resolved), reason=reason, checks=checks, decides=decides)


def _thread(log: Log, run: Run, events: list[Record], ledgers: list[Record]) -> Thread:
    older = stream.Stream(has_metrics=any(each.get("token_usages") for each in ledgers))
    for event in events:
        with log.guard():
            if "kind" in event:
                sdk.read_event(event, older.main)
            else:
                older.read(event)
    run.labels |= older.labels
    if total := add_metrics(older.main, ledgers):
        run.totals(total)
    return older.main


def _opening(events: list[Record]) -> list[object] | None:
    """Events are numbered from zero. A copy may lack those from before the first prompt."""
    said = (each for each in events if each.get("source") == "user")
    first = next((each for each in said if each.get("action") != "null"), None)
    first = first or next(iter(events), None)
    return [first.get("id"), first.get("timestamp")] if first else None


def _note_limit(run: Run, error: str | None) -> bool:
    limit = next((name for name, sign in _LIMITS.items() if sign.search(error or "")), None)
    if limit:
        run.cut_off(limit, error)
    return limit is not None


FORMAT = Format(
    _NAME,
    "OpenHands' conversations (~/.openhands), trajectories and evaluation output",
    _recognises,
    _read,
    home=_home,
    folders=(".openhands/conversations", ".openhands/sessions", ".openhands-state/sessions"),
)
