"""A stored run as the model calls that it made: what each was sent, and what it answered."""

import json
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from tracekit._derive.spans.content import sent_messages
from tracekit._derive.spans.span import Span
from tracekit._replay.prompt_parts import Part, Reader, Results
from tracekit._sql import Connection, Row, columns_of, dicts, queries
from tracekit.errors import TracekitError
from tracekit.formats import Message, normalise
from tracekit.formats import ToolRequest as Requested
from tracekit.recorder._answers import objects, parsed_arguments
from tracekit.runner import Reply, ToolRequest


@dataclass(frozen=True, eq=False)
class Call:
    """`sent` is all of the prompt if `is_whole`, and otherwise as much as the trace shows."""

    number: int
    event_id: str
    agent_id: str | None
    agent: str | None
    model: str | None
    sent: list[Part]
    is_whole: bool
    reply: Reply

    def __str__(self) -> str:
        by = f"{self.agent}, " if self.agent else ""
        return f"call {self.number} ({by}event {self.event_id})"


@dataclass
class Recording:
    run: Row
    reader: Reader
    calls: list[Call] = field(default_factory=list)
    first_sent: dict[tuple[str, str], int] = field(default_factory=dict)
    """For each part, the number of the first call that can have been sent it."""
    sent_to: defaultdict[str | None, set[tuple[str, str]]] = field(
        default_factory=lambda: defaultdict(set)
    )
    has_system_prompt: bool = False
    results: Results = field(default_factory=dict)

    def note_sent(self, agent_id: str | None, parts: list[Part]) -> None:
        for part in parts:
            self.first_sent.setdefault(part.key, len(self.calls) + 1)
            self.sent_to[agent_id].add(part.key)
            self.has_system_prompt |= part.kind == "system prompt"


def rows_of(connection: Connection, query: str, **parameters: object) -> list[Row]:
    """The rows of a file of queries/replay/, with their JSON parsed."""
    rows = connection.sql(queries.text(f"replay/{query}"), params=parameters)
    held = [name for name, kind in columns_of(rows).items() if kind == "JSON"]
    return [row | {name: json.loads(row[name] or "null") for name in held} for row in dicts(rows)]


def read_recording(connection: Connection, run_id: str, reader: Reader) -> Recording:
    (run,) = rows_of(connection, "run", run=run_id)
    recording = Recording(run, reader)
    calls = {row["event_id"]: row for row in rows_of(connection, "calls", run=run_id)}
    # What no answered call is known to have carried waits for its agent's next one.
    carried: defaultdict[str, list[Part]] = defaultdict(list)
    waiting: defaultdict[str | None, list[Part]] = defaultdict(list)
    asked: dict[str | None, list[Part]] = {}
    messages = rows_of(connection, "messages", run=run_id)
    recording.results = reader.results(map(_message, messages))
    for row in messages:
        agent_id, event_id = row["agent_id"], row["event_id"]
        parts = reader.parts([_message(row)])
        call = calls.get(event_id)
        if call and call["reply_seq"] == row["seq"]:
            new = waiting.pop(agent_id, []) + carried.pop(event_id, [])
            _add_call(recording, call, row, new)
            asked[agent_id] = [part for part in parts if part.kind.startswith("tool call")]
        elif call:
            carried[event_id] += parts
        else:
            waiting[agent_id] += (asked.pop(agent_id, []) if row["role"] == "tool" else []) + parts
        recording.note_sent(agent_id, parts)
    _require_content(recording, len(calls))
    return recording


def _add_call(recording: Recording, call: Row, reply: Row, new: list[Part]) -> None:
    payload = call["payload"] or {}
    sent = recording.reader.parts(normalise(_prompt(call["event_type"], payload, call["logs"])))
    is_whole = bool(sent) and payload.get("messages_are") == "history"
    if not sent:
        sent = new
    elif not is_whole:
        held = {part.key for part in sent}
        sent = [p for p in new if p.kind == "system prompt" and p.key not in held] + sent
    answer = _reply(call, reply)
    if sent or answer.text or answer.tool_calls:
        recording.note_sent(call["agent_id"], sent)
        number = len(recording.calls) + 1
        who = {name: call[name] for name in ("event_id", "agent_id", "agent", "model")}
        recording.calls.append(Call(number, **who, sent=sent, is_whole=is_whole, reply=answer))


def _prompt(event_type: str, payload: Row, logs: list[Row] | None) -> list[Any]:
    if event_type == "span":
        span = Span(payload, logs or [], is_top=False)
        return sent_messages(span.attributes, span.events)
    prompt = payload.get("messages")
    return prompt if isinstance(prompt, list) else [prompt] if prompt else []


def _reply(call: Row, said: Row) -> Reply:
    requests = objects(said["tool_calls"]) or objects(call["tool_calls_made"])
    reply = Reply(
        said["text"] or "",
        [
            ToolRequest(each["name"], parsed_arguments(each.get("arguments")), each.get("id"))
            for each in requests
            if each.get("name")
        ],
        reasoning=said["reasoning"],
    )
    stated = ("stop_reason", "input_tokens", "output_tokens")
    return replace(reply, **{name: call[name] for name in stated})


def _message(row: Row) -> Message:
    requests: list[Any] = objects(row["tool_calls"])
    asked = [Requested(each.get("name"), each.get("arguments")) for each in requests]
    # A reply that the run was given as context is a system row, but is sent as a reply.
    is_context = (row["role"], row["speaker"]) == ("system", "assistant")
    role: Any = "assistant" if is_context else row["role"]
    return Message(role, row["text"], tool_calls=asked, call_id=row["tool_call_id"])


def _require_content(recording: Recording, answered: int) -> None:
    name, calls = f"Run {recording.run['run_id']}", recording.calls
    if not answered:
        raise TracekitError(f"{name} has no answered model call, so there is nothing to replay.")
    lacking = {
        "prompts": not any(call.sent for call in calls),
        "replies": not any(call.reply.text or call.reply.tool_calls for call in calls),
    }
    if absent := " or ".join(what for what, is_absent in lacking.items() if is_absent):
        raise TracekitError(
            f"{name} cannot be replayed: its trace has no recorded content for the model's "
            f"{absent}. Turn on content capture in your instrumentation (often with "
            "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT), or use `Recorder.wrap`, and "
            "record a failed run again."
        )
