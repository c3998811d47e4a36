"""Small traces written by hand as OTLP/JSON, many of which go into one store."""

import hashlib
import json
import random
from contextlib import contextmanager

from new_stores import empty_store
from traces import write_jsonl

START = 1_796_083_200  # 2026-12-01T00:00:00Z, by when the price list knows service tiers


def any_value(value):
    if isinstance(value, bool):
        return {"boolValue": value}
    if isinstance(value, int):
        return {"intValue": str(value)}
    if isinstance(value, float):
        return {"doubleValue": value}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(any_value, value))}}
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    return {"stringValue": value}


def pairs(attributes):
    return [{"key": k, "value": any_value(v)} for k, v in attributes.items() if v is not None]


class Spans:
    """One trace under a plain root. Spans follow one another unless they are given times."""

    def __init__(self, name):
        self.trace_id = hashlib.md5(name.encode()).hexdigest()
        self.requests = []
        self._clock = 0
        self._logs = 0
        self.root = None
        self._root_span = self._add("request", {}, None, (0, 1000), "app")
        self.root = self._root_span["spanId"]

    def describe_root(self, attributes):
        self._root_span["attributes"] = pairs(attributes)

    def add(self, name, attributes=None, under=None, at=None, scope="app", **more):
        self._clock += 2
        at = at or (self._clock, self._clock + 1)
        return self._add(name, attributes or {}, under or self.root, at, scope, **more)["spanId"]

    def _add(self, name, attributes, parent, at, scope, error=None, events=(), kind=1):
        span = {
            "traceId": self.trace_id,
            "spanId": f"{len(self.requests) + 1:016x}",
            "parentSpanId": parent or "",
            "name": name,
            "kind": kind,
            "startTimeUnixNano": str(START * 10**9 + int(at[0] * 10**9)),
            "endTimeUnixNano": str(START * 10**9 + int(at[1] * 10**9)),
            "attributes": pairs(attributes),
            "events": [{"name": name, "attributes": pairs(fields)} for name, fields in events],
            "status": {"code": 2, "message": error} if error is not None else {},
        }
        scoped = {"scope": {"name": scope}, "spans": [span]}
        self.requests.append({"resourceSpans": [{"scopeSpans": [scoped]}]})
        return span

    def log(self, span_id, name, body=None, attributes=None):
        self._logs += 1
        record = {
            "traceId": self.trace_id,
            "spanId": span_id or "",
            "eventName": name,
            "timeUnixNano": str((START + self._logs) * 10**9),
            "attributes": pairs(attributes or {}),
        } | ({"body": any_value(body)} if body else {})
        self.requests.append({"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]})

    def agent(self, name="clerk", attributes=None, **more):
        own = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
        more.setdefault("at", (self._clock + 1, 900))
        return self.add(f"invoke_agent {name}", own | (attributes or {}), **more)

    def chat(self, input=100, output=10, attributes=None, sent=None, reply=None, **more):
        own = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": "gpt-4o",
            "gen_ai.input.messages": sent and json.dumps(sent),
            "gen_ai.output.messages": reply and json.dumps([reply]),
        }
        return self.add("chat", own | usage(input, output) | (attributes or {}), **more)

    def tool(self, name, attributes=None, **more):
        own = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
        return self.add(f"execute_tool {name}", own | (attributes or {}), **more)


def usage(input, output):
    return {"gen_ai.usage.input_tokens": input, "gen_ai.usage.output_tokens": output}


def says(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def asks(*calls):
    """Each call is its id, its tool's name and its arguments."""
    parts = [{"type": "tool_call", "id": i, "name": n, "arguments": a} for i, n, a in calls]
    return {"role": "assistant", "parts": parts}


def answers(call_id, result):
    part = {"type": "tool_call_response", "id": call_id, "response": result}
    return {"role": "tool", "parts": [part]}


class Cases(dict):
    """Functions that each write one trace, by name, with what is expected of it."""

    def __call__(self, *expected):
        def register(write):
            self[write.__name__] = write, list(expected)
            return write

        return register

    @contextmanager
    def store(self, folder):
        """All the traces, with their spans and log records shuffled."""
        requests = []
        for name, (write, _) in self.items():
            spans = Spans(name)
            write(spans)
            requests += spans.requests
        random.Random(1).shuffle(requests)
        with empty_store() as store:
            result = store.ingest(write_jsonl(folder / "spans.jsonl", requests))
            assert (result.rejected, result.underived) == (0, 0), result.messages
            yield store


def of_case(store, name, columns, view, order="all"):
    this_run = f"run_id = '{Spans(name).trace_id}'"
    return store.sql(f"select {columns} from {view} where {this_run} order by {order}").rows()
