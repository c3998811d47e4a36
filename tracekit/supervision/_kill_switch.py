"""A switch that can be tripped once and never cleared."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from tracekit.supervision._stops import Killed


class Kill(NamedTuple):
    """Who tripped a kill switch, and why."""

    by: str
    reason: str


class KillSwitch:
    """Stops all work that checks it. The first reason wins, and there is no way to reset it.

    It holds no lock, so any thread, task or signal handler may trip it.
    """

    __slots__ = ("__first", "__listeners")

    def __init__(self) -> None:
        self.__first: dict[None, Kill] = {}
        self.__listeners: dict[object, Callable[[Kill], object]] = {}

    @property
    def kill(self) -> Kill | None:
        """The first trip, or None while work may go on."""
        return self.__first.get(None)

    def trip(self, by: str, reason: str) -> bool:
        """Stop the work. True if this was the first trip. Use `by="operator"` for a person."""
        kill = Kill(by, reason)
        # setdefault is atomic, so exactly one of several racing trips wins.
        if self.__first.setdefault(None, kill) is not kill:
            return False
        for listener in self.__listeners.copy().values():
            listener(kill)
        return True

    def check(self) -> None:
        """Raise `Killed` if the switch was tripped. Call it before each unit of work."""
        if kill := self.kill:
            raise Killed(*kill)

    @contextmanager
    def on_trip(self, listener: Callable[[Kill], object]) -> Iterator[None]:
        """Call `listener`, at least once, if the switch is tripped before or during the block."""
        key = object()
        self.__listeners[key] = listener
        try:
            if kill := self.kill:
                listener(kill)
            yield
        finally:
            del self.__listeners[key]
