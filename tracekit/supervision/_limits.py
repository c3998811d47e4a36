"""The limits that a run is held to."""

from dataclasses import dataclass

from tracekit.supervision._kill_switch import KillSwitch
from tracekit.supervision._pool import require_count
from tracekit.supervision._stops import DepthExceeded


@dataclass(frozen=True, kw_only=True)
class Supervision:
    """Limits for `Recorder.run`. None means no limit.

    Each run gets a fresh pool of `pool_tokens`. Each also gets a kill switch of its own, unless
    `kill_switch` gives one to share.
    """

    pool_tokens: int | None = None
    max_depth: int | None = None
    kill_switch: KillSwitch | None = None

    def __post_init__(self) -> None:
        for name, limit in (("pool_tokens", self.pool_tokens), ("max_depth", self.max_depth)):
            if limit is not None:
                require_count(name, limit)

    def check_depth(self, worker: str, depth: int) -> None:
        """Raise `DepthExceeded` if `worker` may not run at `depth`. The first agent has depth 0."""
        if self.max_depth is not None and depth > self.max_depth:
            raise DepthExceeded(worker, depth, self.max_depth)
