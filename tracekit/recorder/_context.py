"""Finds the parent of the next event from the calling context."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field

from tracekit.errors import TracekitError
from tracekit.recorder._gate import Gate
from tracekit.recorder._handles import Span
from tracekit.recorder._requests import OpenRequests
from tracekit.recorder._trace import Trace
from tracekit.supervision import RoutingTable


@dataclass(eq=False)
class OpenRun:
    trace: Trace
    gate: Gate
    root: int
    routing: RoutingTable | None
    warned_of_threads: bool = False


@dataclass(eq=False)
class Scope:
    """A block that other events nest under: a run, an agent, a hand-off or a revision."""

    run: OpenRun
    event: int
    span: Span
    agent: str = "(no agent)"
    depth: int = -1
    is_worker: bool = False
    inner_output: object = None
    # Open children, apart by whether their thread knew its context or had it inferred.
    children: set["Scope"] = field(default_factory=set)
    adopted: set["Scope"] = field(default_factory=set)
    requests: OpenRequests = field(default_factory=OpenRequests)

    @property
    def output(self) -> object:
        return self.inner_output if self.span.output is None else self.span.output

    def inherit_output(self, finished: "Scope") -> None:
        """A block that only wraps agents answers with the last one's output, by default."""
        if self.is_worker or self.depth < 0:
            self.inner_output = finished.output


class Context:
    def __init__(self) -> None:
        self._current: ContextVar[Scope | None] = ContextVar("tracekit_scope", default=None)
        self._runs: set[Scope] = set()

    def parent(self, *, of_call: bool = False) -> Scope:
        return self._current.get() or self._infer(of_call)

    @property
    def in_run(self) -> bool:
        return bool(self._current.get() or self._runs)

    def detach(self) -> Scope:
        """The current block, whose run no thread will be taken to belong to."""
        scope = self.parent()
        self._runs -= {root for root in list(self._runs) if root.run is scope.run}
        return scope

    @contextmanager
    def inside(self, scope: Scope, parent: Scope | None) -> Iterator[None]:
        if parent is None:
            siblings = self._runs
        else:
            siblings = parent.children if self._current.get() else parent.adopted
        siblings.add(scope)
        token = self._current.set(scope)
        try:
            yield
        finally:
            siblings.discard(scope)
            with suppress(ValueError):  # a generator may be closed from another context
                self._current.reset(token)

    def _infer(self, of_call: bool) -> Scope:
        """A new thread has no context: take the innermost block that the rest of the run is in."""
        runs = list(self._runs)
        if not runs:
            raise TracekitError("No run is open. Record inside `with recorder.run(...):`.")
        if len(runs) > 1:
            raise TracekitError(
                f"{len(runs)} runs are open, and this thread was not told which is its own. "
                "Start the thread with recorder.bind(function)."
            )
        scope = runs[0]
        while len(children := list(scope.children)) == 1:
            scope = children[0]
        if (children or (of_call and scope.adopted)) and not scope.run.warned_of_threads:
            scope.run.warned_of_threads = True
            logging.getLogger("tracekit").warning(
                "Several agents could have started this thread, so its events go under %s. "
                "Start the thread with recorder.bind(function).",
                scope.agent,
            )
        return scope
