"""Enforces a run's supervision, and records what it decides.

A check and the event that it lets through share one hold of the trace's lock, so no work is
ever ordered after the event that stopped the run.
"""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from tracekit.recorder._trace import Trace
from tracekit.supervision import (
    BudgetExhausted,
    DepthExceeded,
    Killed,
    KillSwitch,
    Reservation,
    RunStopped,
    Supervision,
    TokenPool,
)


class Hold(NamedTuple):
    reservation: Reservation
    event: int


class Gate:
    def __init__(self, trace: Trace, root: int, supervision: Supervision | None) -> None:
        self.metered = supervision is not None
        self._supervision = supervision or Supervision()
        self.pool = TokenPool(self._supervision.pool_tokens)
        self.kill_switch = self._supervision.kill_switch or KillSwitch()
        self.stop: RunStopped | None = None
        self._trace = trace
        self._root = root
        self._admitting = False

    @contextmanager
    def admission(self) -> Iterator[None]:
        """Lets one unit of work start, and holds back the kill event until it is on record."""
        with self._trace.lock:
            self._admitting = True
            try:
                self._check()
                yield
            finally:
                self._admitting = False
                self._record_kill()

    def check_depth(self, delegator: int, worker: str, depth: int) -> None:
        try:
            self._supervision.check_depth(worker, depth)
        except DepthExceeded as stop:
            self.stop = stop
            payload = {"worker": worker, "depth": depth, "limit": stop.limit}
            self._trace.emit("depth_refused", delegator, payload)
            raise

    def reserve(self, agent_event: int, agent: str, tokens: int) -> Hold | None:
        if not self.metered:
            return None
        try:
            reservation = self.pool.reserve(agent, tokens)
        except BudgetExhausted as stop:
            self.stop = stop
            payload = {"agent": agent, "requested": tokens, "remaining": stop.remaining}
            self._trace.emit("budget_refused", agent_event, payload)
            raise
        event = self._trace.emit("budget_reserve", agent_event, {"agent": agent, "tokens": tokens})
        return Hold(reservation, event)

    def settle(self, hold: Hold | None, tokens: int | None) -> None:
        """An unknown spend is recorded as unknown, and costs the pool its whole reservation."""
        if hold is None:
            return
        reservation = hold.reservation
        with self._trace.lock:
            self.pool.settle(reservation, reservation.tokens if tokens is None else tokens)
            payload = {"agent": reservation.agent, "tokens": tokens}
            self._trace.emit("budget_settle", hold.event, payload)

    def postpone(self, hold: Hold | None) -> None:
        """The tokens stay reserved, and the spend is on record as unknown until it is settled."""
        if hold:
            payload = {"agent": hold.reservation.agent, "tokens": None}
            self._trace.emit("budget_settle", hold.event, payload)

    def on_kill(self, _kill: object) -> None:
        with self._trace.lock:
            # Only a signal handler can get here during an admission, which then records the kill.
            if not self._admitting:
                self._record_kill()

    def _check(self) -> None:
        """Raises the first stop again and again, so catching it does not restart the run."""
        self._record_kill()
        if self.stop:
            raise copy.copy(self.stop)

    def _record_kill(self) -> None:
        if (kill := self.kill_switch.kill) and self.stop is None:
            self.stop = Killed(*kill)
            self._trace.emit("kill", self._root, kill._asdict())
