"""One token budget for a whole agent tree."""

import threading
from collections import Counter
from dataclasses import dataclass
from numbers import Integral

from tracekit._events import encode
from tracekit.errors import TracekitError
from tracekit.supervision._stops import BudgetExhausted

# English averages about four bytes a token; three leaves room for JSON and chat templates.
_BYTES_PER_TOKEN = 3


def estimate_tokens(*parts: object) -> int:
    """A rough guess at the tokens in a prompt, such as `estimate_tokens(messages, tools)`."""
    return sum(len(encode(part)) // _BYTES_PER_TOKEN + 1 for part in parts if part is not None)


def require_count(name: str, value: object, minimum: int = 0) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise TracekitError(f"{name} must be a whole number, {minimum} or more; got {value!r}.")


@dataclass(frozen=True, eq=False)
class Reservation:
    """Tokens that a pool holds for one agent until they are settled."""

    agent: str
    tokens: int


class TokenPool:
    """Tokens that all agents draw from: reserve before a call, settle after it. Thread-safe."""

    def __init__(self, limit: int | None = None) -> None:
        if limit is not None:
            require_count("The pool's limit", limit)
        self._limit = limit
        self._committed = 0
        self._open: set[Reservation] = set()
        self._spent: Counter[str] = Counter()
        self._lock = threading.RLock()

    @property
    def remaining(self) -> int | None:
        """Tokens neither spent nor reserved: negative after an overrun, None with no limit."""
        return None if self._limit is None else self._limit - self._committed

    @property
    def spent(self) -> dict[str, int]:
        """Settled tokens by agent."""
        with self._lock:
            return dict(self._spent)

    def reserve(self, agent: str, tokens: int) -> Reservation:
        """Hold `tokens` for `agent`, or raise `BudgetExhausted` if they do not fit."""
        require_count("The tokens to reserve", tokens)
        with self._lock:
            remaining = self.remaining
            if remaining is not None and tokens > remaining:
                raise BudgetExhausted(agent, tokens, remaining)
            reservation = Reservation(agent, tokens)
            self._open.add(reservation)
            self._committed += tokens
            return reservation

    def settle(self, reservation: Reservation, tokens: int) -> None:
        """Replace a reservation with what was really spent, even if that overdraws the pool."""
        require_count("The tokens to settle", tokens)
        with self._lock:
            if reservation not in self._open:
                raise TracekitError(
                    f"{reservation.agent}'s reservation is already settled, or is another pool's."
                )
            self._open.remove(reservation)
            self._committed += tokens - reservation.tokens
            self._spent[reservation.agent] += tokens
