"""Terminus, Terminal-Bench's own agent, which writes a folder for each request."""

import re
from contextlib import suppress

from tracekit.formats import BadRecord, Log, Run, ToolCall, ToolRequest, usage_of
from tracekit.formats.documents import side_document
from tracekit.formats.fields import as_record, objects, word

_EPISODE = re.compile(r"episode-(\d+)")
_KEYSTROKES = re.compile(r"(?s)<keystrokes[^>]*>(.*?)</keystrokes>")
# What Harbor calls the same action.
_TOOL = "bash_command"


def read_episodes(run: Run, trial: Log, name: str | None) -> bool:
    """Returns whether there are any."""
    episodes = sorted(
        (int(found[1]), f"agent-logs/{each.name}")
        for each in trial.listing("agent-logs")
        if (found := _EPISODE.fullmatch(each.name))
    )
    if not episodes:
        return False
    agent = run.agent(name or "terminus", prompt=run.prompt)
    calls: list[ToolCall] = []
    for number, folder in episodes:
        prompt = _text(trial, f"{folder}/prompt.txt")
        if calls:
            # The screen is read once, after all the keys of a reply.
            calls[-1].result(prompt)
        else:
            agent.say("user", prompt)
        reply = _text(trial, f"{folder}/response.json") or _text(trial, f"{folder}/response.txt")
        logged = side_document(trial.neighbour(f"{folder}/debug.json"))
        usage = usage_of(as_record(logged.get("original_response")))
        requests = [ToolRequest(_TOOL, {"keystrokes": keys}) for keys in _keystrokes(reply or "")]
        if reply or usage:
            agent.model_call(reply, tool_calls=requests, usage=usage, id=str(number))
        calls = [agent.tool_call(each.name, each.arguments) for each in requests]
    return True


def _text(trial: Log, path: str) -> str | None:
    with suppress(BadRecord):
        return file.text() if (file := trial.neighbour(path)) else None
    return None


def _keystrokes(reply: str) -> list[str]:
    """A reply is JSON, perhaps with words around it, or XML."""
    commands = as_record(reply[reply.find("{") : reply.rfind("}") + 1]).get("commands")
    listed = [word(command, "keystrokes") or "" for command in objects(commands)]
    return listed or _KEYSTROKES.findall(reply)
