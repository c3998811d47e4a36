"""Arguments and results as values, and the places at which two values differ."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import zip_longest
from typing import Any

# The keys and list places that lead to a part of a value.
Path = tuple[str | int, ...]

# Stands for a part that one of two values lacks.
ABSENT: Any = object()

_LEAVES = frozenset({str, int, float, bool, Decimal, type(None)})
_DEEPEST = 12
_LONGEST_REPR = 100_000
# A decimal keeps the spelling of a number, and 62.0 still equals 62.
_DECODER = json.JSONDecoder(parse_float=Decimal, strict=False)
_NOT_SPACE = re.compile(r"\S")
_PATH_STEP = re.compile(r'\."((?:[^"\\]|\\.)*)"|\.([^.\[]+)|\[(\d+)\]')


def parse(text: str | None) -> Any:
    """The object or list that a text spells, with any JSON inside it unwrapped; else the text."""
    return _unwrapped(text, 0)


def parse_exactly(text: str | None) -> Any:
    """For code, where the spelling matters: JSON inside a string stays that string."""
    with suppress(ValueError, ArithmeticError, RecursionError):
        if isinstance(value := _DECODER.decode(text or ""), dict | list | str):
            return _unwrapped(value, 0, in_strings=False)
    return text


def differences(a: Any, b: Any, path: Path = ()) -> Iterator[tuple[Path, Any, Any]]:
    if isinstance(a, dict) and isinstance(b, dict):
        for key in a | b:
            yield from differences(a.get(key, ABSENT), b.get(key, ABSENT), (*path, key))
    elif isinstance(a, list) and isinstance(b, list):
        for place, (own, other) in enumerate(zip_longest(a, b, fillvalue=ABSENT)):
            yield from differences(own, other, (*path, place))
    elif canonical(a) != canonical(b):
        yield path, a, b


def closest(expected: str | None, texts: Sequence[str | None]) -> int:
    """The place of the first text whose value differs least from the expected one."""
    wanted = parse(expected)
    counts = [sum(1 for _ in differences(wanted, parse(text))) for text in texts]
    return counts.index(min(counts))


def canonical(value: Any) -> Any:
    """Equal, and hashable, for values that differ only in key order or how a number is spelled."""
    if isinstance(value, dict):
        return frozenset((key, canonical(each)) for key, each in value.items())
    if isinstance(value, list):
        return tuple(map(canonical, value))
    # To Python, true equals 1 and NaN does not equal itself.
    return (bool, str(value)) if isinstance(value, bool) or value != value else value


def paths_to(key: str, value: Any, path: Path = ()) -> Iterator[Path]:
    if isinstance(value, dict | list):
        for name, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from [(*path, name)] if name == key else paths_to(key, each, (*path, name))


def path_text(path: Path) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)[1:]


def path_of(json_path: str) -> Path:
    steps = _PATH_STEP.findall(json_path)
    return tuple(int(place) if place else quoted or key for quoted, key, place in steps)


def leaf_text(value: Any, other: Any = ABSENT) -> str:
    """A value that has no parts. "3" keeps its quotes where the `other` value is 3."""
    if isinstance(value, str):
        looks_alike = (
            not isinstance(other, str) and other is not ABSENT and leaf_text(other) == value
        )
        return f'"{value}"' if looks_alike or not value else value
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    return "(empty)" if isinstance(value, dict | list) else str(value)


def _unwrapped(value: Any, depth: int, in_strings: bool = True) -> Any:
    if type(value) is str and depth < _DEEPEST and in_strings:
        value = _container(value)
    if type(value) in _LEAVES:
        return value
    if depth >= _DEEPEST or not isinstance(value, dict | list | tuple):
        return repr(value)
    if isinstance(value, dict):
        return {str(key): _unwrapped(each, depth + 1, in_strings) for key, each in value.items()}
    return [_unwrapped(each, depth + 1, in_strings) for each in value]


def _container(text: str) -> Any:
    bare = text.strip()
    if bare[:1] + bare[-1:] in ("{}", "[]"):
        with suppress(ValueError, ArithmeticError, RecursionError):
            return _DECODER.decode(bare)
        # Python frameworks often record a result by printing it.
        if bare.startswith(("{'", "[{'")) and len(bare) <= _LONGEST_REPR:
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return ast.literal_eval(bare)
    return (_sequence(bare) or text) if bare.startswith('{"') else text


def _sequence(text: str) -> list[Any]:
    """Objects one after another, and then whatever else follows, such as a tool's hint."""
    parts, done = [], 0
    with suppress(ValueError, ArithmeticError, RecursionError):
        while text.startswith("{", done):
            part, end = _DECODER.raw_decode(text, done)
            parts.append(part)
            done = found.start() if (found := _NOT_SPACE.search(text, end)) else len(text)
    return [*parts, text[done:]] if parts and done < len(text) else parts
