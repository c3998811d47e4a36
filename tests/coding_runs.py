"""Invented runs of coding agents."""

import difflib

from traces import Trace


def sh(command, output="", failed=False):
    return ("bash", {"command": command}, output, failed)


def edit(path, old, new):
    return ("Edit", {"file_path": path, "old_string": old, "new_string": new})


def diff(path, old, new):
    """One file of a patch, as git writes it. No `old` text makes it a new file."""
    names = ("/dev/null" if old is None else f"a/{path}", f"b/{path}" if new else "/dev/null")
    lines = difflib.unified_diff((old or "").splitlines(True), new.splitlines(True), *names)
    return f"diff --git a/{path} b/{path}\n" + "".join(lines)


def check(kind, name, reason=None):
    return {"kind": kind, "name": name, "passed": False, "reason": reason}


def coding_run(name, *calls, patch=None, grade=None, passed=None, prompt="Mend it.", **start):
    """A call is its tool, arguments, result and whether it failed. The task is the run's name."""
    start = {"task": name, "record": {"submission": patch, "cwd": start.pop("cwd", None)}} | start
    trace = Trace(name, prompt, **start)
    agent = trace.agent("coder", tools=start.get("tools"))
    trace.llm(agent)
    for call in calls:
        trace.tool(agent, *call)
    trace.finish(agent)
    if grade or passed is not None:
        trace.grade(bool(passed), **grade or {})
    return trace
