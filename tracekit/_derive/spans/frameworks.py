"""Rules about single frameworks that a row of the table cannot state."""

import re
from functools import lru_cache
from typing import NamedTuple

from tracekit._derive.spans.conventions import Kind
from tracekit._derive.spans.values import Record, parsed, record, word
from tracekit._usage.names import words

# Exceptions with which frameworks wait for a person, and those with which they only steer.
_PAUSES = (
    *("GraphInterrupt", "NodeInterrupt", "GraphBubbleUp", "NodeInterruptedError", "Interrupt"),
    *("ApprovalRequired", "CallDeferred", "InterruptException", "WaitingForEvent"),
    *("UserInputRequiredException", "WorkflowInterrupted", "HumanFeedbackPending"),
)
_JUMPS = ("ParentCommand", "StopResponse")
_SIGNAL = re.compile(rf"(?:[\w<>]+\.)*({'|'.join(_PAUSES + _JUMPS)})(?:$|[:(])")
# Methods of a model's class that only build a request or take a response apart.
_HELPER = re.compile(r"(?:^|\.)_?(?:prepare|build|format|validate|parse|convert|count)_\w+$")
_MERGED_TOOLS = re.compile(r"\(merged( tools)?\)")
_LANGCHAIN_STEP = re.compile(r"Runnable[A-Z]\w*(<.*)?|\w*OutputParser|\w*PromptTemplate")
_EXPERIMENT_KEYS = {
    "architecture": "langfuse.experiment.name",
    "task": "langfuse.experiment.item.id",
}
_PLUMBING_KEYS = ("db.system", "db.system.name", "messaging.system")
_LANGCHAIN_KEYS = [
    (f"{prefix}lc_agent_name", f"{prefix}langgraph_node")
    for prefix in (
        "",
        "langsmith.metadata.",
        "langfuse.observation.metadata.",
        "traceloop.association.properties.",
    )
]
_ANY_LANGCHAIN_KEY = frozenset({"metadata"}.union(*_LANGCHAIN_KEYS))

# Words of an instrumentation scope's name, and the framework that they tell. The first found in
# a trace names the run's, so agent frameworks come before the libraries that trace any code.
_FRAMEWORKS = {
    "pydantic_ai": "pydantic-ai",
    "openai_agents": "openai-agents",
    "smolagents": "smolagents",
    "strands": "strands-agents",
    "gcp_vertex_agent": "google-adk",
    "google_adk": "google-adk",
    "crewai": "crewai",
    "autogen": "autogen",
    "agent_framework": "agent-framework",
    "semantic_kernel": "semantic-kernel",
    "claude_code": "claude-code",
    "claude_agent_sdk": "claude-agent-sdk",
    "llama_index": "llamaindex",
    "llamaindex": "llamaindex",
    "haystack": "haystack",
    "dspy": "dspy",
    "agno": "agno",
    "mastra": "mastra",
    "livekit": "livekit-agents",
    "any_agent": "any-agent",
    "langgraph": "langgraph",
    "langchain": "langchain",
    "vercel_ai": "vercel-ai",
    "litellm": "litellm",
    "langsmith": "langsmith",
    "langfuse": "langfuse",
    "mlflow": "mlflow",
    "traceloop": "traceloop",
    "openlit": "openlit",
    "logfire": "logfire",
    "lmnr": "laminar",
    "agentops": "agentops",
}
_RANKS = {name: rank for rank, name in enumerate(_FRAMEWORKS.values())}


def signal(*texts: str | None) -> str | None:
    """Whether an exception's type or message is a "pause" or a "jump", and so no failure."""
    for text in texts:
        if text and (found := _SIGNAL.match(text)):
            return "jump" if found[1] in _JUMPS else "pause"
    return None


def is_plumbing(span_name: str, raw: Record) -> bool:
    """Whether a span is about something other than a request, whichever model it names."""
    return _HELPER.search(span_name) is not None or is_storage(raw)


def is_storage(raw: Record) -> bool:
    return not raw.keys().isdisjoint(_PLUMBING_KEYS)


class LangChainPlace(NamedTuple):
    agent: str | None = None
    node: str | None = None


_NOWHERE = LangChainPlace()


def langchain_metadata(raw: Record) -> LangChainPlace:
    """LangChain has no agent spans: each span's metadata names the agent that it runs in."""
    if _ANY_LANGCHAIN_KEY.isdisjoint(raw):
        return _NOWHERE
    if "metadata" in raw:
        raw = record(parsed(raw["metadata"]))
    for agent, node in _LANGCHAIN_KEYS:
        if agent in raw or node in raw:
            return LangChainPlace(word(raw.get(agent)), word(raw.get(node)))
    return _NOWHERE


def is_langchain_step(span_name: str, place: LangChainPlace) -> bool:
    """Tracers of LangChain give the kind of an agent to any step with "agent" in its name."""
    return place.node == "agent" or _LANGCHAIN_STEP.fullmatch(span_name) is not None


def experiment(raw: Record) -> Record:
    """In a Langfuse experiment, the item is the task and the experiment is the architecture."""
    return {column: raw[key] for column, key in _EXPERIMENT_KEYS.items() if key in raw}


def corrected_tool(span_name: str, name: str | None, scope: str) -> tuple[Kind, str | None]:
    """What a tool span really is, and the name of its tool or of the agent that it hands to."""
    # The OpenAI Agents SDK records a hand-off as a tool span that names no tool.
    if name is None and span_name.startswith("handoff to "):
        return "handoff", span_name.removeprefix("handoff to ")
    # Google ADK adds a span for joining the results of parallel tools.
    if name and (_MERGED_TOOLS.fullmatch(name) or is_answer(name, scope)):
        return "other", None
    return "tool", name


def is_answer(tool_name: str | None, scope: str) -> bool:
    """Some frameworks have the model give its answer by calling a tool that only returns it."""
    if tool_name == "final_answer":
        return "smolagents" in scope
    return (tool_name or "").startswith("final_result") and "pydantic" in scope


def agent_name_in(span_name: str) -> str | None:
    """smolagents names an agent only in the name of its span."""
    return span_name.removesuffix(".run") if span_name.endswith(".run") else None


def framework(
    scope: str, provider: str | None, raw: Record, place: LangChainPlace
) -> tuple[int, str] | None:
    """The framework that wrote a span, after its rank."""
    # Several frameworks give their own name as the provider.
    name = _framework_of(scope) or _framework_of(provider or "")
    if place.node and name in (None, "langchain", "langsmith"):
        name = "langgraph"
    elif "ai.operationId" in raw:
        name = "vercel-ai"
    elif "langsmith.span.kind" in raw:
        name = name or "langsmith"
    return (_RANKS[name], name) if name else None


@lru_cache(maxsize=256)
def _framework_of(scope: str) -> str | None:
    spelled = f"_{words(scope).replace(' ', '_')}_"
    return next((name for key, name in _FRAMEWORKS.items() if f"_{key}_" in spelled), None)
