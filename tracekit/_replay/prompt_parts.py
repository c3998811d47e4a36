"""Messages reduced to what must be the same for two requests to be the same call."""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from tracekit.errors import TracekitError
from tracekit.formats import Message

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? )?"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?(?:Z|[+-]\d\d:?\d\d)?"
_VOLATILE = (
    r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
    rf"{_WEEKDAY}\d{{4}}[-/]\d\d[-/]\d\d(?:[T ]{_CLOCK})?",
    rf"{_WEEKDAY}(?:{_MONTH} \d\d?,?|\d\d? {_MONTH}) \d{{4}}",
    r"\d\d?[/.]\d\d?[/.]\d{4}",
    _CLOCK,
    r"1\d{9}\.\d+",
    # Eight or more letters and digits, which are hexadecimal or mix the two; not a decimal's tail.
    r"(?<!\d\.)(?:[0-9a-f]{8,}|(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{8,})",
)
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_LONGEST_LITERAL = 100_000
_MASK = "‹…›"  # noqa: RUF001


class Part(NamedTuple):
    """One part of a prompt. `masked` is its text without what may change from run to run."""

    kind: str
    masked: str
    text: str

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.masked


# Tool results, by the id of the call that they answer. Some programs use an id more than once.
Results = dict[str, list[Part]]


class Reader:
    """`ignore` holds the user's own patterns of text that may change."""

    def __init__(self, ignore: Sequence[str] = ()) -> None:
        built_in = rf"(?<![A-Za-z0-9])(?:{'|'.join(_VOLATILE)})(?![A-Za-z0-9])"
        try:
            self._patterns = [*map(re.compile, ignore), re.compile(built_in)]
        except re.error as error:
            raise TracekitError(
                f"--ignore {error.pattern!r} is not a regular expression: {error.msg}."
            ) from None
        # Every request repeats the history.
        self._cached_part = lru_cache(maxsize=8192)(self._reduce)

    def parts(self, messages: Iterable[Message]) -> list[Part]:
        return [self._cached_part(*part) for message in messages for part in _parts(message)]

    def results(self, messages: Iterable[Message]) -> Results:
        found: Results = {}
        for message in messages:
            if message.role == "tool" and message.call_id:
                found.setdefault(message.call_id, []).extend(self.parts([message]))
        return found

    def changes(self, before: Part, now: Part) -> Iterator[tuple[str, str]]:
        """The values that differ between two parts that are the same once masked."""
        for pattern in self._patterns:
            found = (pattern.finditer(said.text) for said in (before, now))
            pairs = ((old[0], new[0]) for old, new in zip(*found, strict=False))
            yield from ((old, new) for old, new in pairs if old != new)

    def renamed(self, value: Any, names: dict[str, str]) -> Any:
        """`value`, with each old id or time replaced by the one that this trial has."""
        if isinstance(value, dict):
            return {key: self.renamed(each, names) for key, each in value.items()}
        if isinstance(value, list):
            return [self.renamed(each, names) for each in value]
        if type(value) is int and names.get(str(value), "").isdecimal():
            return int(names[str(value)])
        for pattern in self._patterns if isinstance(value, str) else ():
            value = pattern.sub(lambda found: names.get(found[0], found[0]), value)
        return value

    def _reduce(self, kind: str, written: str) -> Part:
        is_data = kind.startswith("tool ")
        masked = text = _as_data(written) if is_data else " ".join(written.split())
        for pattern in self._patterns:
            masked = pattern.sub(_MASK, masked)
        return Part(kind, masked, text)


def _parts(message: Message) -> Iterator[tuple[str, str]]:
    text = message.text or ""
    if message.role == "system":
        # Frameworks join and split system prompts between the trace and the request.
        yield from (("system prompt", line) for line in text.splitlines() if line.strip())
    elif message.role == "tool":
        yield "tool result", _written(text if message.result is None else message.result)
    else:
        if message.role == "assistant":
            text = _THINKING.sub("", text)
        if text.strip():
            yield f"{message.role} message", text
        for request in message.tool_calls:
            yield f"tool call {request.name}", _written(request.arguments or {})


def _written(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _as_data(text: str) -> str:
    """One spelling for a value, whether written as JSON, as JSON in a string or by Python."""
    value: Any = text
    try:
        for _ in range(2):
            value = _parsed(value) if isinstance(value, str) else value
        if not isinstance(value, str):
            text = "" if value is None else json.dumps(value, sort_keys=True, ensure_ascii=False)
            return " ".join(text.split())
    except (TypeError, ValueError, RecursionError):
        value = text
    return " ".join(value.split())


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, parse_float=_number)
    except ValueError:
        pass
    if len(text) < _LONGEST_LITERAL and text.startswith(("{'", "[", "True", "False", "None")):
        try:
            return json.loads(json.dumps(ast.literal_eval(text)), parse_float=_number)
        except (SyntaxError, TypeError, ValueError, MemoryError):
            pass
    return text


def _number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number
