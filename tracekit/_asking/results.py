"""Counts what the replies gave and cost, and keeps it in the store."""

import secrets
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from tracekit._asking.jobs import Job
from tracekit._asking.prices import Price
from tracekit._asking.questions import Question
from tracekit._asking.replies import Problem, Received
from tracekit._changes.answers import keep
from tracekit._database import Database
from tracekit._notes.note import Note
from tracekit._sql import Row
from tracekit.errors import StoreBusyError

Tell = Callable[[str], None]

_SECONDS_BETWEEN_SAVES = 10


@dataclass
class Results:
    database: Database
    tell: Tell
    # Rows as in `ask_spend`.
    attempts: list[Row] = field(default_factory=list)
    # Why some runs were not asked.
    stopped: str | None = None
    _unsaved: list[Note] = field(default_factory=list)
    _questions: set[str] = field(default_factory=set)
    _saved_at: float = field(default_factory=time.monotonic)

    def add(
        self,
        job: Job,
        question: Question,
        model: str,
        price: Price,
        replies: Sequence[Received],
        left_out: int,
        attempt_id: str | None = None,
    ) -> None:
        paid = [each.reply for each in replies if each.reply]
        attempt: Row = {
            "attempt_id": attempt_id or secrets.token_hex(5),
            "step": job.step,
            "model": model,
            "calls": len(paid),
            "input_tokens": _total([reply.input_tokens for reply in paid]),
            "output_tokens": _total([reply.output_tokens for reply in paid]),
            "cost_usd": _total([price.of_reply(reply) for reply in paid]),
            "problem": None,
        }
        try:
            notes = job.notes(replies, left_out)
        except Problem as problem:
            notes, attempt["problem"] = [], str(problem)
        # A new wording replaces the old one only once it has an answer.
        if notes and job.step == "answer" and question.name not in self._questions:
            notes.insert(0, question.note)
            self._questions.add(question.name)
        run_id = next(iter(job.fingerprints))
        self._unsaved += [*notes, Note("attempt", attempt, run_id, question.name)]
        self.attempts.append(attempt | {"run_id": run_id})

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
            self._try_saving()

    def save(self) -> None:
        """What was paid for is not given up because another process holds the store."""
        while not self._try_saving():
            self.tell("The store is busy. Waiting to save the answers; Ctrl-C would lose them.")
            time.sleep(1)

    def _try_saving(self) -> bool:
        try:
            with uninterrupted():
                keep(self.database, self._unsaved)
                self._unsaved = []
        except StoreBusyError:
            return False
        finally:
            self._saved_at = time.monotonic()
        return True


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A Ctrl-C takes effect afterwards."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    caught: list[int] = []
    former = signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, former)
        if caught:
            signal.raise_signal(signal.SIGINT)


def _total(values: Sequence[float | None]) -> float | None:
    return None if None in values else sum(filter(None, values))
