"""What `ledger` prints at a terminal."""

from collections.abc import Sequence

from tracekit._rendering.figures import plural
from tracekit._rendering.formats import Row
from tracekit._rendering.terminal import say
from tracekit._rendering.terminal.tables import ShortIds, note_simulated, print_columns


def print_pool_replay(rows: Sequence[Row], pool: int, short: ShortIds) -> None:
    if stopped := [row for row in rows if row["would_stop"]]:
        columns = ("run_id", "tokens", "seq", "agent", "requested", "remaining")
        print_columns(stopped, *columns, short=short)
        say()
    share = f"{len(stopped):,} of {plural(len(rows), 'run')}"
    say(f"A pool of {pool:,} tokens would have stopped {share}.")
    if unknown := sum(row["would_stop"] is None for row in rows):
        say(f"For {plural(unknown, 'run')} it is unknown, because their tokens are.")
    note_simulated(rows)
