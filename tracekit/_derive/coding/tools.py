"""What one tool call did, by its tool's meaning and its arguments."""

import re
import shlex
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

from tracekit._derive.coding.action import MAX_CHARACTERS, Action, table
from tracekit._derive.coding.outcomes import is_garbled, judge, judge_tests, was_refused
from tracekit._derive.coding.programs import python_actions, shell_steps
from tracekit._derive.coding.workspace import Workspace
from tracekit._diffs import file_diffs

Arguments = dict[str, Any]

_SEARCH_BLOCK = re.compile(r"^[-<]{3,} SEARCH\n|^={3,}\n|^[+>]{3,} REPLACE$", re.MULTILINE)
# Editors that have no way to flag an error.
_EDIT_REFUSED = re.compile(
    r'^\W*error\b|No replacement was performed|Your proposed edit|"success": ?false',
    re.IGNORECASE,
)
_OVERWRITTEN = re.compile(r"has been updated|overwrote|overwritten", re.IGNORECASE)


@dataclass
class Call:
    seq: int
    tool: str
    meaning: str | None
    known_by: str | None
    arguments: Any
    output: str
    failed: bool | None
    is_declined: bool | None


def call_actions(call: Call, files: Workspace) -> list[Action]:
    given = _by_role(call.arguments)
    if call.known_by == "arguments" and not _bears_out(call, given):
        return []
    if call.meaning == "commands":
        return _shell(call, given, files)
    done = _other(call, given, files)
    is_change = call.meaning in ("edit", "create") and not any(a.kind == "read" for a in done)
    for action in done:
        action.failed = call.failed or (is_change and bool(_EDIT_REFUSED.search(call.output)))
        action.failed = None if call.failed is None else action.failed
        if not action.failed:
            files.record(action)
    judge_tests(done, call.output, call.failed)
    return done


def _bears_out(call: Call, given: Arguments) -> bool:
    if call.meaning == "commands":
        return "command" in given or isinstance(call.arguments, str)
    if call.meaning == "python":
        return "code" in given or isinstance(call.arguments, str)
    return bool(
        given.keys() & {"path", "pattern"}
        or given.keys() >= {"old", "new"}
        or _is_typed(call, given)
        or "*** " in str(given.get("patch", call.arguments))[:100]
    )


def _shell(call: Call, given: Arguments, files: Workspace) -> list[Action]:
    script = given.get("command", call.arguments)
    if isinstance(script, list):
        words = [str(_by_role(each).get("command", each)) for each in script]
        is_argv = "commands" not in call.arguments and all(isinstance(s, str) for s in script)
        script = shlex.join(words) if is_argv else "\n".join(words)
    if not isinstance(script, str):
        return [Action("unknown", failed=call.failed)]
    files.allowance, before = 2 * MAX_CHARACTERS, files.folder
    if isinstance(folder := given.get("folder"), str):
        files.folder = files.resolve(folder)
    is_refused = call.is_declined or was_refused(call.output, call.failed)
    steps = []
    for command, done in shell_steps(script, files):
        steps.append((command, done))
        for action in () if is_refused else done:
            if action.kind != "read" or not call.failed:
                files.record(action)
    if is_refused or folder or "cd: " in call.output:
        files.folder = before
    done = [action for _, actions in steps for action in actions]
    if call.failed and "unknown" in (each.kind for each in done) and is_garbled(call.output):
        return [Action("unknown", failed=True)]
    if is_refused:
        for action in done:
            action.failed = True
    else:
        judge(steps, call.output, call.failed)
    return done or [Action("shell", failed=call.failed)]


