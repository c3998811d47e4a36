"""What one shell command does, by the rows of programs.toml."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from tracekit._derive.coding.action import Action, table
from tracekit._derive.coding.scripts import effects_of
from tracekit._derive.coding.shell import Command, commands, unescaped
from tracekit._derive.coding.workspace import Workspace
from tracekit._diffs import file_diffs

CHANGES = ("edit", "create", "delete")
_SHELLS = ("bash", "sh", "zsh", "dash")
_PROGRAM = re.compile(r"[a-z0-9_][\w.+-]*|[\w./~${}+-]*/[\w.+-]+|R|[A-Z]\w*[-.\d]\w+|Rscript|\$\S+")
_VERSION = re.compile(r"(?<=python)[\d.]+$|(?<=pip)[\d.]+$|\.exe$")
_SUBSTITUTION = re.compile(r"(?:^|[\d;/$ ])s([/|#@,:!~])((?:\\.|(?!\1).)*)\1((?:\\.|(?!\1).)*)\1")
# Scripts that run scripts, and wrappers of wrappers, are followed this far.
_DEEPEST = 6
# Files, or replacements in one, that a single command is followed into.
_MOST_PARTS = 50


@dataclass
class _Parts:
    """A command's words, sorted by its program's row."""

    name: str
    row: dict[str, Any]
    options: list[str]
    values: list[tuple[str, str]]
    operands: list[str]


def shell_steps(
    script: str, files: Workspace, depth: int = 0
) -> Iterator[tuple[Command, list[Action]]]:
    """Each command with its actions, which the caller records before it asks for the next."""
    found, is_whole = commands(script)
    subshell, outside = 0, files.folder
    for command in found:
        if command.subshell != subshell:
            outside = outside if subshell else files.folder
            files.folder, subshell = outside, command.subshell
        done = _actions(command, files, depth)
        for action in done:
            action.command = command.text[:300]
        yield command, done
    if subshell:
        files.folder = outside
    if not is_whole:
        yield Command([], ""), [Action("unknown")]


def python_actions(script: str | None, arguments: list[str], files: Workspace) -> list[Action]:
    effects = effects_of(script or "", tuple(arguments))
    read = {files.resolve(path): pairs for path, pairs in effects.read.items()}
    done = [
        files.write(path, None)
        if (pairs := read.get(files.resolve(path))) is None
        else files.change(path, pairs[:_MOST_PARTS], "replace", is_exact=False)
        for path in list(dict.fromkeys(effects.written))[:_MOST_PARTS]
    ]
    done.append(files.touch("delete", effects.deleted))
    return [Action("run"), *(action for action in done if action.paths)]


def _actions(command: Command, files: Workspace, depth: int) -> list[Action]:
    text = _printed(command) if command.outputs else None
    done = _program_actions(command, files, depth)
    written = [
        _write(path, text, appends, files) for path, appends in command.outputs[:_MOST_PARTS]
    ]
    written = [action for action in written if action.paths]
    # `echo` into a file is one action, and a filter in a pipe is none.
    if written or command.piped_from:
        is_quiet = ("shell", "read", "search")
        done = [each for each in done if each.paths or each.kind not in is_quiet]
    return done + written


def _program_actions(command: Command, files: Workspace, depth: int) -> list[Action]:
    if not command.words or depth > _DEEPEST:
        return [Action("unknown")]
    parts = _parts(command.words)
    if parts.row.get("wraps"):
        inner = parts.operands[parts.row.get("skip", 0) :]
        if not inner or (parts.name, parts.options) == ("command", ["-v"]):
            return [Action("search" if inner else "shell", program=parts.name)]
        # What `xargs` reads are more operands, and no text to filter.
        if parts.name == "xargs":
            command.piped_from = None
        done = _program_actions(replace(command, words=inner), files, depth + 1)
    elif parts.name == "python" or parts.name in _SHELLS:
        done = _interpreted(command, parts, files, depth)
    else:
        done = _direct(command, parts, files, depth)
    for action in done:
        action.program = action.program or posixpath.basename(command.words[0])[:100]
    return done


def _parts(words: list[str]) -> _Parts:
    rows = table("programs")["programs"]
    name = _VERSION.sub("", posixpath.basename(words[0]).lower())
    parts = _Parts(name, rows.get(name, {}), [], [], [])
    is_interpreter = name == "python" or name in _SHELLS
    rest = iter(words[1:])
    for word in rest:
        if word in parts.row.get("values", "-W -X -o" * is_interpreter).split():
            parts.options.append(word)
            parts.values.append((word, next(rest, "")))
        elif word.startswith("-") and word != "-":
            parts.options.append(word)
        elif not parts.operands and f"{parts.name} {word}" in rows:
            parts.name = f"{parts.name} {word}"
            parts.row = rows[parts.name]
        elif is_interpreter or (parts.row.get("wraps") and "=" not in word):
            parts.operands += [word, *rest]
        elif word and not parts.row.get("wraps"):
            parts.operands.append(word)
    return parts


def _interpreted(command: Command, parts: _Parts, files: Workspace, depth: int) -> list[Action]:
    first, *rest = parts.operands or ["-"]
    if "-m" in parts.options and parts.name == "python":
        return _under(command, [first, *rest], files, depth)
    if any(re.fullmatch(r"-[a-zA-Z]*c", each) for each in parts.options):
        script: str | None = first
    elif first == "-":
        script = _input(command, files)
    elif _parts(parts.operands).row.get("kind") not in (None, "shell") and not files.text_of(first):
        return _under(command, parts.operands, files, depth)
    else:
        return _script(first, rest, files, depth, is_python=parts.name == "python")
    if parts.name == "python":
        return python_actions(script, rest, files)
    return _inner(script or "", files, depth) or [Action("run")]


def _under(command: Command, words: list[str], files: Workspace, depth: int) -> list[Action]:
    """A module or script that is a program in its own right, such as `python -m pytest`."""
    done = _program_actions(replace(command, words=words), files, depth + 1)
    for action in done:
        action.program = None
        action.kind = "run" if action.kind == "unknown" else action.kind
    return done


def _script(
    path: str, arguments: list[str], files: Workspace, depth: int, *, is_python: bool
) -> list[Action]:
    text = files.text_of(path)
    if is_python:
        done = python_actions(text, arguments, files)
    else:
        inner = _inner(text, files, depth + 2) if text else []
        done = [Action("run"), *(action for action in inner if action.kind in CHANGES)]
    if re.search(table("programs")["test_scripts"], path):
        done[0].kind = "test"
    return done


def _inner(script: str, files: Workspace, depth: int) -> list[Action]:
    folder, done = files.folder, []
    if files.spend(len(script)):
        for _, actions in shell_steps(script, files, depth + 1):
            done += actions
    files.folder = folder
    return done


def _direct(command: Command, parts: _Parts, files: Workspace, depth: int) -> list[Action]:
    called, row, name = command.words[0], parts.row, parts.name
    if "/" in called and (not row or name == "test" or files.text_of(called)):
        is_python = called.endswith(".py") or "python" in (files.text_of(called) or "")[:30]
        if _PROGRAM.fullmatch(called):
            return _script(called, command.words[1:], files, depth, is_python=is_python)
    if command.words[1:] in (["--version"], ["--help"]):
        return [Action("search")]
    if not row:
        return [Action("run" if _PROGRAM.fullmatch(called) else "unknown")]
    if name == "cat" and command.input_text is not None:
        return [Action("shell")]
    if name in _SPECIAL:
        return _SPECIAL[name](command, parts, files, depth)
    scripts = [value for option, value in parts.values if re.fullmatch(r"-\w*[ef]|--ex.*n", option)]
    skip = 0 if scripts and row.get("skip") == 1 else row.get("skip", 0)
    paths = [*parts.operands[skip:], *filter(None, [command.input_file])]
    if "edits_with" in row and any(re.fullmatch(row["edits_with"], each) for each in parts.options):
        return [_in_place(scripts or parts.operands[:skip], paths, files)]
    if "tests_with" in row:
        words = parts.options + parts.operands
        is_test = any(re.fullmatch(row["tests_with"], each) for each in words)
        return [Action("test" if is_test else row["kind"])]
    return [files.touch(row["kind"], paths if row["kind"] in ("read", "search", *CHANGES) else [])]


def _in_place(scripts: list[str], paths: list[str], files: Workspace) -> Action:
    pairs = [
        (unescaped(found[2]), unescaped(found[3]))
        for script in scripts
        for found in _SUBSTITUTION.finditer(script[:2000])
    ]
    edits = [
        edit
        for path in paths[:_MOST_PARTS]
        for edit in files.change(path, pairs[:_MOST_PARTS], "pattern", is_exact=False).edits
    ]
    return Action("edit", files.paths(paths), edits)


def _printed(command: Command) -> str | None:
    """What a command prints, if that is plain from its words."""
    name, *words = command.words or [""]
    if name == "cat" and not words:
        return command.input_text
    if name == "echo":
        flags = words.pop(0) if words and re.fullmatch("-[ne]+", words[0]) else ""
        text = " ".join(words)
        return (unescaped(text) if "e" in flags else text) + "\n" * ("n" not in flags)
    return unescaped(words[0]) if name == "printf" and len(words) == 1 else None


def _input(command: Command, files: Workspace) -> str | None:
    if command.input_file:
        return files.text_of(command.input_file)
    if (source := command.piped_from) is None:
        return command.input_text
    is_file = len(source.words) == 2 and source.words[0] == "cat"
    return files.text_of(source.words[1]) if is_file else _printed(source)


def _write(path: str, text: str | None, appends: bool, files: Workspace) -> Action:
    if appends:
        return files.change(path, [(None, text)] if text else [], "insert")
    return files.write(path, text)


def _cd(command: Command, parts: _Parts, files: Workspace, depth: int) -> list[Action]:
    if parts.name == "popd" or parts.operands == ["-"]:
        files.folder = "."
    else:
        files.enter(next(iter(parts.operands), "~"))
    return [Action("shell")]


def _tee(command: Command, parts: _Parts, files: Workspace, depth: int) -> list[Action]:
    text = _input(command, files)
    done = [_write(path, text, "-a" in parts.options, files) for path in parts.operands]
    return [action for action in done if action.paths]


def _touch(command: Command, parts: _Parts, files: Workspace, depth: int) -> list[Action]:
    new = [path for path in parts.operands if not files.knows(path)]
    return [files.touch("create" if new else "shell", new)]


def _copy(command: Command, parts: _Parts, files: Workspace, depth: int) -> list[Action]:
    *sources, target = parts.operands or [""]
    done = []
    for source in sources[:_MOST_PARTS]:
        name = posixpath.basename(source.rstrip("/"))
        lacks_suffix = "." in name and "." not in posixpath.basename(target)
        is_folder = len(sources) > 1 or target.endswith(("/", ".")) or lacks_suffix
        path = posixpath.join(target, name) if is_folder else target
        done.append(files.write(path, files.text_of(source)))
    if parts.name.endswith("mv"):
        done.append(files.touch("delete", sources))
    return done or [Action("unknown")]


def _patch(command: Command, parts: _Parts, files: Workspace, depth: int) -> list[Action]:
    if {"--check", "--dry-run", "--stat"} & set(parts.options):
        return [Action("run")]
    named = [value for option, value in parts.values if "-i" in option] + parts.operands[::-1]
    text = _input(command, files) or next((files.text_of(each) or each for each in named), "")
    diffs = file_diffs(text)
    if parts.name == "patch" and parts.operands and len(diffs) <= 1:
        hunks = [hunk for diff in diffs for hunk in diff.hunks]
        return [files.change(parts.operands[0], hunks, "replace")]
    if {"-R", "--reverse"} & set(parts.options):
        return [files.touch("edit", [diff.path for diff in diffs])]
    return [files.apply(diff) for diff in diffs] or [Action("edit")]


def _git(command: Command, parts: _Parts, files: Workspace, depth: int) -> list[Action]:
    """Its paths are the files that it restores."""
    verb, *rest = parts.operands or [""]
    if verb == "reset" and "--hard" in parts.options:
        return [Action("vcs", ["."])]
    restores = verb == "checkout" or (verb == "restore" and "--staged" not in parts.options)
    paths = [each for each in rest if "." in each or files.knows(each)]
    return [files.touch("vcs", paths if restores else [])]


def _find(command: Command, parts: _Parts, files: Workspace, depth: int) -> list[Action]:
    words = command.words[1:]
    end = next((at for at, word in enumerate(words) if word.startswith(("-", "(", "!"))), None)
    done = [files.touch("search", words[:end])]
    if "-delete" in words:
        done.append(Action("delete"))
    if "-exec" in words:
        inner = [word for word in words[words.index("-exec") + 1 :] if word not in (";", "+")]
        done += _program_actions(Command(inner, ""), files, depth + 1)
    return done


# Programs whose operands are more than a list of files.
_SPECIAL = {
    **dict.fromkeys(("cd", "pushd", "popd"), _cd),
    **dict.fromkeys(("cp", "mv", "git mv"), _copy),
    **dict.fromkeys(("patch", "git apply", "apply_patch", "applypatch"), _patch),
    "tee": _tee,
    "touch": _touch,
    "git": _git,
    "find": _find,
}
