"""What tau-bench's results add to a transcript: the reference, the grader's checks, the ending."""

import json
from collections.abc import Iterator
from dataclasses import replace

from tracekit.formats import Check, ExpectedAction, Message, Run, ToolRequest
from tracekit.formats.fields import Record, as_text, first, objects, section, starts_as_error

# Speaking to the user is an action there, and no tool.
_RESPOND = "respond"
_RESULT_MARK = "API output: "


def wrote(record: Record) -> bool:
    info = section(record, "info")
    return "actions" in section(info, "task") or {"error", "traceback"} <= set(info)


def with_actions(messages: list[Message]) -> Iterator[Message]:
    """Its `act` and `react` agents write each call as text, and get the result from the user."""
    for message in messages:
        text = message.text or ""
        if message.role == "user" and text.startswith(_RESULT_MARK):
            result = text.removeprefix(_RESULT_MARK)
            yield Message("tool", result, failed=starts_as_error(result))
        elif message.role == "assistant" and not message.tool_calls:
            yield replace(message, tool_calls=_written_calls(text))
        else:
            yield message


def conclude(record: Record, run: Run, passed: bool | None, score: float | None) -> None:
    info = record["info"]
    task = section(info, "task")
    if isinstance(task.get("actions"), list):
        outputs = task.get("outputs")
        run.reference(
            actions=[
                ExpectedAction(str(action["name"]), first(action, "kwargs", "arguments"))
                for action in objects(task["actions"])
                if action.get("name") not in (None, _RESPOND)
            ],
            outputs=list(map(as_text, outputs)) if isinstance(outputs, list) else None,
        )
    if "traceback" in info and not passed:
        # The harness gives a run that raised a reward of 0, though nothing graded it.
        run.fault(as_text(info.get("error") or info["traceback"]))
        return
    if "reward_info" in info and info["reward_info"] is None and not passed:
        run.cut_off("steps", "The harness stopped the conversation before the user ended it.")
    if passed is not None:
        run.grade(
            passed, score=score, checks=_checks(section(section(info, "reward_info"), "info"))
        )


def _written_calls(text: str) -> list[ToolRequest]:
    try:
        action = json.loads(text.rpartition("Action:")[2])
        name, arguments = action["name"], action["arguments"]
    except (ValueError, TypeError, KeyError, RecursionError):
        return []
    return [] if name == _RESPOND else [ToolRequest(str(name), arguments)]


def _checks(graded: Record) -> Iterator[Check]:
    if "r_actions" in graded:
        yield Check("state", "database", graded["r_actions"] == 1)
    for output, was_said in section(graded, "outputs").items():
        yield Check("output", output, bool(was_said))
