"""What `ledger` prints at a terminal."""

from collections.abc import Sequence

from tracekit._analysis.answer import Answer
from tracekit._analysis.run_ids import ShortIds
from tracekit._rendering.figures import plural
from tracekit._rendering.terminal import say
from tracekit._rendering.terminal.tables import note_simulated, print_columns
from tracekit._rendering.terminal.tree import print_heading
from tracekit._sql import Row

_ENTRY_COLUMNS = ("seq", "agent", "status", "requested", "tokens", "remaining")


def print_ledger(
    answer: Answer[tuple[Row, list[Row]] | None], pool: int | None, entries: bool
) -> None:
    if pool is not None:
        _print_pool_replay(answer.rows, pool, answer.short_ids)
    elif entries:
        print_columns(answer.rows, "run_id", *_ENTRY_COLUMNS, short=answer.short_ids)
    elif answer.details is None:
        print_columns(answer.rows, *list(answer.columns)[:-1], keys=2)
        note_simulated(answer.rows)
    else:
        run, spends = answer.details
        print_heading(run)
        print_columns(answer.rows, "agent", "depth", "tokens", "subtree_tokens", "refusals")
        if spends:
            say()
            print_columns(spends, *_ENTRY_COLUMNS, "spent_so_far")


def _print_pool_replay(rows: Sequence[Row], pool: int, short: ShortIds) -> None:
    if stopped := [row for row in rows if row["would_stop"]]:
        columns = ("run_id", "tokens", "seq", "agent", "requested", "remaining")
        print_columns(stopped, *columns, short=short)
        say()
    share = f"{len(stopped):,} of {plural(len(rows), 'run')}"
    say(f"A pool of {pool:,} tokens would have stopped {share}.")
    if unknown := sum(row["would_stop"] is None for row in rows):
        say(f"For {plural(unknown, 'run')} it is unknown, because their tokens are.")
    note_simulated(rows)
