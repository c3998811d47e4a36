"""Seeded faults and simulated time for one trial, and the record of what was injected."""

import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from tracekit.errors import TracekitError

FaultKind = Literal["omitted_field", "false_claim", "provider_error", "tool_error", "format_drop"]

SIMULATED = "simulated"
TOOL_ERRORS = ("database is locked", "timed out", "503 service unavailable")


@dataclass(frozen=True, kw_only=True)
class FaultRates:
    """The chance of each fault at each opportunity, the same for every architecture."""

    omitted_field: float = 0.15
    """For each field of a profile: it is left out of the summary."""
    false_claim: float = 0.1
    """For each update that is due: the model claims it without the call."""
    provider_error: float = 0.01
    """For each model call: it fails."""
    tool_error: float = 0.1
    """For each tool call: it fails. The simulated model tries twice."""

    def __post_init__(self) -> None:
        for kind, rate in asdict(self).items():
            if not isinstance(rate, int | float) or not 0 <= rate <= 1:
                raise TracekitError(f"The {kind} rate must be from 0 to 1; got {rate!r}.")
            object.__setattr__(self, kind, float(rate))


@dataclass(frozen=True)
class Fault:
    """What the simulation did, and to whom. `subject` is a field or a tool, if there is one.

    `format_drop` is not drawn at random: a fixed-format hand-off had no place for the field.
    """

    kind: FaultKind
    agent: str
    subject: str | None


class Simulation:
    """`facts` are the fields that the task turns on."""

    def __init__(self, seed: str, rates: FaultRates, facts: Sequence[str], start: float) -> None:
        self.agent = ""
        self.effective: list[Fault] = []
        self.harmless: list[Fault] = []
        self._random = random.Random(seed).random
        self._rates = rates
        self._facts = facts
        self._now = start

    def clock(self) -> float:
        self._now += 0.0002
        return self._now

    def wait(self, seconds: float) -> None:
        self._now += seconds * (0.75 + self._random() / 2)

    def pick(self, *options: str) -> str:
        # Only random() is promised to give the same numbers in every version of Python.
        return options[int(self._random() * len(options))]

    def occurs(self, kind: FaultKind) -> bool:
        rate: float = getattr(self._rates, kind)
        return self._random() < rate

    def inject(self, kind: FaultKind, tool: str | None = None) -> bool:
        """Draws a fault that stands until `tool` succeeds."""
        if occurred := self.occurs(kind):
            self.effective.append(Fault(kind, self.agent, tool))
        return occurred

    def tool_error(self, tool: str) -> str | None:
        return self.pick(*TOOL_ERRORS) if self.inject("tool_error", tool) else None

    def drop(self, kind: FaultKind, field: str, *, handed_on: bool) -> None:
        """A dropped field takes effect only if another agent needed it."""
        faults = self.effective if handed_on and field in self._facts else self.harmless
        faults.append(Fault(kind, self.agent, field))

    def succeeded(self, tool: str) -> None:
        """A successful call makes good the earlier errors of, and claims about, that tool."""
        self.harmless += [fault for fault in self.effective if fault.subject == tool]
        self.effective = [fault for fault in self.effective if fault.subject != tool]
