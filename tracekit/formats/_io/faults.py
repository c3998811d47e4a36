"""Words for an error that a reader ran into."""

import re
import traceback
from pathlib import Path

from tracekit.formats._io.blocks import BadRecord
from tracekit.formats._io.packed import DAMAGE

_FRAMEWORK = ("._readers.dispatch", "._io.log", "._builder.builder", "formats.spans")
_LONGEST = 300
_TYPES = {
    "NoneType": "null",
    "str": "text",
    "int": "a number",
    "float": "a number",
    "bool": "true or false",
    "list": "a list",
    "dict": "an object",
}
_QUOTED_TYPE = re.compile(f"'({'|'.join(_TYPES)})'")
_UNREADABLE_TEXT = re.compile(r"(?s)(invalid literal|could not convert|Invalid isoformat).*?: (.*)")


def reason_for(problem: BaseException) -> str:
    """It continues "the line ..."."""
    if isinstance(problem, (BadRecord, *DAMAGE)):
        return str(problem)
    if not isinstance(problem, KeyError) and (place := _place_in_plug_in(problem)):
        return f"made its reader fail at {place} ({type(problem).__name__}: {problem})"[:_LONGEST]
    return why_malformed(problem)


def why_malformed(problem: BaseException) -> str:
    """Plain words, to follow "the record", for what reading a malformed one raised."""
    message = str(problem)
    if isinstance(problem, BadRecord):
        return message
    if isinstance(problem, KeyError):
        return f"lacks the field {problem}"[:_LONGEST]
    if isinstance(problem, RecursionError):
        return "is nested too deeply"
    if isinstance(problem, ArithmeticError):
        return "has a number that is out of range"
    if isinstance(problem, IndexError):
        return "has a list that is too short"
    if found := _UNREADABLE_TEXT.match(message):
        return f"has {found[2][:60]} where {'a time' if 'iso' in found[1] else 'a number'} belongs"
    if isinstance(problem, ValueError):
        return "has a value that its format does not allow"
    if message.startswith("string indices"):
        return "has text where an object belongs"
    # Of two types, either may be the wrong one.
    types = _QUOTED_TYPE.findall(message)
    held = _TYPES[types[0]] if len(types) == 1 and "indices" not in message else "a value"
    return f"has {held} in a field that takes another type"


def _place_in_plug_in(problem: BaseException) -> str | None:
    """The line that another package's reader had come to, since the fault may be its own."""
    for frame, line in traceback.walk_tb(problem.__traceback__):
        module = str(frame.f_globals.get("__name__"))
        if module.startswith("tracekit.") and not module.endswith(_FRAMEWORK):
            return None
        if not module.startswith(("tracekit.", "contextlib")):
            return f"{Path(frame.f_code.co_filename).name}:{line}"
    return None
