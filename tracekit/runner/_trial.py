"""What an architecture works with in one trial: the ReAct loop, delegation and tool calls."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from tracekit._events import as_text, encode
from tracekit._usage.rule import Usage
from tracekit.errors import TracekitError
from tracekit.recorder import Recorder, Run
from tracekit.recorder._answers import Answer
from tracekit.recorder._payloads import counts
from tracekit.runner._faults import Simulation
from tracekit.runner._models import Message, Model, ProviderError, Reply, ToolRequest
from tracekit.runner._parts import Agent, Task
from tracekit.supervision import RoutingTable, RunStopped


@dataclass(frozen=True)
class Architecture:
    """A way to arrange agents: `run(trial)` does the task and returns the final output."""

    name: str
    run: Callable[["Trial"], str]
    routing: RoutingTable | None = None


class Trial:
    """One attempt at `task` on a fresh `state`, recorded as `run`. The sweep makes these."""

    def __init__(
        self,
        task: Task,
        state: Any,
        recorder: Recorder,
        run: Run,
        *,
        model: Model,
        max_steps: int,
        routing: RoutingTable | None,
        simulation: Simulation | None,
    ) -> None:
        self.task = task
        self.state = state
        self.recorder = recorder
        self.run = run
        self.tool_log: list[str] = []
        """A line for each tool call so far, as a critic is shown them."""
        self._model = model
        self._max_steps = max_steps
        self._routing = routing
        self._simulation = simulation
        self._call_numbers = itertools.count(1)

    def run_agent(self, agent: Agent, prompt: str, *, supervisor: bool = False) -> str:
        """Run `agent` to its final answer. A supervisor also gets the delegation tools."""
        routing = self._routing if supervisor else None
        with self.recorder.agent(
            agent.name, prompt, supervisor=supervisor, **self._tools_and_model(agent, routing)
        ) as span:
            span.output = answer = self._react(agent, prompt, routing)
        return answer

    def delegate(
        self,
        worker: Agent,
        instruction: str,
        *,
        direct: bool = False,
        tool_call_id: str | None = None,
    ) -> str:
        """Run `worker` under the current agent. Its summary is all that comes back."""
        with self.recorder.delegation(
            worker.name,
            instruction,
            direct=direct,
            tool_call_id=tool_call_id,
            **self._tools_and_model(worker, None),
        ) as span:
            span.output = summary = self._react(worker, instruction, None)
        return summary

    def _tools_and_model(self, agent: Agent, routing: RoutingTable | None) -> dict[str, Any]:
        tools = _schemas(agent, routing)
        return {"tools": tools, "model": self._model.name, "provider": self._model.provider}

    def _react(self, agent: Agent, prompt: str, routing: RoutingTable | None) -> str:
        schemas = _schemas(agent, routing)
        messages: list[Message] = [{"role": "user", "content": prompt}]
        if agent.instructions:
            messages.insert(0, {"role": "system", "content": agent.instructions})
        for _ in range(self._max_steps):
            reply = self._ask(agent, messages, schemas)
            if not reply.tool_calls:
                return reply.text
            messages.append(_assistant_message(reply))
            for request in reply.tool_calls:
                result = self._answer(agent, request, routing)
                messages.append({"role": "tool", "tool_call_id": request.id, "content": result})
        return f"No answer: {agent.name} reached the step cap of {self._max_steps}."

    def _ask(self, agent: Agent, messages: list[Message], schemas: list[dict[str, Any]]) -> Reply:
        model = self._model
        if self._simulation:
            self._simulation.agent = agent.name
        with self.recorder.llm_call(
            messages,
            model=model.name,
            provider=model.provider,
            tools=schemas,
            max_tokens=model.max_tokens,
        ) as call:
            try:
                reply = model.complete(list(messages), schemas)
            except (ProviderError, TracekitError):
                raise
            except Exception as error:
                raise ProviderError(f"{type(error).__name__}: {error}") from error
            requests = [
                replace(request, id=request.id or f"call_{next(self._call_numbers)}")
                for request in reply.tool_calls
            ]
            usage = _usage(reply)
            call._answer(Answer(reply.text, requests, reply.stop_reason, usage, reply.reasoning))
        return replace(reply, tool_calls=requests)

    def _answer(self, agent: Agent, request: ToolRequest, routing: RoutingTable | None) -> str:
        """Intercepts a well-formed delegation; everything else is a tool call."""
        if routing and request.name in routing.tool_agents:
            worker = routing.agents[routing.tool_agents[request.name]]
            match request.arguments:
                case {"instruction": str(instruction)} if isinstance(worker, Agent):
                    return self.delegate(worker, instruction, tool_call_id=request.id)
            return self._call_tool(request, _refusal("`instruction` must be given, as text"))
        for tool in agent.tools:
            if tool.name == request.name:
                return self._call_tool(request, self._with_faults(agent, tool.name, tool.function))
        return self._call_tool(request, _refusal(f"{agent.name} has no tool {request.name!r}"))

    def _call_tool(self, request: ToolRequest, function: Callable[..., object]) -> str:
        name, arguments = request.name, request.arguments
        with self.recorder.tool_call(name, arguments, tool_call_id=request.id) as call:
            try:
                if not isinstance(arguments, dict):
                    raise ValueError("the arguments must be a JSON object")
                call.output = function(self.state, **arguments)
            except RunStopped:
                raise
            except Exception as error:
                call.output, call.failed = {"error": as_text(error) or type(error).__name__}, True
        result = _as_json(call.output)
        outcome = "failed" if call.failed else "succeeded"
        self.tool_log.append(f"- {name} {outcome}: {_as_json(arguments)} -> {result}")
        return result

    def _with_faults(
        self, agent: Agent, name: str, function: Callable[..., object]
    ) -> Callable[..., object]:
        if not (simulation := self._simulation):
            return function

        def unreliable(state: object, /, **arguments: object) -> object:
            simulation.agent = agent.name
            simulation.wait(0.08)
            if error := simulation.tool_error(name):
                raise RuntimeError(error)
            result = function(state, **arguments)
            simulation.succeeded(name)
            return result

        return unreliable


def _refusal(message: str) -> Callable[..., object]:
    def refuse(_state: object, /, **_arguments: object) -> object:
        raise ValueError(message)

    return refuse


def _schemas(agent: Agent, routing: RoutingTable | None) -> list[dict[str, Any]]:
    functions = [
        {"name": tool.name, "description": tool.description, "parameters": dict(tool.parameters)}
        for tool in agent.tools
    ]
    own = [{"type": "function", "function": function} for function in functions]
    return own + (routing.delegation_tools() if routing else [])


def _usage(reply: Reply) -> Usage:
    tokens = counts(
        input=reply.input_tokens,
        output=reply.output_tokens,
        cached_input=reply.cached_input_tokens,
        cache_write=reply.cache_write_tokens,
        reasoning=reply.reasoning_tokens,
    )
    return Usage(**tokens, cost_usd=reply.cost_usd, service_tier=reply.service_tier)


def _assistant_message(reply: Reply) -> Message:
    extras = itertools.chain(reply.extra_call_fields, itertools.repeat({}))
    calls = [
        {
            "id": request.id,
            "type": "function",
            "function": {
                "name": request.name,
                # Servers refuse a history that holds arguments which are not a JSON object.
                "arguments": _as_json(
                    request.arguments if isinstance(request.arguments, dict) else {}
                ),
            },
            **extra,
        }
        for request, extra in zip(reply.tool_calls, extras, strict=False)
    ]
    return {"role": "assistant", "content": reply.text, "tool_calls": calls, **reply.extra_fields}


def _as_json(value: object) -> str:
    return as_text(value) if isinstance(value, str) else encode(value).decode()
