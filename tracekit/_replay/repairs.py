"""Where a run branches, and what the model says there instead."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from tracekit._rendering.formats import one_line
from tracekit._replay.recording import Call, Recording, rows_of
from tracekit._sql import Connection, Row, dicts
from tracekit.errors import TracekitError
from tracekit.formats import normalise
from tracekit.recorder._answers import objects, parsed_arguments
from tracekit.runner import Reply, ToolRequest

_CALLS_LISTED = 30
_PROSE_WORDS = 5
_REPLY_FORMS = "--reply TEXT, or --reply-file FILE for one with tool calls"


class Repair(NamedTuple):
    call: Call
    reply: Reply
    action: str
    """Such as "restoring late_fee"."""


def find_repair(
    connection: Connection, recording: Recording, at: str | None, reply: str | None
) -> Repair:
    findings = rows_of(connection, "findings", run=recording.run["run_id"])
    if at is not None:
        call = _call_at(connection, recording, at)
        findings = [each for each in findings if _place(connection, recording, each) is call]
    else:
        findings = [each for each in findings if each["is_cause"]]
        call = _place_of_cause(connection, recording, findings)
    if reply is not None:
        edited = _written_reply(reply, call.reply)
        return Repair(call, edited, "editing the reply")
    for finding in findings:
        if repair := _repair_from(finding, call):
            return repair
    known = f"{findings[0]['kind']} at {call} suggests" if findings else f"Findings at {call} give"
    raise TracekitError(
        f"{known} no repair. Say what the model should have replied with {_REPLY_FORMS}. "
        f"It replied: {shown(call.reply)}"
    )


def repair_from_why(
    connection: Connection, recording: Recording, at: str | None, reply: str | None
) -> Repair:
    """At the words that `ask --why` quoted, with the reply that it proposed."""
    query = "from answers where run_id = ? and name = 'why' and supported and event_id is not null"
    said = next(iter(dicts(connection.execute(query, [recording.run["run_id"]]))), None)
    if said is None:
        raise TracekitError(
            "--from-why needs an answer of `tracekit ask --why` whose quote is in this run."
        )
    call = _call_at(connection, recording, at or said["event_id"])
    if reply is not None:
        return Repair(call, _written_reply(reply, call.reply), "editing the reply")
    if not said["better_reply"]:
        raise TracekitError(
            f"The model proposed no reply at {call}. Give one with {_REPLY_FORMS}. "
            f"Its advice: {one_line(said['repair'] or 'none')}"
        )
    return Repair(call, _written_reply(said["better_reply"], call.reply), "using a model's repair")


def shown(reply: Reply, width: int = 300) -> str:
    calls = (f"{each.name}({_json(each.arguments)})" for each in reply.tool_calls)
    text = one_line(" ".join([reply.text, *calls])) or "(nothing)"
    # A restored fact is at the end.
    return text if len(text) <= width else f"{text[: width // 2]} … {text[-width // 2 :]}"


def _place_of_cause(connection: Connection, recording: Recording, causes: list[Row]) -> Call:
    if causes and (call := _place(connection, recording, causes[0])):
        return call
    if causes:
        why = f"its cause, {causes[0]['kind']}, is at no model reply"
    else:
        why = "it passed" if recording.run["outcome"] == "pass" else "no cause was found"
    raise TracekitError(
        f"Run {recording.run['run_id']} gives no place to branch at: {why}. Choose a reply with "
        f"--at EVENT, and give its replacement with {_REPLY_FORMS}.{_listed(recording)}"
    )


def _place(connection: Connection, recording: Recording, finding: Row) -> Call | None:
    if finding["kind"] == "lost_fact" and finding["said"]:
        own = [call for call in recording.calls if call.agent_id == finding["agent_id"]]
        for call in reversed(own):
            if any(_is_hand_off(text, finding["said"]) for text in _texts(call.reply)):
                return call
    if finding["event_id"] is None:
        return None
    return _reply_behind(connection, recording, finding["event_id"], finding["agent_id"])


def _call_at(connection: Connection, recording: Recording, name: str) -> Call:
    events = rows_of(connection, "find_event", run=recording.run["run_id"], name=name)
    if len(events) != 1 or not name:
        problem = "matches several events" if events and name else "is no event"
        raise TracekitError(f"--at {name!r} {problem} of this run.{_listed(recording)}")
    if call := _reply_behind(connection, recording, events[0]["event_id"], None):
        return call
    raise TracekitError(f"No model reply led to the event {name!r}.{_listed(recording)}")


def _reply_behind(
    connection: Connection, recording: Recording, event_id: str, agent_id: str | None
) -> Call | None:
    run_id, calls = recording.run["run_id"], {call.event_id: call for call in recording.calls}
    found = rows_of(connection, "reply_behind", run=run_id, event=event_id, agent=agent_id)
    return next((calls[row["event_id"]] for row in found if row["event_id"] in calls), None)


def _listed(recording: Recording) -> str:
    calls = recording.calls
    lines = [
        f"  {c.event_id}  {c.agent or ''}: {shown(c.reply, 70)}" for c in calls[-_CALLS_LISTED:]
    ]
    which = "last model replies" if calls[_CALLS_LISTED:] else "model replies"
    return "\n".join([f" Its {which} are:", *lines])


def _repair_from(finding: Row, call: Call) -> Repair | None:
    subject = finding["subject"]
    if finding["kind"] == "lost_fact" and finding["expected"] is not None:
        reply = _with_fact(call.reply, finding["said"] or "", subject, finding["expected"])
        return Repair(call, reply, f"restoring {subject}") if reply else None
    if finding["kind"] == "wrong_argument" and finding["actor"] != "user":
        reply = _with_right_arguments(call.reply, finding)
        return Repair(call, reply, f"correcting {subject}") if reply else None
    return None


def _with_fact(reply: Reply, hand_off: str, field: str, value: object) -> Reply | None:
    """The hand-off is the reply's text, a tool call's argument, or all of its arguments."""

    def restored(message: Any) -> Any:
        if isinstance(message, dict):
            # A program drops a field that its type lacks, so prose carries the fact if it can.
            words = {
                key: len(each.split()) for key, each in message.items() if isinstance(each, str)
            }
            if field in message or max(words.values(), default=0) < _PROSE_WORDS:
                return message | {field: value}
            prose = max(words, key=words.__getitem__)
            return message | {prose: restored(message[prose])}
        if isinstance(structured := parsed_arguments(message or "null"), dict):
            return _json(restored(structured))
        return f"{message}\n{field}: {value if isinstance(value, str) else _json(value)}"

    if _is_hand_off(reply.text, hand_off):
        return replace(reply, text=restored(reply.text))
    for place, request in enumerate(reply.tool_calls):
        arguments = request.arguments if isinstance(request.arguments, dict) else {}
        written = {name: text for name, text in arguments.items() if isinstance(text, str)}
        holders = [name for name, text in written.items() if _is_hand_off(text, hand_off)]
        # A tool would refuse an argument that it does not have, so a lone one takes the fact.
        if holders and (len(arguments) == 1 or not isinstance(parsed_arguments(hand_off), dict)):
            name = max(holders, key=lambda name: len(written[name]))
            return _with_arguments(reply, place, arguments | {name: restored(written[name])})
        if arguments and _is_hand_off(_json(arguments), hand_off):
            return _with_arguments(reply, place, restored(arguments))
    return None


def _with_right_arguments(reply: Reply, finding: Row) -> Reply | None:
    named = [n for n, each in enumerate(reply.tool_calls) if each.name == finding["tool"]]
    same = [n for n in named if reply.tool_calls[n].arguments == finding["arguments"]]
    right = finding["expected_arguments"]
    if not isinstance(right, dict) or not (same or len(named) == 1):
        return None
    return _with_arguments(reply, (same or named)[0], right)


def _with_arguments(reply: Reply, place: int, arguments: object) -> Reply:
    requests = list(reply.tool_calls)
    requests[place] = replace(requests[place], arguments=arguments)
    return replace(reply, tool_calls=requests)


def _texts(reply: Reply) -> Iterator[str]:
    yield reply.text
    for request in reply.tool_calls:
        if isinstance(request.arguments, dict) and request.arguments:
            yield _json(request.arguments)
            yield from (value for value in request.arguments.values() if isinstance(value, str))


def _is_hand_off(text: str, hand_off: str) -> bool:
    """A finding holds the start of a long hand-off, to which the program may have added words."""
    ours, theirs = ("".join(filter(str.isalnum, each)) for each in (text, hand_off))
    if not ours or not theirs:
        return False
    return ours.startswith(theirs) or (ours in theirs and len(ours) * 2 >= len(theirs))


def _written_reply(text: str, recorded: Reply) -> Reply:
    """Plain text, or an assistant's message as JSON. Other JSON is a structured answer."""
    message = parsed_arguments(text or "null")
    requests: list[ToolRequest] = []
    if isinstance(message, dict) and (
        "tool_calls" in message or message.get("role") == "assistant"
    ):
        said = next(normalise([message | {"role": "assistant"}]))
        if said.unread or not all(each.name for each in said.tool_calls):
            raise TracekitError(
                'Write a reply with tool calls as {"content": "…", "tool_calls": '
                '[{"name": "TOOL", "arguments": {…}}]}.'
            )
        text = said.text or ""
        requests = [
            ToolRequest(each.name or "", parsed_arguments(each.arguments), each.id)
            for each in said.tool_calls
        ]
    elif objects(message) and all({"name", "arguments"} <= set(each) for each in objects(message)):
        return _written_reply(_json({"tool_calls": message}), recorded)
    elif text.lstrip().startswith("{") and '"tool_calls"' in text and isinstance(message, str):
        raise TracekitError("The reply names tool_calls, but is not valid JSON.")
    return replace(recorded, text=text, tool_calls=requests, stop_reason=None)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
