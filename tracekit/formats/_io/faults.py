"""Words for an error that a reader ran into."""

import traceback
from pathlib import Path

from tracekit.formats._io.blocks import BadRecord
from tracekit.formats._io.packed import DAMAGE

_FRAMEWORK = ("._readers.dispatch", "._io.log", "._builder.builder", "formats.spans")
_LONGEST = 300


def reason_for(problem: BaseException) -> str:
    """It continues "the line ..."."""
    if isinstance(problem, (BadRecord, *DAMAGE)):
        return str(problem)
    if isinstance(problem, KeyError):
        return f"lacks the field {problem}"[:_LONGEST]
    cause = f"{type(problem).__name__}: {problem}"[:_LONGEST]
    if place := _place_in_plug_in(problem):
        return f"made its reader fail at {place} ({cause})"
    return f"is not shaped as its format requires ({cause})"


def _place_in_plug_in(problem: BaseException) -> str | None:
    """The line that another package's reader had come to, since the fault may be its own."""
    for frame, line in traceback.walk_tb(problem.__traceback__):
        module = str(frame.f_globals.get("__name__"))
        if module.startswith("tracekit.") and not module.endswith(_FRAMEWORK):
            return None
        if not module.startswith(("tracekit.", "contextlib")):
            return f"{Path(frame.f_code.co_filename).name}:{line}"
    return None
