"""The recorder: a `with` block for each step of a run."""

import contextvars
import functools
import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Literal, ParamSpec, TypeVar, overload
from urllib.parse import quote

from tracekit._events import encode
from tracekit.recorder import _clients, _tools
from tracekit.recorder._calls import answering, begin_llm_call, tool_call
from tracekit.recorder._context import Context, OpenRun, Scope
from tracekit.recorder._gate import Gate
from tracekit.recorder._handles import LlmCall, Run, Span, Spend, ToolCall
from tracekit.recorder._payloads import encode_payload, given, tools_and_model
from tracekit.recorder._program import ProgramRun
from tracekit.recorder._trace import Trace
from tracekit.supervision import RoutingTable, Supervision
from tracekit.supervision._routing import check_invocation, delegation_tool_name, routing_payload

_P = ParamSpec("_P")
_T = TypeVar("_T")

# `tracekit replay` sets this, so that its trials never mix with the program's real runs.
REPLAY_FOLDER = "TRACEKIT_REPLAY_TRACES"


class Recorder:
    """Writes runs as JSON Lines: one file a run in the folder `path`, or all in one `.jsonl` file.

    One recorder serves any number of runs, threads and asyncio tasks. An event's parent is the
    innermost open block of the calling context. `clock` gives seconds since the epoch.
    """

    def __init__(
        self, path: str | os.PathLike[str] = "traces", *, clock: Callable[[], float] = time.time
    ) -> None:
        self._path = Path(os.environ.get(REPLAY_FOLDER) or path).expanduser().absolute()
        self._clock = clock
        self._context = Context()
        self._waiting: dict[str, LlmCall] = {}
        self._program = ProgramRun(self, self._context)

    def wrap(self, client: _T, *, provider: str | None = None) -> _T:
        """Record every model call of an `openai` or `anthropic` client, and return that client.

        `provider` says who serves the models, where the client's address does not.
        """
        _clients.wrap(client, self._begin_wrapped_call, provider, self._waiting)
        return client

    @overload
    def tool(
        self, function: Callable[_P, _T], /, *, name: str | None = None
    ) -> Callable[_P, _T]: ...
    @overload
    def tool(
        self, /, *, name: str | None = None
    ) -> Callable[[Callable[_P, _T]], Callable[_P, _T]]: ...
    def tool(self, function: Any = None, /, *, name: str | None = None) -> Any:
        """A decorator that records each call of a function, plain or async, as a tool call."""
        if function is None:
            return functools.partial(self.tool, name=name)
        return _tools.recorded(function, name, self._decorated_call)

    @contextmanager
    def run(
        self,
        architecture: str,
        task_prompt: object = None,
        *,
        task: str | None = None,
        trial: int | None = None,
        labels: Mapping[str, object] | None = None,
        run_id: str | None = None,
        supervision: Supervision | None = None,
        routing: RoutingTable | None = None,
    ) -> Iterator[Run]:
        """One attempt at a task. `supervision` and `routing` are enforced on all work inside."""
        run_id = str(run_id or uuid.uuid4())
        shared = self._path.suffix == ".jsonl"
        path = self._path if shared else self._path / f"{quote(run_id, safe='')}.jsonl"
        start = {"architecture": architecture, "task_prompt": task_prompt}
        start |= given(task=task, trial=trial, labels=labels)
        if supervision:
            limits = {"pool_tokens": supervision.pool_tokens, "max_depth": supervision.max_depth}
            start["limits"] = limits
        with closing(Trace(path, run_id, self._clock, shared)) as trace:
            root = trace.emit("run_start", None, start)
            if routing:
                trace.emit("routing_table", root, routing_payload(routing))
            gate = Gate(trace, root, supervision)
            run = Run(trace, gate, root)
            scope = Scope(OpenRun(trace, gate, root, routing), root, run)
            with self._open(scope, None), gate.kill_switch.on_trip(gate.on_kill):
                yield run
            trace.emit("run_finish", root, {"final_output": scope.output})

    @contextmanager
    def agent(
        self,
        name: str,
        prompt: object = None,
        *,
        tools: Iterable[object] | None = None,
        model: str | None = None,
        provider: str | None = None,
        supervisor: bool = False,
    ) -> Iterator[Span]:
        """An agent. Directly inside a `delegation` it is that worker, not one level deeper."""
        parent = self._context.parent()
        run, kind = parent.run, "supervisor" if supervisor else "agent"
        start = encode_payload(
            {"name": name, "prompt": prompt, **tools_and_model(tools, model, provider)}
        )
        depth = parent.depth if parent.is_worker else parent.depth + 1
        with run.gate.admission():
            run.gate.check_depth(parent.event, name, depth)
            event = run.trace.append(f"{kind}_start", parent.event, start)
        scope = Scope(run, event, Span(), parent.agent if parent.is_worker else name, depth)
        with self._open(scope, parent):
            yield scope.span
        run.trace.emit(f"{kind}_finish", event, {"final_output": scope.span.output})
        parent.inherit_output(scope)

    @contextmanager
    def delegation(
        self,
        worker: str,
        instruction: object = None,
        *,
        tools: Iterable[object] | None = None,
        model: str | None = None,
        provider: str | None = None,
        tool_name: str | None = None,
        tool_call_id: str | None = None,
        direct: bool = False,
    ) -> Iterator[Span]:
        """Work that the current agent gives to `worker`; `output` is what comes back.

        It is recorded as a call of the virtual tool `tool_name`, unless `direct` says that your
        own code chose the worker.
        """
        parent = self._context.parent()
        run, depth = parent.run, parent.depth + 1
        if run.routing:
            check_invocation(run.routing, worker, direct)
        tool = {
            "tool_name": tool_name or delegation_tool_name(worker),
            "tool_call_id": tool_call_id,
            "role": "supervisor_delegation",
        }
        arguments = {"instruction": instruction}
        request = encode_payload({**tool, "arguments": arguments})
        start = {"worker": worker, **arguments, "invoked": "direct" if direct else "routed"}
        encoded_start = encode_payload(start | tools_and_model(tools, model, provider))
        with run.gate.admission():
            run.gate.check_depth(parent.event, worker, depth)
            caller = (
                parent.event if direct else run.trace.append("tool_call", parent.event, request)
            )
            event = run.trace.append("worker_start", caller, encoded_start)
        scope = Scope(run, event, Span(), worker, depth, is_worker=True)
        with nullcontext(ToolCall()) if direct else answering(run.trace, caller, tool) as call:
            with self._open(scope, parent):
                yield scope.span
            call.output = scope.output
            run.trace.emit("worker_finish", event, {"worker": worker, "result": call.output})

    @contextmanager
    def llm_call(
        self,
        messages: object,
        *,
        model: str | None = None,
        provider: str | None = None,
        tools: object = None,
        max_tokens: int | None = None,
        reserve: int | None = None,
        messages_are: Literal["history", "new"] = "history",
    ) -> Iterator[LlmCall]:
        """One request to a model, made inside the block.

        `messages` is the whole prompt, unless `messages_are` says that it is only what is new.
        Under supervision it first reserves `reserve` tokens: by default an estimate of `messages`
        and the `tools` schemas, plus `max_tokens` (1,024 if not given).
        """
        call = begin_llm_call(
            self._context.parent(of_call=True),
            messages,
            messages_are=messages_are,
            model=model,
            provider=provider,
            tools=tools,
            max_tokens=max_tokens,
            reserve=reserve,
        )
        try:
            yield call
        except BaseException as error:
            call._close(error)
            raise
        call._close(None)

    @contextmanager
    def tool_call(
        self, name: str, arguments: object = None, *, tool_call_id: str | None = None
    ) -> Iterator[ToolCall]:
        """One call of a tool. An exception in the block becomes its failed result."""
        with tool_call(self._context.parent(of_call=True), name, arguments, tool_call_id) as call:
            yield call

    @contextmanager
    def spend(self, tokens: int) -> Iterator[Spend]:
        """Charge a supervised run for work other than a model call. Failed work costs 0."""
        parent = self._context.parent(of_call=True)
        gate = parent.run.gate
        with gate.admission():
            hold = gate.reserve(parent.event, parent.agent, tokens)
        spend = Spend(tokens)
        try:
            yield spend
        except BaseException:
            gate.settle(hold, 0)
            raise
        gate.settle(hold, spend.tokens)

    @contextmanager
    def handoff(self, from_agent: str, to_agent: str, message: object) -> Iterator[None]:
        """A message from one peer to another. Open the receiving agent inside the block."""
        payload = {"from_agent": from_agent, "to_agent": to_agent, "handoff_message": message}
        with self._stage("peer_handoff", payload):
            yield

    @contextmanager
    def revision(self, critique: object) -> Iterator[Span]:
        """The answer to a critique. Open the revising agent inside the block."""
        with self._stage("revision_start", {"critique": critique}) as scope:
            yield scope.span
        scope.run.trace.emit("revision_finish", scope.event, {"final_output": scope.output})

    def review(self, critique: object) -> None:
        """A critic's verdict on a draft."""
        run = self._context.parent().run
        run.trace.emit("critic_review", run.root, {"critique": critique})

    def event(self, event_type: str, /, **payload: object) -> None:
        """An event of a type of your own, under the current block."""
        parent = self._context.parent(of_call=True)
        parent.run.trace.append(event_type, parent.event, encode(payload))

    def bind(self, function: Callable[_P, _T]) -> Callable[_P, _T]:
        """`function`, set to record under the current block in whichever thread calls it."""
        context = contextvars.copy_context()

        @functools.wraps(function)
        def bound(*args: _P.args, **kwargs: _P.kwargs) -> _T:
            return context.copy().run(function, *args, **kwargs)

        return bound

    def _begin_wrapped_call(self, messages: object, keys: list[object], **request: Any) -> LlmCall:
        parent = self._program.caller()
        parent.run.trace.secrets.add(*keys)
        call = begin_llm_call(parent, messages, **request)
        call._waiting = self._waiting
        return call

    def _decorated_call(
        self, name: str, arguments: Mapping[str, object]
    ) -> AbstractContextManager[ToolCall]:
        parent = self._program.caller()
        return tool_call(parent, name, arguments, parent.requests.claim(name, arguments))

    @contextmanager
    def _stage(self, event_type: str, payload: Mapping[str, object]) -> Iterator[Scope]:
        parent = self._context.parent()
        run, start = parent.run, encode_payload(payload)
        with run.gate.admission():
            scope = Scope(run, run.trace.append(event_type, run.root, start), Span())
        with self._open(scope, parent):
            yield scope
        parent.inherit_output(scope)

    @contextmanager
    def _open(self, scope: Scope, parent: Scope | None) -> Iterator[None]:
        try:
            with self._context.inside(scope, parent):
                yield
        except BaseException as error:
            scope.run.trace.emit_error(scope.event, error)
            raise
