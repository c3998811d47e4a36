"""The things that a sweep is made of: tools, agents and tasks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from tracekit.supervision import AgentSpec


@dataclass(frozen=True)
class Tool:
    """A function that a model may call, as `function(state, **arguments)`.

    `state` is what the task's `setup` made for this trial, and `parameters` is the JSON Schema
    of the arguments. An exception goes back to the model as the tool's error.
    """

    name: str
    description: str
    function: Callable[..., object]
    parameters: Mapping[str, Any] = field(
        default_factory=lambda: {"type": "object", "properties": {}}
    )


@dataclass(frozen=True, kw_only=True)
class Agent(AgentSpec):
    """A ReAct agent: a system prompt and the only tools that it may call."""

    instructions: str = ""
    tools: Sequence[Tool] = ()


@dataclass(frozen=True)
class Grade:
    """A grader's verdict on one trial."""

    passed: bool
    reason: str | None = None


@dataclass(frozen=True)
class Task:
    """A prompt, and a `grader(state, final_output)` that judges what the agents did.

    `setup` makes a fresh state for each trial; a state with a `close` method is closed after
    grading. `facts` names the tool-result fields that the outcome turns on, which tells the
    simulation's omissions that matter from those that don't.
    """

    name: str
    prompt: str
    grader: Callable[[Any, str], Grade | bool]
    _: KW_ONLY
    setup: Callable[[], object] = dict
    facts: Sequence[str] = ()
