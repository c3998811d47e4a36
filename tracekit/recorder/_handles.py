"""What the recorder's `with` blocks give you, to report how each step ended."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tracekit._usage.rule import Usage
from tracekit.errors import TracekitError
from tracekit.recorder._answers import Answer
from tracekit.recorder._gate import Gate, Hold
from tracekit.recorder._payloads import counts, given
from tracekit.recorder._requests import OpenRequests
from tracekit.recorder._trace import Trace
from tracekit.supervision import KillSwitch, RunStopped, TokenPool


@dataclass(slots=True, eq=False)
class Span:
    """An open agent, delegation or revision. Set `output` before the block ends."""

    output: Any = None


@dataclass(slots=True, eq=False)
class ToolCall(Span):
    """An open tool call. Set `failed` for a tool that reports errors without raising."""

    failed: bool = False


@dataclass(slots=True, eq=False)
class Spend:
    """Reserved tokens. Set `tokens` if the work cost more or less than was reserved."""

    tokens: int


class Run(Span):
    """A run that is being recorded. It stays usable after its block ends."""

    __slots__ = ("_gate", "_root", "_trace")

    def __init__(self, trace: Trace, gate: Gate, root: int) -> None:
        super().__init__()
        self._trace = trace
        self._gate = gate
        self._root = root

    @property
    def run_id(self) -> str:
        return self._trace.run_id

    @property
    def path(self) -> Path:
        """The trace file."""
        return self._trace.path

    @property
    def pool(self) -> TokenPool:
        return self._gate.pool

    @property
    def kill_switch(self) -> KillSwitch:
        return self._gate.kill_switch

    @property
    def stop(self) -> RunStopped | None:
        """The first refusal or kill, if supervision stopped the run."""
        return self._gate.stop

    @property
    def write_error(self) -> OSError | None:
        """Why recording stopped early, as on a full disk."""
        return self._trace.write_error

    def grade(
        self,
        passed: bool,
        *,
        score: float | None = None,
        failure_class: str | None = None,
        reason: str | None = None,
    ) -> None:
        """Record the run's verdict, inside its block or after it. The last one counts."""
        details = given(
            score=None if score is None else float(score),
            failure_class=failure_class,
            reason=reason,
        )
        self._trace.emit("grade", self._root, {"passed": bool(passed), **details})


class LlmCall:
    """An open model call. Report the model's answer with `respond`."""

    __slots__ = ("_ended", "_event", "_gate", "_hold", "_parent", "_requests", "_trace", "_waiting")

    def __init__(
        self,
        trace: Trace,
        gate: Gate,
        event: int,
        hold: Hold | None,
        requests: OpenRequests,
        parent: int,
    ) -> None:
        self._parent = parent
        # Where a call waits, by its response's id, while that is made in the background.
        self._waiting: dict[str, LlmCall] = {}
        self._requests = requests
        self._trace = trace
        self._gate = gate
        self._event = event
        self._hold = hold
        self._ended = False

    def respond(
        self,
        text: object = None,
        *,
        tool_calls: Iterable[object] | None = None,
        stop_reason: str | None = None,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        cached_input_tokens: int | None = None,
        reasoning_tokens: int | None = None,
        cache_write_tokens: int | None = None,
        reasoning: str | None = None,
    ) -> None:
        """Record the answer and settle its tokens. Leave out the counts that you don't know.

        Tokens read from a cache or written to it are a part of the input, and reasoning tokens a
        part of the output.
        """
        if self._ended:
            raise TracekitError("This model call has ended. Open a new llm_call for each request.")
        usage = counts(
            input=input_tokens,
            output=output_tokens,
            cached_input=cached_input_tokens,
            cache_write=cache_write_tokens,
            reasoning=reasoning_tokens,
        )
        self._answer(Answer(text, list(tool_calls or ()), stop_reason, Usage(**usage), reasoning))

    def _answer(self, answer: Answer) -> None:
        self._trace.emit("llm_response", self._event, answer.payload)
        for model, usage in answer.usage._other_calls:
            request = {"messages": (), "messages_are": "new", "model": model}
            other = self._trace.emit("llm_call", self._parent, request)
            self._trace.emit("llm_response", other, Answer(usage=usage).payload)
        for name in answer.usage._unread:
            self._trace.emit("warning", self._parent, {"subject": f"the usage's `{name}`"})
        if answer.waits_as:
            self._ended, self._waiting[answer.waits_as] = True, self
            self._gate.postpone(self._hold)
        else:
            self._requests.add(answer.tool_calls)
            self._settle(answer.tokens)

    def _close(self, error: BaseException | None) -> None:
        if error is not None:
            self._fail(error, tokens=0)
        elif not self._ended:
            self.respond()

    def _fail(self, error: BaseException, tokens: int | None) -> None:
        if not self._ended:
            self._trace.emit_error(self._event, error)
            self._settle(tokens)

    def _settle(self, tokens: int | None) -> None:
        self._ended = True
        self._gate.settle(self._hold, tokens)
