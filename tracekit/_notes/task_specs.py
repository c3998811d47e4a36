"""Task specs: TOML turned into the checks that queries/findings/task_checks.sql judges."""

import difflib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from tracekit._notes.gold_patches import files_in
from tracekit._notes.note import Note, checked_table, read_toml
from tracekit.errors import TracekitError
from tracekit.formats.fields import Record

_LIMITS = {
    "max_llm_calls": "model calls",
    "max_tool_calls": "tool calls",
    "max_delegations": "delegations",
    "max_tokens": "tokens",
}
_EFFECTS = ("changing_tools", "lookup_tools")
_GOLD = ("gold_patch", "gold_files")
_TASK_KEYS = ("prompt_contains", "expect", "forbid", "output", "facts", *_GOLD, *_EFFECTS, *_LIMITS)
# The name under which a file's lists of tools for all tasks are stored.
_EVERY_TASK = "*"
_TESTS = {
    "equals": "=",
    "contains": "containing",
    "not_contains": "not containing",
    "matches": "matching",
}
# Taken for a nested argument, these would fail every run without a word.
_TESTS_OF_OTHER_TOOLS = ("regex", "includes", "startswith", "starts_with", "endswith", "ends_with")


def read_task_specs(path: Path) -> list[Note]:
    document = checked_table(read_toml(path), str(path), ["task", *_EFFECTS])
    tasks = checked_table(document.get("task", {}), f"{path}: [task]")
    notes = [
        Note("task", _spec(spec, f"{path}: task.{name}"), subject=name)
        for name, spec in tasks.items()
    ]
    if effects := _effects(document, f"{path}: "):
        notes.append(Note("task", effects, subject=_EVERY_TASK))
    return notes


def _effects(table: Record, prefix: str) -> dict[str, list[str]]:
    lists = {
        key: [_text(tool, prefix + key) for tool in _as_list(table[key])]
        for key in _EFFECTS
        if key in table
    }
    if both := sorted(set(lists.get("changing_tools", ())) & set(lists.get("lookup_tools", ()))):
        raise TracekitError(
            f"{prefix}changing_tools and lookup_tools both name {both[0]}. Keep it in one."
        )
    return lists


def _spec(spec: Any, where: str) -> Record:
    checked_table(spec, where, _TASK_KEYS)
    checks = []
    for kind in ("expect", "forbid"):
        calls = _as_list(spec.get(kind, []))
        checks += [_call_check(kind, call, f"{where}.{kind}") for call in calls]
    for output in _as_list(spec.get("output", [])):
        tests = checked_table(output, f"{where}.output", _TESTS)
        checks.append(_check("output", "a final output", tests, f"{where}.output"))
    for key, unit in _LIMITS.items():
        if key in spec:
            if type(spec[key]) is not int or spec[key] < 0:
                raise TracekitError(f"{where}.{key} must be a whole number, 0 or more.")
            text, subject = f"at most {spec[key]:,} {unit}", key.removeprefix("max_")
            checks.append({"kind": "limit", "subject": subject, "limit": spec[key], "text": text})
    prompt = spec.get("prompt_contains")
    return {
        "prompt_contains": None if prompt is None else _text(prompt, f"{where}.prompt_contains"),
        "facts": [_text(fact, f"{where}.facts") for fact in _as_list(spec.get("facts", []))],
        "checks": checks,
        **_effects(spec, f"{where}."),
        **_gold(spec, where),
    }


def _gold(spec: Record, where: str) -> Record:
    files = [_text(path, f"{where}.gold_files") for path in _as_list(spec.get("gold_files", []))]
    if "gold_patch" in spec:
        if not (patched := files_in(_text(spec["gold_patch"], f"{where}.gold_patch"))):
            raise TracekitError(f"{where}.gold_patch must be the text of a unified diff.")
        files += patched
    return {"gold_files": [path.removeprefix("./") for path in files]} if files else {}


