"""A trial of the bundled runner, which needs no command and no endpoint."""

import json
from collections import deque
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from tracekit._replay.live import Meter, Upstream
from tracekit._replay.playback import Incomplete, Playback
from tracekit._replay.recording import Recording
from tracekit.errors import TracekitError
from tracekit.recorder._apis import CHAT
from tracekit.runner import FaultRates, Model, Reply, _catalog
from tracekit.runner._faults import SIMULATED, TOOL_ERRORS, Simulation
from tracekit.runner._models import MAX_TOKENS, Message, OutputCap, read_reply
from tracekit.runner._simulated import SimulatedModel
from tracekit.runner._trial_run import MAX_STEPS, PlannedTrial, Settings
from tracekit.supervision import KillSwitch, Supervision, estimate_tokens

_RATES = [each.name for each in fields(FaultRates)]


class Bundled:
    def __init__(self, recording: Recording, upstream: Upstream | None, *, live: bool) -> None:
        run = recording.run
        start = run["start"] or {}
        labels = start.get("labels") or {}
        try:
            ((architecture, task),) = _catalog.pairs(start["architecture"], start["task"])
            if task.prompt != start["task_prompt"] or "settings" not in labels:
                raise ValueError
            rates = labels.get("fault_rates")
            faults = dict(zip(_RATES, map(float, rates.split(",")), strict=True)) if rates else {}
            settings = Settings(
                out=Path(),
                seed=labels["seed"],
                model=None,
                faults=FaultRates(**faults),
                limits=Supervision(pool_tokens=run["pool_tokens"], max_depth=run["max_depth"]),
                max_steps=int(labels.get("max_steps", MAX_STEPS)),
                kill_switch=KillSwitch(),
            )
        except (TracekitError, AttributeError, LookupError, TypeError, ValueError):
            raise TracekitError(
                f"Run {run['run_id']} is not of a built-in task of `tracekit run`. Give the "
                "command that runs your agent after --, as in -- python agent.py."
            ) from None
        self.notices = []
        if not labels.get(SIMULATED):
            if live and not upstream:
                raise TracekitError(f"This run used the model {run['model']}. Give its --base-url.")
            name, cap = recording.calls[0].model or "", labels.get("max_tokens", MAX_TOKENS)
            settings = replace(settings, model=_RealModel(name, cap, upstream))
        elif upstream:
            raise TracekitError("This run is simulated, and replays offline. Drop --base-url.")
        elif live and settings.digest != labels["settings"]:
            self.notices = ["This run's trace lacks its settings, so the defaults stand in."]
        self._run = run
        self._plan = PlannedTrial(settings, architecture, task, 1)

    def passes(self, playback: Playback, meter: Meter, folder: Path) -> bool:
        plan, run_id = self._plan, f"{self._run['run_id']}-{folder.name}"
        simulation = _ReplaySimulation(run_id, plan, playback, self._run["tool_errors"] or [])
        model = _ReplayModel(plan.settings.model or SimulatedModel(simulation), playback, meter)
        result = plan.record(folder / "trace.jsonl", run_id, simulation, model)
        if problem := model.problem or playback.unfinished():
            raise Incomplete(problem)
        if result.grade is None:
            raise Incomplete(f"a model call failed: {result.error}")
        return result.grade.passed


class _ReplaySimulation(Simulation):
    """Up to the chosen call, tools fail where they failed in the recording."""

    def __init__(
        self, seed: str, plan: PlannedTrial, playback: Playback, errors: list[str | None]
    ) -> None:
        # A provider's failure would only waste the trial.
        rates = replace(plan.settings.faults, provider_error=0)
        super().__init__(seed, rates, plan.task.facts, plan.start)
        self._playback = playback
        self._errors = deque(errors)

    def tool_error(self, tool: str) -> str | None:
        if self._playback.branched or not self._errors:
            return super().tool_error(tool)
        error = self._errors.popleft()
        return error if error in TOOL_ERRORS else None


class _ReplayModel:
    def __init__(self, live: Model, playback: Playback, meter: Meter) -> None:
        self.name, self.provider, self.max_tokens = live.name, live.provider, live.max_tokens
        self.problem: str | None = None
        self._live = live
        self._playback = playback
        self._meter = meter

    def complete(self, messages: list[Message], tools: list[dict[str, Any]]) -> Reply:
        try:
            if held := self._playback.answer(messages):
                thought = {"reasoning_content": held.reasoning} if held.reasoning else {}
                return replace(held, extra_fields=thought)
            with self._meter.call(estimate_tokens(messages, tools) + self.max_tokens) as spending:
                reply = self._live.complete(messages, tools)
                if reply.input_tokens is not None and reply.output_tokens is not None:
                    spending.tokens = reply.input_tokens + reply.output_tokens
            return reply
        except Incomplete as problem:
            self.problem = str(problem)
            raise


@dataclass
class _RealModel:
    """Unlike the runner's own client, this needs no extra."""

    name: str
    max_tokens: int
    upstream: Upstream | None
    provider: str = "openai-compatible"

    def __post_init__(self) -> None:
        self._cap = OutputCap(self.upstream.base_url if self.upstream else "")

    def complete(self, messages: list[Message], tools: list[dict[str, Any]]) -> Reply:
        request = {"model": self.name, "messages": messages, **({"tools": tools} if tools else {})}
        return read_reply(self._cap.sending(self._post, request, self.max_tokens))

    def _post(self, request: Message) -> str:
        assert self.upstream, "only a check has no server, and it makes no live call"
        with self.upstream.post(CHAT.path, json.dumps(request).encode(), {}) as response:
            return self.upstream.secrets.cut(response.read().decode(errors="replace"))
