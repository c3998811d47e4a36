"""Methods that look inside runs, and the one that notes what was seen."""

from typing import TYPE_CHECKING

from tracekit._analysis import noting
from tracekit._analysis.alignment import diff_rows
from tracekit._analysis.run_tree import tree_rows
from tracekit._analysis.transcript import transcript_rows
from tracekit._api.base import StoreBase

if TYPE_CHECKING:
    import polars as pl


class Reading(StoreBase):
    def show(self, run: str) -> "pl.DataFrame":
        """A run's conversation, one row a turn and nothing cut. The last row is the verdict."""
        return self._frame(transcript_rows, run)

    def tree(self, run: str, *, events: bool = False) -> "pl.DataFrame":
        """A run's agents and calls, or all its events, depth first."""
        return self._frame(tree_rows, run, events)

    def diff(self, a: str, b: str, *, messages: bool = False) -> "pl.DataFrame":
        """Two runs' tool calls side by side; with `messages`, all that was said too."""
        return self._frame(diff_rows, a, b, messages)

    def note(
        self,
        run: str,
        text: str | None = None,
        tag: str | None = None,
        *,
        event: str | None = None,
        verdict: str | None = None,
        withdraw: str | None = None,
    ) -> "pl.DataFrame":
        """Writes a note on a run, or withdraws one by its `note_id`, and returns the run's notes.

        `verdict`, "pass" or "fail", corrects the run's outcome for as long as the note stands.
        """
        noting.note(self._database, run, text, tag, event, verdict, withdraw)
        return self._frame(noting.note_rows, run)