def _call_check(kind: str, call: Any, where: str) -> Record:
    tool = _text(checked_table(call, where, ("tool", "arguments")).get("tool"), f"{where}.tool")
    arguments = checked_table(call.get("arguments", {}), f"{where}.arguments")
    phrase = f"{'a' if kind == 'expect' else 'no'} successful call of {tool}"
    phrase += " with" if arguments else ""
    return _check(kind, phrase, arguments, f"{where}.arguments") | {"subject": tool}


def _check(kind: str, phrase: str, wanted: Record, where: str) -> Record:
    # At the top of a call's arguments every key is an argument, even one named `contains`.
    parts = _tests(wanted, (), where) if kind == "output" else _fields(wanted, (), where)
    conditions, words = [], []
    stated: Record = {}
    for path, test, value in parts:
        shown = json.dumps(value, ensure_ascii=False, default=str)
        words.append(f"{'.'.join(path)} {_TESTS[test]} {shown}".strip())
        conditions += _leaves(path, value) if test == "equals" else [_condition(path, test, value)]
        if kind == "expect" and test == "equals":
            _put(stated, path, json.loads(shown))
    text = f"{phrase} {', '.join(words)}".strip()
    return {"kind": kind, "text": text, "conditions": conditions, "arguments": stated}


_Path = tuple[str, ...]


def _put(table: Record, path: _Path, value: Any) -> None:
    for key in path[:-1]:
        table = table.setdefault(key, {})
    table[path[-1]] = value


def _fields(fields: Record, path: _Path, where: str) -> Iterator[tuple[_Path, str, Any]]:
    for key, wanted in fields.items():
        inner_path, inner_where = (*path, key), f"{where}.{key}"
        if not isinstance(wanted, dict) or not wanted:
            yield inner_path, "equals", wanted
        elif any(map(_looks_like_a_test, wanted)):
            yield from _tests(checked_table(wanted, inner_where, _TESTS), inner_path, inner_where)
        else:
            yield from _fields(wanted, inner_path, inner_where)


def _looks_like_a_test(key: str) -> bool:
    key = key.lower()
    return key in _TESTS_OF_OTHER_TOOLS or bool(difflib.get_close_matches(key, _TESTS, cutoff=0.83))


def _tests(tests: Record, path: _Path, where: str) -> Iterator[tuple[_Path, str, Any]]:
    if not tests:
        raise TracekitError(f"{where} is empty. Give it one of {', '.join(_TESTS)}.")
    for test, value in tests.items():
        if test == "equals":
            yield path, test, value
            continue
        for each in _as_list(value):
            text = _text(each, f"{where}.{test}")
            if test == "matches":
                _check_pattern(text, f"{where}.{test}")
            yield path, test, text


def _check_pattern(pattern: str, where: str) -> None:
    try:
        with duckdb.connect() as connection:
            connection.execute("select regexp_matches('', ?)", [pattern]).fetchall()
    except duckdb.Error as problem:
        raise TracekitError(f"{where} is not an RE2 regular expression: {problem}") from None


def _leaves(path: _Path, value: Any) -> list[Record]:
    """Equality leaf by leaf, so that 62 equals 62.0 inside a list too."""
    if not isinstance(value, dict | list):
        plain = value if isinstance(value, str | int | float) else value.isoformat()
        return [_condition(path, "equals", plain)]
    items = value.items() if isinstance(value, dict) else enumerate(value)
    inner = [leaf for key, each in items for leaf in _leaves((*path, str(key)), each)]
    return [_condition(path, "has_size", len(value)), *inner]


def _condition(path: _Path, test: str, value: Any) -> Record:
    pointer = "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path)
    return {"path": pointer, "test": test, "value": value}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _text(value: Any, where: str) -> str:
    if not isinstance(value, str) or not value:
        raise TracekitError(f"{where} must be text in quotes, and not empty.")
    return value
