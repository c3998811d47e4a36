"""What the trials of the two arms show, in one sentence."""

from dataclasses import dataclass, field

from tracekit._analysis.statistics.exact import exact_p_value
from tracekit._analysis.statistics.paired import ALPHA
from tracekit._rendering.figures import p_value, plural
from tracekit._replay.live import Meter


@dataclass
class Arm:
    name: str
    meter: Meter
    passed: int = 0
    failed: int = 0
    problems: list[str] = field(default_factory=list)
    """Why each incomplete trial is."""

    @property
    def complete(self) -> int:
        return self.passed + self.failed


def fisher_p(control: Arm, repaired: Arm) -> float | None:
    if not (control.complete and repaired.complete):
        return None
    return exact_p_value([(control.passed, control.failed, repaired.passed, repaired.failed)])


def conclusion(action: str, control: Arm, repaired: Arm, *, simulated: bool) -> str:
    p = fisher_p(control, repaired)
    if p is None:
        empty = " or ".join(arm.name for arm in (control, repaired) if not arm.complete)
        return f"Inconclusive: no {empty} trial was complete, so {action} was not tested."
    runs = (
        f"{repaired.passed} of {plural(repaired.complete, 'simulated run' if simulated else 'run')}"
    )
    stated = f"p = {p_value(p)}".replace("= <", "< ")
    against = f"against {control.passed} of {control.complete} without ({stated})"
    if p > ALPHA:
        sentence = f"Inconclusive: after {action}, {runs} passed, {against}"
        if exact_p_value([(0, control.complete, repaired.complete, 0)]) > ALPHA:
            sentence += "; these are too few trials to show any difference"
        elif not control.failed:
            sentence += "; no control trial failed, so there was nothing to repair"
    elif repaired.passed / repaired.complete > control.passed / control.complete:
        sentence = f"{action[0].upper()}{action[1:]} repaired {runs}, {against}"
    else:
        sentence = f"{action[0].upper()}{action[1:]} made it worse: {runs} passed, {against}"
    if left_out := len(control.problems) + len(repaired.problems):
        sentence += f"; {plural(left_out, 'incomplete trial')} not counted"
    return f"{sentence}."
