"""The exceptions by which supervision ends a run."""

from tracekit.errors import TracekitError


class RunStopped(TracekitError):
    """Supervision refused a unit of work. In a recorded run, all later work is refused too."""


class BudgetExhausted(RunStopped):
    """A request did not fit in what was left of the token pool."""

    def __init__(self, agent: str, requested: int, remaining: int) -> None:
        super().__init__(agent, requested, remaining)
        self.agent = agent
        self.requested = requested
        self.remaining = remaining

    def __str__(self) -> str:
        return f"{self.agent} requested {self.requested:,} tokens with {self.remaining:,} left"


class Killed(RunStopped):
    """The kill switch was tripped."""

    def __init__(self, by: str, reason: str) -> None:
        super().__init__(by, reason)
        self.by = by
        self.reason = reason

    def __str__(self) -> str:
        return f"killed by {self.by}: {self.reason}"


class DepthExceeded(RunStopped):
    """A delegation would have started an agent below the depth limit."""

    def __init__(self, worker: str, depth: int, limit: int) -> None:
        super().__init__(worker, depth, limit)
        self.worker = worker
        self.depth = depth
        self.limit = limit

    def __str__(self) -> str:
        return f"{self.worker} would run at depth {self.depth}; the limit is {self.limit}"
