"""Langfuse's downloads, API answers and batch exports, as the spans that its own SDK sends."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from tracekit.formats import BadRecord, Bulk, Format, Log, RunBuilder
from tracekit.formats.fields import (
    Record,
    as_record,
    field,
    listed,
    objects,
    parse_verdict,
    parsed,
    section,
    stated,
)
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

_BULK = Bulk(lists={"data"}, page="data")
_MODEL_CALLS = ("generation", "embedding")
# What Langfuse keeps, in an observation's metadata, of the span that it was made from.
_FROM_SPAN = ("attributes", "resourceAttributes", "scope")


def _kind(record: Any) -> str | None:
    """Batch exports name the fields in snake case, and all else in camel case."""
    if not isinstance(record, dict):
        return None
    if isinstance(record.get("trace"), dict) and "observations" in record:
        return "download"
    if "id" not in record:
        # Since version 4, a download has no trace.
        first = next(iter(objects(record.get("observations"))), None)
        return "download" if _kind(first) == "observation" else None
    if field(record, "startTime") and field(record, "traceId"):
        has_parent_field = not record.keys().isdisjoint(
            ("parentObservationId", "parent_observation_id")
        )
        return "observation" if has_parent_field or str(record.get("type")).isupper() else None
    if field(record, "dataType") and {"name", "value", "source"} <= record.keys():
        return "score"
    if "timestamp" in record and not record.keys().isdisjoint(("htmlPath", "bookmarked")):
        return "trace"
    return None


def _recognises(log: Log) -> bool:
    first = next(iter(listed(log.first, "data")), None)
    # Of a huge or damaged document only the start is known.
    is_download = "projectId" in section(log.first, "trace")
    observation = next(iter(listed(log.first, "observations")), None)
    return bool(_kind(first) or is_download or _kind(observation) == "observation")


def _events(document: Record) -> Iterator[Mapped]:
    return each_alone(listed(document, "data"), "a record", _record)


def _record(record: Record) -> Iterator[Mapped]:
    match _kind(record):
        case "download":
            for trace in _traces_of(record):
                yield from _trace(trace)
            yield from each_alone(objects(record.get("scores")), "a score", _score)
        case "trace":
            yield from _trace(record)
        case "observation":
            yield from _observation(None, {}, record)
        case "score":
            yield from _score(record)
        case _:
            raise BadRecord("is no Langfuse trace, observation or score")


def _trace(trace: Record) -> Iterator[Mapped]:
    # A list of traces has only the ids of their observations and scores.
    observations = objects(trace.get("observations"))
    if not observations:
        yield LeftOut("lists Langfuse traces without their observations, so export those too")
        return
    facts, root_id = _trace_attributes(trace), None
    if sum(not field(each, "parentObservationId") for each in observations) > 1:
        # With the older SDKs, the trace itself is what holds its observations together.
        root_id = f"t-{trace['id']}"
        yield _root(root_id, trace, observations, facts)
    on_root = {} if root_id else facts
    yield from each_alone(observations, "an observation", partial(_observation, root_id, on_root))
    scores = [each for each in trace.get("scores") or [] if isinstance(each, dict)]
    yield from each_alone(scores, "a score", _score)


def _score(score: Record) -> Iterator[Mapped]:
    subject = score.get("subject") or {}
    of_trace, of_span = subject.get("kind") == "trace", subject.get("kind") == "observation"
    trace_id = field(score, "traceId") or subject.get("id" if of_trace else "traceId")
    if not trace_id:
        yield LeftOut("holds Langfuse scores of sessions or experiments, not of traces")
        return
    value, data_type = score.get("value"), field(score, "dataType")
    if data_type == "BOOLEAN":
        value = parse_verdict(value)
    elif data_type != "NUMERIC":
        value = field(score, "stringValue", value)
    yield Score(
        trace_id,
        score["name"],
        value,
        span_id=subject["id"] if of_span else field(score, "observationId") or None,
        reason=score.get("comment"),
        time_ns=nanoseconds(score.get("timestamp")),
    )


def _traces_of(download: Record) -> Iterable[Record]:
    observations = objects(download["observations"])
    if trace := section(download, "trace"):
        return [trace | {"observations": observations or trace.get("observations")}]
    # Where there is no trace, each observation repeats what is known of it.
    traces: dict[str, Record] = {}
    for each in observations:
        trace_id = str(field(each, "traceId"))
        known = {key: field(each, key) for key in ("tags", "release", "userId", "sessionId")}
        known |= {"id": trace_id, "name": field(each, "traceName"), "observations": []}
        traces.setdefault(trace_id, known)["observations"].append(each)
    return traces.values()


def _trace_attributes(trace: Record) -> Record:
    known = {
        "langfuse.trace.name": trace.get("name"),
        "langfuse.trace.tags": trace.get("tags") or None,
        "langfuse.release": trace.get("release"),
        "user.id": field(trace, "userId"),
        "session.id": field(trace, "sessionId"),
    }
    return stated(known) | our_attributes(as_record(trace.get("metadata")))


def _root(root_id: str, trace: Record, observations: list[Record], facts: Record) -> Record:
    times = [
        nanoseconds(field(each, key)) for each in observations for key in ("startTime", "endTime")
    ]
    start = min(filter(None, [nanoseconds(trace.get("timestamp")), *times]))
    attributes = {"langfuse.observation.type": "span"} | _content(trace) | facts
    payload = {"name": trace.get("name"), "end_time_ns": max(times), "attributes": attributes}
    return span_event(trace["id"], root_id, None, start, payload)


def _observation(root_id: str | None, on_root: Record, observation: Record) -> Iterator[Record]:
    kind = observation.get("type", "generation").lower()
    metadata = as_record(observation.get("metadata"))
    original, resource, scope = (_section(metadata, name) for name in _FROM_SPAN)
    parent_id = field(observation, "parentObservationId") or None
    failed, message = observation.get("level") == "ERROR", field(observation, "statusMessage")
    attributes = {
        **original,
        **{
            f"langfuse.observation.metadata.{key}": value
            for key, value in metadata.items()
            if key.partition(".")[0] not in _FROM_SPAN
        },
        "langfuse.observation.type": kind,
        **_content(observation),
        # The others state zeros, or figures that belong to no call.
        **(_model_call(observation) if kind in _MODEL_CALLS else {}),
        **({} if parent_id else our_attributes(metadata) | on_root),
    }
    start = nanoseconds(field(observation, "startTime"))
    payload = {
        "name": observation.get("name"),
        "end_time_ns": nanoseconds(field(observation, "endTime")) or start,
        "status": "ERROR" if failed else "UNSET",
        "status_message": message,
        "remote_parent": bool(parent_id and field(observation, "isRootObservation")) or None,
        "attributes": attributes,
        "resource": resource,
        "scope": {key: value for key, value in scope.items() if value},
    }
    trace_id = field(observation, "traceId") or observation["traceId"]
    yield span_event(trace_id, observation["id"], parent_id or root_id, start, payload)


def _section(metadata: Record, name: str) -> Record:
    """It is an object, JSON text, or flattened into keys with dots."""
    flat = {key[len(name) + 1 :]: metadata[key] for key in metadata if key.startswith(f"{name}.")}
    return as_record(metadata.get(name)) | flat


def _content(record: Record) -> Record:
    texts = {key: record.get(key) for key in ("input", "output")}
    # Text may have been encoded as JSON once more.
    once = {key: parsed(text) if str(text)[:1] == '"' else text for key, text in texts.items()}
    return stated({f"langfuse.observation.{key}": as_attribute(text) for key, text in once.items()})


def _model_call(observation: Record) -> Record:
    usage = as_record(field(observation, "usageDetails")) or _older_usage(observation)
    total_cost = field(observation, "calculatedTotalCost") or field(observation, "totalCost")
    cost = as_record(field(observation, "costDetails")) or stated({"total": total_cost or None})
    known = {
        "model.name": observation.get("model") or field(observation, "providedModelName"),
        "model.parameters": as_attribute(field(observation, "modelParameters") or None),
        "usage_details": as_attribute(usage or None),
        "cost_details": as_attribute(cost or None),
    }
    attributes = {f"langfuse.observation.{key}": value for key, value in stated(known).items()}
    # Unlike a cost that Langfuse works out, the application's own does not rest on an estimate.
    provided = as_record(field(observation, "providedCostDetails"))
    return attributes | stated({"cost_usd": provided.get("total")})


def _older_usage(observation: Record) -> Record:
    """Zeros here mean that nothing was stated, and the unit may be characters or images."""
    usage = as_record(observation.get("usage"))
    counts = {
        "input": usage.get("input") or field(observation, "promptTokens", 0),
        "output": usage.get("output") or field(observation, "completionTokens", 0),
    }
    in_tokens = (usage.get("unit") or observation.get("unit") or "TOKENS") == "TOKENS"
    return counts if in_tokens and any(counts.values()) else {}


def _read(log: Log, runs: RunBuilder) -> None:
    map_records(log, runs, log.records(_BULK), _events)


FORMAT = Format("langfuse", "Langfuse's traces, observations and scores", _recognises, _read)