def _other(call: Call, given: Arguments, files: Workspace) -> list[Action]:
    if call.meaning == "python":
        script = given.get("code", call.arguments)
        return python_actions(script if isinstance(script, str) else None, [], files)
    if call.meaning is None:
        # A tool that is not listed can still be told by what it takes.
        if "path" not in given:
            return []
        if not given.keys() & {"old", "content", "edits"}:
            return [files.touch("unknown", _texts(given["path"]))]
    elif call.meaning not in ("read", "search", "edit", "create", "delete"):
        return [Action(call.meaning)]
    if _is_typed(call, given):
        given = _typed_arguments(given["command"])
    if isinstance(call.arguments, str):
        given = {"patch" if call.meaning == "edit" else "path": call.arguments}
    parts = given.get("edits")
    several = [given | _by_role(each) for each in parts] if isinstance(parts, list) else []
    return [action for each in several or [given] for action in _on_files(call, each, files)]


def _on_files(call: Call, given: Arguments, files: Workspace) -> list[Action]:
    operations = table("arguments")["operations"]
    kind = operations.get(str(given.get("operation")), call.meaning or "edit")
    paths = _texts(given.get("path"))
    if kind == "search":
        return [files.touch(kind, paths)]
    path = files.open_file = next(iter(paths), files.open_file)
    old, new, content, patch = (
        value if isinstance(value := given.get(role), str) else None
        for role in ("old", "new", "content", "patch")
    )
    if patch and (diffs := file_diffs(patch)):
        return [files.apply(diff) for diff in diffs]
    if path is None:
        return [Action(kind)]
    if kind in ("read", "delete"):
        is_listing = "files and directories" in call.output
        return [files.touch("search" if is_listing else kind, paths or [path])]
    if patch:
        pieces = _SEARCH_BLOCK.split(patch)
        return [files.change(path, list(zip(pieces[1::3], pieces[2::3], strict=False)), "replace")]
    if old or (kind == "edit" and old is None and content is None):
        form = "replace" if old or "line" not in given else "insert"
        pairs = [(old, new or "")] if old or new else []
        return [files.change(path, pairs, form, is_exact=given.get("everywhere") is not True)]
    exists = bool(_OVERWRITTEN.search(call.output))
    return [files.write(path, new if content is None else content, exists=exists)]


def _is_typed(call: Call, given: Arguments) -> bool:
    """SWE-agent's tools can also be typed as commands."""
    command = given.get("command")
    return isinstance(command, str) and "path" not in given and command.startswith(call.tool)


def _typed_arguments(command: str) -> Arguments:
    first_line, _, body = command.partition("\n")
    if re.fullmatch(r"edit \d+:\d+\s*", first_line):
        return {"new": body.rstrip().removesuffix("end_of_edit")}
    words = first_line.split()
    with suppress(ValueError):
        words = shlex.split(command[:MAX_CHARACTERS])
    name, first, second = [*words, None, None][:3]
    if name == "edit":
        return {"old": first, "new": second}
    if name == "insert":
        return {"new": first, "line": second}
    if name == "str_replace_editor":
        options = dict(pairwise(words[3:]))
        return _by_role(options | {"command": first, "path": second})
    if name in ("open", "create", "filemap"):
        return {"path": first, "content": ""}
    return {"path": second}


def _by_role(arguments: Any) -> Arguments:
    if not isinstance(arguments, dict):
        return {}
    # The Responses API wraps the arguments of its own shell and patch tools.
    inner = [
        each for key in ("action", "operation") if isinstance(each := arguments.get(key), dict)
    ]
    spelt = {_key(key): value for each in (arguments, *inner) for key, value in each.items()}
    given: Arguments = {}
    for name, role in _roles(tuple(spelt)):
        if spelt[name] is not None:
            given.setdefault(role, spelt[name])
    return given


@lru_cache(1024)
def _roles(spelt: tuple[str, ...]) -> list[tuple[str, str]]:
    roles = table("arguments")["arguments"]
    known = ((_key(name), role) for role, names in roles.items() for name in names)
    return [(name, role) for name, role in known if name in spelt]


def _key(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def _texts(value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    found = (each.get("path") if isinstance(each, dict) else each for each in values)
    return [each for each in found if isinstance(each, str)]
