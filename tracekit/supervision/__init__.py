"""Controls that stop a runaway agent tree: a token pool, a kill switch, a depth limit, and scope.

Each works on its own. Pass a `Supervision` and a `RoutingTable` to `Recorder.run` to have them
enforced at every recorded step and written to the trace.
"""

from tracekit.supervision._kill_switch import Kill, KillSwitch
from tracekit.supervision._limits import Supervision
from tracekit.supervision._pool import Reservation, TokenPool, estimate_tokens
from tracekit.supervision._routing import AgentSpec, Intent, RoutingError, RoutingTable
from tracekit.supervision._stops import BudgetExhausted, DepthExceeded, Killed, RunStopped

__all__ = [
    "AgentSpec",
    "BudgetExhausted",
    "DepthExceeded",
    "Intent",
    "Kill",
    "KillSwitch",
    "Killed",
    "Reservation",
    "RoutingError",
    "RoutingTable",
    "RunStopped",
    "Supervision",
    "TokenPool",
    "estimate_tokens",
]
