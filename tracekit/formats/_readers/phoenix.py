"""Phoenix's spans, from its API or its data frames, as the OpenInference spans that it was sent."""

import re
from collections.abc import Iterator
from typing import Any

from tracekit.formats import BadRecord, Bulk, Format, Log, RunBuilder
from tracekit.formats.fields import Record, listed, objects, section, word
from tracekit.formats.spans import (
    Mapped,
    as_attribute,
    each_alone,
    map_records,
    nanoseconds,
    span_event,
)

_PAGES = ("data", "spans")
_BULK = Bulk(lists=_PAGES, page="data")
# OpenInference gives these as JSON text, which Phoenix or a table has parsed.
_JSON_TEXTS = (
    "metadata", "parameters", "json_schema", "arguments", "variables", "input.value",
    "output.value", ".content",
)  # fmt: skip
# Their lists are values. OpenInference's own are keys with numbers in them.
_OTHER_CONVENTIONS = ("gen_ai.", "ai.")
_OF_LANGCHAIN = re.compile(r'"(ls_model_type|langgraph_node)"')
_OF_SMOLAGENTS = re.compile(r"FinalAnswerTool|\w+Model\.(__call__|generate\w*)")


def _recognises(log: Log) -> bool:
    first = next(iter(listed(log.first, *_PAGES)), None)
    return isinstance(first, dict) and "span_kind" in first and bool(_id(first, "trace_id"))


def _id(span: Record, name: str) -> str | None:
    return word(span, f"context.{name}") or word(section(span, "context"), name)


def _events(document: Record) -> Iterator[Mapped]:
    return each_alone(listed(document, *_PAGES), "a span", _span)


def _span(span: Record) -> Iterator[Record]:
    trace_id, span_id = _id(span, "trace_id"), _id(span, "span_id")
    if not (trace_id and span_id):
        raise BadRecord("has no context.trace_id or no context.span_id. Save the frame's index too")
    columns = {
        key.removeprefix("attributes."): span[key] for key in span if key.startswith("attributes.")
    }
    attributes = dict(_flat("", section(span, "attributes") | columns))
    if spread := [key for key in attributes if key.startswith("metadata.")]:
        metadata = {key.removeprefix("metadata."): attributes.pop(key) for key in spread}
        attributes["metadata"] = as_attribute(metadata)
    if (kind := word(span, "span_kind")) not in (None, "UNKNOWN"):
        attributes.setdefault("openinference.span.kind", kind)
    payload = {
        "name": span.get("name"),
        "end_time_ns": nanoseconds(span.get("end_time")),
        "status": word(span, "status_code"),
        "status_message": word(span, "status_message"),
        "attributes": attributes,
        "scope": _scope(word(span, "name") or "", attributes),
        "events": [
            {
                "name": event.get("name", ""),
                "time_ns": nanoseconds(event.get("timestamp")),
                "attributes": dict(_flat("", section(event, "attributes"))),
            }
            for event in objects(span.get("events"))
        ],
    }
    start = nanoseconds(span.get("start_time"))
    yield span_event(trace_id, span_id, word(span, "parent_id"), start, payload)


def _scope(name: str, attributes: Record) -> Record | None:
    """Phoenix drops the name of the instrumentation, on which some rules for spans depend."""
    if _OF_LANGCHAIN.search(str(attributes.get("metadata"))):
        return {"name": "openinference.instrumentation.langchain"}
    if _OF_SMOLAGENTS.fullmatch(name) or "smolagents.max_steps" in attributes:
        return {"name": "openinference.instrumentation.smolagents"}
    return None


def _flat(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Phoenix nests attributes by the dots in their keys, and a frame makes counts floats."""
    is_nested = isinstance(value, dict) or bool(objects(value))
    is_value = isinstance(value, list) and key.startswith(_OTHER_CONVENTIONS)
    if is_nested and (is_value or key.endswith(_JSON_TEXTS)):
        yield key, as_attribute(value)
    elif is_nested:
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flat(f"{key}.{name}" if key else str(name), inner)
    elif isinstance(value, float) and value.is_integer():
        yield key, int(value)
    elif value is not None and value == value:
        yield key, value


def _read(log: Log, runs: RunBuilder) -> None:
    map_records(log, runs, log.records(_BULK), _events)


FORMAT = Format("phoenix", "Phoenix's spans", _recognises, _read)
