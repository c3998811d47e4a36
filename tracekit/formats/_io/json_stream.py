"""Walks JSON text that may not fit in memory, one value at a time. `json` does the parsing."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from tracekit.formats._io.blocks import MAX_RECORD_BYTES, RAW_EXCERPT

INVALID, CUT_OFF, TOO_LONG = "invalid", "cut off", "too long"

_DECODER = json.JSONDecoder(strict=False)
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_IN_STRING = re.compile(r'(?:[^"\\]++|\\.)*+', re.DOTALL)
_MARKS = {"{": re.compile(r'["{}]'), "[": re.compile(r'["\[\]]')}
_INDENTED = re.compile(r"[{\[]\r?\n([ \t]{1,200})[^ \t]")
_SCALAR = re.compile(r".[^,{\]}\n]*")
# An error this near the end of what has been read may only be a literal that was cut in two.
_LONGEST_LITERAL = 10


class Value(NamedTuple):
    line: int
    value: Any
    # Only the start of a value that is too long.
    text: str
    problem: str | None = None


class JsonStream:
    def __init__(self, chunks: Iterator[str]) -> None:
        self.line = 1
        self._chunks = chunks
        self._text = ""
        self._at = 0

    def peek(self) -> str:
        """The next character that is no space, or "" at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._move(len(self._text))
            if not self._read():
                return ""
        self._move(found.start())
        return found[0]

    def take(self, characters: str) -> bool:
        if taken := (character := self.peek()) != "" and character in characters:
            self._at += 1
        return taken

    def value(self, limit: int = MAX_RECORD_BYTES, *, pass_over: bool = True) -> Value:
        """The next value. A bad one costs only itself; without `pass_over`, the stream stops."""
        self.peek()
        line = self.line
        while True:
            start, held = self._at, len(self._text) - self._at
            try:
                value, end = _DECODER.raw_decode(self._text, start)
                may_go_on = (
                    end + _LONGEST_LITERAL > len(self._text) and self._text[start] not in '{["'
                )
            except json.JSONDecodeError as error:
                value, end = None, None
                may_go_on = error.pos + _LONGEST_LITERAL > len(self._text) or error.msg.startswith(
                    "Unterminated string"
                )
            except (RecursionError, ValueError):
                value, end, may_go_on = None, None, False
            # Doubling keeps the repeated parsing of a long value linear.
            if not (may_go_on and held <= limit and self._read(min(held, limit - held + 1))):
                break
        if end is not None and (pass_over or end - start <= limit):
            self._move(end)
            if end - start > limit:
                return Value(line, None, self._text[start : start + RAW_EXCERPT], TOO_LONG)
            return Value(line, value, self._text[start:end])
        if not pass_over:
            return Value(line, None, self._text[start : start + RAW_EXCERPT], CUT_OFF)
        # Damage may have upset its quotes and brackets, which makes the indentation a better guide.
        indented = None if may_go_on else _INDENTED.match(self._text, start)
        pieces = self._indented_pieces(len(indented[1])) if indented else self._pieces_of_value()
        return _passed_over(pieces, line, limit)

    def keys(self) -> Iterator[str]:
        """The keys of the object that starts here. The caller takes each one's value."""
        if self.take("{"):
            while self.peek() == '"' and (key := self.value()).problem is None and self.take(":"):
                yield key.value
                self.take(",")

    def items(self) -> Iterator[Value]:
        """The rest of an array whose "[" has been taken."""
        while not self.take("]"):
            if not self.take(","):
                item = self.value() if self.peek() else Value(self.line, None, "", CUT_OFF)
                yield item
                if item.problem == CUT_OFF:
                    return

    def _pieces_of_value(self) -> Iterator[str | None]:
        """Finds the end of a value that does not parse by its brackets, and then yields None."""
        opener = self.peek()
        marks, depth, in_string = _MARKS.get(opener, _MARKS["{"]), 0, False
        if opener not in '{["' and (scalar := _SCALAR.match(self._text, self._at)):
            self._move(scalar.end())
            yield from (scalar[0], None)
            return
        while True:
            start = at = self._at
            ended = False
            while not ended:
                if in_string:
                    at = _IN_STRING.match(self._text, at).end()  # type: ignore[union-attr]
                    if not self._text.startswith('"', at):
                        break
                    at, in_string = at + 1, False
                elif mark := marks.search(self._text, at):
                    at, in_string = mark.end(), mark[0] == '"'
                    depth += 0 if in_string else 1 if mark[0] == opener else -1
                else:
                    at = len(self._text)
                    break
                ended = depth <= 0 and not in_string
            self._move(at)
            yield self._text[start:at]
            if ended:
                yield None
            if ended or not self._read():
                return

    def _indented_pieces(self, indent: int) -> Iterator[str | None]:
        """The value ends at the first bracket that is indented less than its content."""
        closing = re.compile(rf"\n[ \t]{{0,{indent - 1}}}(?:[}}\]]|(?=\{{))")
        while not (found := closing.search(self._text, self._at)):
            yield self._taken(max(self._at, len(self._text) - indent - 1))
            if not self._read():
                yield self._taken(len(self._text))
                return
        yield from (self._taken(found.end()), None)

    def _taken(self, to: int) -> str:
        text = self._text[self._at : to]
        self._move(to)
        return text

    def _move(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _read(self, at_least: int = 1) -> bool:
        more, size = [], 0
        while size < max(at_least, 1) and (chunk := next(self._chunks, "")):
            more.append(chunk)
            size += len(chunk)
        if more:
            self._text, self._at = "".join([self._text[self._at :], *more]), 0
        return bool(more)


def _passed_over(pieces: Iterator[str | None], line: int, limit: int) -> Value:
    kept: list[str] = []
    size, whole = 0, False
    for piece in pieces:
        whole = piece is None
        size += len(piece or "")
        if piece and (size <= limit or not kept):
            kept.append(piece)
    if size > limit:
        return Value(line, None, kept[0][:RAW_EXCERPT], TOO_LONG)
    return Value(line, None, "".join(kept), INVALID if whole else CUT_OFF)
