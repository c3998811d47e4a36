"""Runs one trial into one trace file, and never into a file that exists."""

import hashlib
import itertools
import re
import tempfile
import time
import uuid
from contextlib import ExitStack
from dataclasses import astuple, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from tracekit._events import encode
from tracekit.errors import TracekitError
from tracekit.recorder import Recorder, Run
from tracekit.runner._catalog import is_built_in, needs_model
from tracekit.runner._faults import SIMULATED, Fault, FaultRates, Simulation
from tracekit.runner._models import MAX_TOKENS, Model, ProviderError
from tracekit.runner._parts import Grade, Task
from tracekit.runner._simulated import SimulatedModel
from tracekit.runner._trial import Architecture, Trial
from tracekit.supervision import Killed, KillSwitch, RunStopped, Supervision

OPERATOR = "operator"
MAX_STEPS = 8

# Raise this when a change alters simulated traces, so that old and new runs never share an id.
_SIMULATION_VERSION = 1
# Traces of earlier releases lack these fields, and are the same runs.
_DESCRIPTIVE = re.compile(rb',"(?:messages_are|fault_rates|max_steps|max_tokens)":(?:"[^"]*"|\d+)')
_SIMULATED_EPOCH = datetime(2026, 1, 1, tzinfo=UTC).timestamp()


@dataclass(frozen=True)
class TrialResult:
    """How one trial went."""

    architecture: str
    task: str
    trial: int
    run_id: str
    path: Path
    simulated: bool
    grade: Grade | None
    """None after a provider error or an interruption."""
    error: Exception | None
    """The provider error or supervision stop that ended the run, if one did."""
    faults: tuple[Fault, ...]
    """The simulation's faults that took effect. The trace does not name them."""
    harmless_faults: tuple[Fault, ...]
    """Faults that a later call made good, and dropped fields that no other agent needed."""
    reused: bool = False
    """True if the folder held this very run already."""


@dataclass(frozen=True)
class Settings:
    out: Path
    seed: int
    model: Model | None
    faults: FaultRates
    limits: Supervision
    max_steps: int
    kill_switch: KillSwitch

    @property
    def digest(self) -> str:
        """Stands for every setting that can change what happens in a trial."""
        model = self.model and (self.model.name, self.model.provider, self.model.max_tokens)
        limits = (self.limits.pool_tokens, self.limits.max_depth, self.max_steps)
        return _digest(_SIMULATION_VERSION, self.seed, model or self.faults, limits)[:8]

    def labels(self, model: Model | None) -> dict[str, object]:
        """Settings that are not the default are named, so that a run can be replayed with them."""
        labels = {SIMULATED: model is None, "seed": self.seed, "settings": self.digest}
        if self.faults != FaultRates():
            labels["fault_rates"] = ",".join(map(str, astuple(self.faults)))
        if self.max_steps != MAX_STEPS:
            labels["max_steps"] = self.max_steps
        if model and model.max_tokens != MAX_TOKENS:
            labels["max_tokens"] = model.max_tokens
        return labels


