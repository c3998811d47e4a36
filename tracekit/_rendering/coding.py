"""A coding run's diffs, files and strip of actions, as the terminal and the pages share them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from operator import itemgetter

from tracekit._analysis.diff import common
from tracekit._analysis.ordering import grouped
from tracekit._analysis.show.coding import Edit
from tracekit._analysis.show.transcript import Transcript
from tracekit._rendering.figures import plural
from tracekit._rendering.formats import one_line, printable
from tracekit._rendering.turns import readable
from tracekit._sql import Row

_LANES = ("read", "edit", "test", "run", "other")
_FORMS = {"write": "Write", "insert": "Insert into", "pattern": "Substitute in"}
# Pairing lines takes the product of the two counts.
_MOST_LINES_PAIRED = 20_000

# A line's sign is "-", "+", " " if both sides have it, or "" in a file that is written whole.
Line = tuple[str, str]


@dataclass(frozen=True)
class Strip:
    calls: int
    calls_a_column: int
    # By lane and column: the first action there that failed, or else the first.
    lanes: dict[str, dict[int, Row]]

    @property
    def columns(self) -> int:
        return math.ceil(self.calls / self.calls_a_column)

    @property
    def caption(self) -> str:
        merged = f", {self.calls_a_column:,} to a column" if self.calls_a_column > 1 else ""
        return f"{plural(self.calls, 'tool call')} in order{merged}"


def strip(run: Transcript, most_columns: int) -> Strip | None:
    if not (actions := run.work.actions):
        return None
    calls = max(run.facts["tool_calls"] or 0, actions[-1]["call_seq"])
    size = math.ceil(calls / most_columns)
    by_lane = grouped(actions, itemgetter("lane"))
    lanes = {
        lane: {
            column: max(rows, key=itemgetter("failed"))
            for column, rows in grouped(
                by_lane[lane], lambda row: (row["call_seq"] - 1) // size
            ).items()
        }
        for lane in _LANES
        if by_lane[lane]
    }
    return Strip(calls, size, lanes)


def files_caption(files: list[Row]) -> str:
    basis = "in the submitted patch" if files[0]["basis"] == "patch" else "by the run's edits"
    return f"{plural(len(files), 'file')} changed, {basis}"


def file_remarks(file: Row) -> str:
    remarks = (
        {"create": "new", "delete": "deleted"}.get(file["change"]),
        "scratch" if file["is_scratch"] else "test" if file["is_test"] else None,
        "not traced to a call" if file["event_id"] is None else None,
    )
    return ", ".join(filter(None, remarks))


def edit_title(edit: Edit) -> str:
    return f"{_FORMS.get(edit.form, 'Edit')} {one_line(edit.path, 200)}"


def edit_lines(edit: Edit) -> Iterator[Line]:
    if edit.form == "write":
        yield from (("", line) for line in _split((edit.new_text or "").removesuffix("\n")))
        return
    texts = [text or "" for text in (edit.old_text, edit.new_text)]
    # A last line break is left out, unless only one side has it.
    if all(text.endswith("\n") for text in texts if text):
        texts = [text.removesuffix("\n") for text in texts]
    old, new = (
        text.split("\n") if whole else []
        for text, whole in zip(texts, (edit.old_text, edit.new_text), strict=True)
    )
    same = common(old, new) if min(len(old), len(new)) <= _MOST_LINES_PAIRED else []
    done_old = done_new = 0
    for at_old, at_new in [*same, (len(old), len(new))]:
        yield from (("-", printable(line)) for line in old[done_old:at_old])
        yield from (("+", printable(line)) for line in new[done_new:at_new])
        yield from ((" ", readable(line.removesuffix("\r"))) for line in old[at_old : at_old + 1])
        done_old, done_new = at_old + 1, at_new + 1


def _split(text: str) -> list[str]:
    return readable(text).split("\n") if text else []
