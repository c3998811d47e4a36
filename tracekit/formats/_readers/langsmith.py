"""LangSmith's runs, as the spans that its own SDK sends.

What LangSmith calls a run is a span, and its trace is our run.
"""

from collections.abc import Iterator
from typing import Any

from tracekit.formats import Bulk, Format, Log, RunBuilder, Usage, normalise, read_usage
from tracekit.formats.fields import Record, as_record, listed, objects, parsed, stated, word
from tracekit.formats.spans import (
    LeftOut,
    Mapped,
    Score,
    as_attribute,
    each_alone,
    map_records,
    nanoseconds,
    our_attributes,
    span_event,
)

_BULK = Bulk(lists={"runs"}, page="runs")
_TYPES = ("llm", "chain", "tool", "retriever", "embedding", "prompt", "parser")
_OPERATIONS = {"llm": "chat", "embedding": "embeddings", "tool": "execute_tool"}


def _recognises(log: Log) -> bool:
    first = next(iter(listed(log.first, "runs", "post")), None)
    if not isinstance(first, dict):
        return False
    return first.get("run_type") in _TYPES and not first.keys().isdisjoint(("id", "run_id"))


def _events(document: Record) -> Iterator[Mapped]:
    return each_alone(listed(document, "runs"), "a run", _run)


def _run(run: Record) -> Iterator[Mapped]:
    run_id, parent_id = str(run.get("run_id") or run["id"]), run.get("parent_run_id") or None
    # A dotted order is each ancestor's start time, a Z and its id, from the root down.
    root_id = (run.get("dotted_order") or "").partition(".")[0].partition("Z")[2]
    trace_id = str(run.get("trace_id") or root_id or (run["trace_id"] if parent_id else run_id))
    is_open = run.get("status") == "pending" or run.get("operation") == "post"
    if is_open and not run.get("end_time"):
        # A later export has it whole, which would contradict what is stored now.
        yield LeftOut("holds LangSmith runs that have not ended, so export them again")
    else:
        start = nanoseconds(run.get("start_time"))
        yield span_event(trace_id, run_id, parent_id, start, _payload(run, is_root=not parent_id))
    for name, summary in as_record(run.get("feedback_stats")).items():
        if (value := _feedback(summary)) is not None:
            span_id = run_id if parent_id else None
            yield Score(trace_id, name, value, span_id=span_id)
    inherited = {"trace_id": trace_id, "parent_run_id": run_id}
    children = [inherited | stated(child) for child in run.get("child_runs") or []]
    yield from each_alone(children, "a run", _run)


def _feedback(summary: Record) -> Any:
    """LangSmith keeps a mean of the scores, in which true is 1, and a count of each label."""
    mean, labels = summary.get("avg"), list(summary.get("values") or ())
    if mean is None:
        return labels[0] if len(labels) == 1 else None
    return bool(mean) if mean in (0, 1) else mean


def _payload(run: Record, *, is_root: bool) -> Record:
    kind, extra = run["run_type"], as_record(run.get("extra"))
    metadata = as_record(extra.get("metadata") or run.get("custom_metadata"))
    inputs, outputs = parsed(run.get("inputs")), parsed(run.get("outputs"))
    attributes = {
        "langsmith.span.kind": kind,
        "langsmith.trace.name": run.get("name"),
        **{f"langsmith.metadata.{key}": value for key, value in metadata.items()},
        "gen_ai.operation.name": _OPERATIONS.get(kind),
        "gen_ai.prompt": as_attribute(inputs),
        "gen_ai.completion": as_attribute(outputs),
    }
    if kind == "tool":
        call_id = extra.get("tool_call_id") or metadata.get("tool_call_id")
        attributes |= {"gen_ai.tool.name": run.get("name"), "gen_ai.tool.call.id": call_id}
    elif kind in _OPERATIONS:
        # The other runs state the sum of what lies below them.
        sent = as_record(extra.get("invocation_params")) | as_record(inputs)
        model = metadata.get("ls_model_name") or sent.get("model") or sent.get("model_name")
        usage = read_usage(_usage(run, metadata, as_record(outputs)), model) or Usage()
        cost = run.get("total_cost", as_record(run.get("costs")).get("total_cost"))
        attributes |= {
            "gen_ai.request.model": model,
            "gen_ai.system": metadata.get("ls_provider"),
            "gen_ai.usage.input_tokens": usage.input,
            "gen_ai.usage.output_tokens": usage.output,
            "gen_ai.usage.cache_read.input_tokens": usage.cached_input,
            "gen_ai.usage.cache_creation.input_tokens": usage.cache_write,
            "gen_ai.usage.reasoning.output_tokens": usage.reasoning,
            "gen_ai.usage.cost": None if cost is None else float(cost),
        }
    if is_root:
        if example := run.get("reference_example_id"):
            # In an experiment, each example is a task, and the experiment is the side.
            attributes["tracekit.task"] = str(example)
            attributes["tracekit.architecture"] = run.get("session_name") or run.get("session_id")
        attributes |= our_attributes(metadata)
    return {
        "name": run.get("name"),
        "end_time_ns": nanoseconds(run.get("end_time")),
        "status": "ERROR" if run.get("error") else "OK",
        "status_message": run.get("error"),
        "remote_parent": False,
        "attributes": stated(attributes),
    }


def _usage(run: Record, metadata: Record, outputs: Record) -> Usage | None:
    """Zeros on the run mean that LangSmith found no counts."""
    counted, own = as_record(run.get("token_usage")) or run, None
    if counted.get("prompt_tokens") or counted.get("completion_tokens"):
        own = {
            "input_tokens": counted.get("prompt_tokens"),
            "output_tokens": counted.get("completion_tokens"),
            "input_token_details": as_record(run.get("prompt_token_details")),
            "output_token_details": as_record(run.get("completion_token_details")),
        }
    replies = (message.usage for message in normalise([outputs] if outputs else []))
    given = outputs.get("usage_metadata") or metadata.get("usage_metadata")
    return read_usage(given) or next(filter(None, replies), None) or read_usage(own)


def _with_patches(log: Log) -> Iterator[Record]:
    """A client posts a run when it starts, and patches it when it ends. Either may come first."""
    halves: dict[str, tuple[int, Record]] = {}
    for record in log.records(_BULK):
        sent = [
            run | {"operation": operation}
            for operation in ("post", "patch")
            for run in objects(record.get(operation))
        ]
        for run in sent or [record]:
            if run_id := word(run, "id"):
                if run_id in halves:
                    post, patch = sorted((halves.pop(run_id)[1], run), key=_has_ended)
                    extra = as_record(post.get("extra")) | as_record(patch.get("extra"))
                    run = post | {key: patch[key] for key in patch if patch[key]} | {"extra": extra}
                if not (_has_ended(run) and run.get("run_type") and run.get("start_time")):
                    halves[run_id] = log.line, run
                    continue
            yield run
    lone = 0
    for line, run in halves.values():
        if run.get("operation") == "patch" and not run.get("run_type"):
            lone += 1
        else:
            yield log.met(run, line)
    if lone:
        log.skip(f"holds patches of LangSmith runs whose posts are not in it: {lone:,}")


def _has_ended(run: Record) -> bool:
    return bool(run.get("end_time"))


def _read(log: Log, runs: RunBuilder) -> None:
    map_records(log, runs, _with_patches(log), _events)


FORMAT = Format("langsmith", "LangSmith's runs", _recognises, _read, version=2)