@dataclass(frozen=True)
class PlannedTrial:
    settings: Settings
    architecture: Architecture
    task: Task
    number: int

    def run(self) -> TrialResult | None:
        """None if the sweep was stopped before this trial wrote anything."""
        out, stopped = self.settings.out, self.settings.kill_switch
        for attempt in itertools.count():
            if stopped.kill:
                break
            run_id = self._run_id(attempt)
            name = f"{self.architecture.name}-{self.task.name}-{self.number:03}"
            path = out / (re.sub(r"[^\w-]", "_", name) + f"-{run_id[:12]}.jsonl")
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                # Either this very run, which a replay shows, or a part of it that was cut short.
                with tempfile.TemporaryDirectory() as scratch:
                    replay = self._record(Path(scratch) / path.name, run_id)
                    if _what_happened(replay.path) == _what_happened(path):
                        return replace(replay, path=path, reused=True)
            except OSError as error:
                raise TracekitError(f"Cannot write {path}: {error.strerror}.") from error
            else:
                try:
                    return self._record(path, run_id)
                finally:
                    if not path.stat().st_size:  # the task's setup failed
                        path.unlink()
        return None

    @property
    def start(self) -> float:
        """When the trial begins, in simulated time."""
        return _SIMULATED_EPOCH + 60 * (self.number - 1)

    @property
    def _model(self) -> Model | None:
        return self.settings.model if needs_model(self.architecture) else None

    @property
    def _repeatable(self) -> bool:
        return self._model is None and is_built_in(self.architecture, self.task)

    @property
    def _key(self) -> str:
        return f"{self.settings.seed}/{self.architecture.name}/{self.task.name}/{self.number}"

    def _run_id(self, attempt: int) -> str:
        if self._repeatable:
            return _digest(self.settings.digest, self._key, attempt)[:32]
        return uuid.uuid4().hex

    def _record(self, path: Path, run_id: str) -> TrialResult:
        simulation = Simulation(self._key, self.settings.faults, self.task.facts, self.start)
        return self.record(path, run_id, simulation, self._model or SimulatedModel(simulation))

    def record(
        self, path: Path, run_id: str, simulation: Simulation, answering: Model
    ) -> TrialResult:
        """The trial with the given faults and replies, which a replay supplies itself."""
        settings, task, model = self.settings, self.task, self._model
        recorder = Recorder(path, clock=simulation.clock if self._repeatable else time.time)
        # A switch of its own, so that one trial's watcher cannot stop the other trials.
        switch = KillSwitch()
        error: Exception | None = None
        with ExitStack() as cleanup:
            state = task.setup()
            if hasattr(state, "close"):
                cleanup.callback(state.close)
            cleanup.enter_context(settings.kill_switch.on_trip(lambda kill: switch.trip(*kill)))
            try:
                with recorder.run(
                    self.architecture.name,
                    task.prompt,
                    task=task.name,
                    trial=self.number,
                    labels=settings.labels(model),
                    run_id=run_id,
                    supervision=replace(settings.limits, kill_switch=switch),
                    routing=self.architecture.routing,
                ) as run:
                    trial = Trial(
                        task,
                        state,
                        recorder,
                        run,
                        model=answering,
                        max_steps=settings.max_steps,
                        routing=self.architecture.routing,
                        simulation=None if model else simulation,
                    )
                    run.output = self.architecture.run(trial)
            except (RunStopped, ProviderError) as ended:
                error = ended
            error = run.stop or error
            grade = self._grade(run, state) if _is_gradable(error) else None
        if run.write_error:
            raise TracekitError(f"Cannot write {path}: {run.write_error.strerror}.")
        return TrialResult(
            architecture=self.architecture.name,
            task=task.name,
            trial=self.number,
            run_id=run_id,
            path=path,
            simulated=model is None,
            grade=grade,
            error=error,
            faults=tuple(dict.fromkeys(simulation.effective)),
            harmless_faults=tuple(dict.fromkeys(simulation.harmless)),
        )

    def _grade(self, run: Run, state: object) -> Grade:
        if run.stop:
            verdict: Grade | bool = Grade(False, f"the run was stopped: {run.stop}")
        else:
            verdict = self.task.grader(state, run.output)
        grade = verdict if isinstance(verdict, Grade) else Grade(bool(verdict))
        run.grade(grade.passed, reason=grade.reason)
        return grade


def _what_happened(trace: Path) -> bytes:
    return _DESCRIPTIVE.sub(b"", trace.read_bytes())


def _is_gradable(error: Exception | None) -> bool:
    interrupted = isinstance(error, Killed) and error.by == OPERATOR
    return not (interrupted or isinstance(error, ProviderError))


def _digest(*parts: object) -> str:
    return hashlib.sha256(encode(parts)).hexdigest()
