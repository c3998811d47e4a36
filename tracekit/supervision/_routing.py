"""Which agents a supervisor may route to."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from types import MappingProxyType
from typing import Any, Literal, get_args

from tracekit._events import as_text
from tracekit.errors import TracekitError

Scope = Literal["supervisor", "integration", "research"]


class RoutingError(TracekitError):
    """A declaration is contradictory, or an agent was invoked outside its scope."""


@dataclass(frozen=True)
class _Scoped:
    name: str
    _: KW_ONLY
    scope: Scope = "supervisor"
    exclude_from_supervisor: bool = False
    credentials: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.scope not in get_args(Scope):
            raise RoutingError(
                f"{self.name} has the scope {self.scope!r}. Use {', '.join(get_args(Scope))}."
            )
        object.__setattr__(self, "credentials", _frozen(self.credentials))
        if self.scope == "integration" and not self.credentials:
            raise RoutingError(
                f"{self.name} has the integration scope but names no credentials. "
                "List the environment variables that it needs: credentials=['API_TOKEN']."
            )


@dataclass(frozen=True)
class Intent(_Scoped):
    """One kind of request that an agent handles, with a narrower scope than the agent's."""


@dataclass(frozen=True, kw_only=True)
class AgentSpec(_Scoped):
    """An agent as routing sees it. With no `intents`, its name is its only intent.

    `credentials` are the names of environment variables, never their values.
    """

    description: str = ""
    intents: Sequence[str | Intent] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "intents", _frozen(self.intents))


@dataclass(frozen=True, init=False, eq=False)
class RoutingTable:
    """The routes open to a supervisor. It is built once and cannot change."""

    agents: Mapping[str, AgentSpec]
    """Every registered agent by name, routable or not."""
    routes: Mapping[str, str]
    """The agent's name for each routable intent."""
    tool_agents: Mapping[str, str]
    """The agent's name for each delegation tool."""

    def __init__(self, agents: Iterable[AgentSpec]) -> None:
        registered: dict[str, AgentSpec] = {}
        routes: dict[str, str] = {}
        tool_agents: dict[str, str] = {}
        for agent in agents:
            if agent.name in registered:
                raise RoutingError(f"Two agents are named {agent.name}. Rename one.")
            registered[agent.name] = agent
            for intent in _routable_intents(agent):
                _claim(routes, "intent", intent, agent.name)
                _claim(tool_agents, "tool name", delegation_tool_name(agent.name), agent.name)
        object.__setattr__(self, "agents", MappingProxyType(registered))
        object.__setattr__(self, "routes", MappingProxyType(routes))
        object.__setattr__(self, "tool_agents", MappingProxyType(tool_agents))

    def route(self, intent: str) -> AgentSpec:
        """The agent that the supervisor sends `intent` to."""
        if intent not in self.routes:
            raise RoutingError(
                f"The supervisor has no route for {intent!r}. "
                f"Its intents are: {', '.join(self.routes) or 'none'}."
            )
        return self.agents[self.routes[intent]]

    def direct(self, name: str, intent: str | None = None) -> AgentSpec:
        """The agent to invoke without the supervisor, once its credentials are seen to be set."""
        if name not in self.agents:
            raise RoutingError(f"No agent is named {name!r}. Registered: {', '.join(self.agents)}.")
        agent = self.agents[name]
        needed = list(agent.credentials)
        if intent is not None:
            declared = {each.name: each for each in _intents(agent)}
            if intent not in declared:
                raise RoutingError(f"{name} handles {', '.join(declared)}, not {intent!r}.")
            needed += declared[intent].credentials
        if missing := [variable for variable in needed if not os.environ.get(variable)]:
            raise RoutingError(
                f"{name} needs credentials that are missing. "
                f"Set {', '.join(missing)} in the environment."
            )
        return agent

    def delegation_tools(self) -> list[dict[str, Any]]:
        """A tool for each routable agent, in the format of OpenAI's chat completions."""
        return [
            {
                "type": "function",
                "function": {
                    "name": tool,
                    "description": _describe(self.agents[name]),
                    "parameters": {
                        "type": "object",
                        "properties": {"instruction": {"type": "string"}},
                        "required": ["instruction"],
                    },
                },
            }
            for tool, name in self.tool_agents.items()
        ]


def delegation_tool_name(worker: str) -> str:
    """Providers allow only ASCII letters, digits, `_` and `-` in a tool's name, 64 at most."""
    words = re.findall(r"[^\W_]+", as_text(worker).lower())
    spelled = (word.encode("punycode").decode().rstrip("-") for word in words)
    return f"delegate_to_{'_'.join(spelled)}"[:64]


def check_invocation(table: RoutingTable, worker: str, direct: bool) -> None:
    if direct:
        table.direct(worker)
    elif table.tool_agents.get(delegation_tool_name(worker)) != worker:
        raise RoutingError(
            f"{worker} is not in the supervisor's routing table. "
            "Register it with the supervisor scope, or invoke it with direct=True."
        )


def routing_payload(table: RoutingTable) -> dict[str, object]:
    agents = [
        {
            "name": agent.name,
            "scope": _effective_scope(agent),
            "intents": [
                {"name": intent.name, "scope": _effective_scope(agent, intent)}
                for intent in _intents(agent)
            ],
        }
        for agent in table.agents.values()
    ]
    return {"agents": agents, "routes": dict(table.routes)}


def _frozen(items: Iterable[object]) -> tuple[object, ...]:
    return (items,) if isinstance(items, str) else tuple(items)


def _intents(agent: AgentSpec) -> list[Intent]:
    declared = agent.intents or [agent.name]
    return [Intent(each) if isinstance(each, str) else each for each in declared]


def _effective_scope(*outer_to_inner: _Scoped) -> str:
    """The first restriction wins, so an intent can never widen its agent's scope."""
    for declared in outer_to_inner:
        if declared.scope != "supervisor":
            return declared.scope
        if declared.exclude_from_supervisor:
            return "excluded"
    return "supervisor"


def _routable_intents(agent: AgentSpec) -> list[str]:
    return [each.name for each in _intents(agent) if _effective_scope(agent, each) == "supervisor"]


def _claim(owners: dict[str, str], what: str, key: str, agent: str) -> None:
    if owners.setdefault(key, agent) != agent:
        raise RoutingError(
            f"{owners[key]} and {agent} both claim the {what} {key!r}. "
            "Rename one, or take it out of the supervisor's scope."
        )


def _describe(agent: AgentSpec) -> str:
    return f"{agent.description} Handles: {', '.join(_routable_intents(agent))}.".strip()
