"""What the attributes of spans mean: one row for each convention.

A span is read against all rows at once, since instrumentations mix them. Where two rows give a
key for the same thing, the earlier row wins, and within a row the earlier key.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

# A `loop` calls a model until it is done: an agent, unless it is one step of another agent.
# A `tool_part` is a stage of the tool span above it. `other` is known to be none of these.
Kind = Literal[
    "llm", "embedding", "tool", "tool_part", "handoff", "agent", "loop", "judge", "other"
]
Keys = tuple[str, ...]


@dataclass(frozen=True)
class Convention:
    """In a key, `*` stands for a second part that varies."""

    name: str
    kinds: Mapping[str, Mapping[Kind, str]] = field(default_factory=dict)
    """For each key that states a span's kind, the values that mean each kind, in any case."""
    marks: Mapping[str, Kind] = field(default_factory=dict)
    """Keys whose presence tells the kind of a span that states none."""
    names: Mapping[str, Kind] = field(default_factory=dict)
    """Span names that do, as patterns. A group in one is the name of the tool or agent."""
    agent_name: Keys = ()
    tool_name: Keys = ()
    call_id: Keys = ()
    model: Keys = ()
    provider: Keys = ()
    response_id: Keys = ()
    stop_reason: Keys = ()
    service_tier: Keys = ()
    """The tier that served the request, which is the one billed."""
    asked_tier: Keys = ()
    inference_geo: Keys = ()
    usage_under: Keys = ()
    """Prefixes of keys that each hold one count or cost, in any spelling."""
    usage: Keys = ()
    """Keys that hold all counts as one object."""
    cost: Keys = ()
    not_usage: Keys = ()
    """Prefixes of keys that look like usage, and are not."""
    system: Keys = ()
    sent: Keys = ()
    """Keys of a model's request: JSON, or the prefix of numbered attributes."""
    replied: Keys = ()
    arguments: Keys = ()
    result: Keys = ()
    input: Keys = ()
    """Keys that hold what any kind of span was given."""
    output: Keys = ()
    failed: Mapping[str, str] = field(default_factory=dict)
    """Keys that report a failure outside the span's status, each with the value that does."""
    error: Keys = ()


CONVENTIONS = (
    # First, because LangSmith also gives retrievers and prompt templates a model's operation name.
    Convention(
        "LangSmith",
        kinds={
            "langsmith.span.kind": {
                "llm": "llm",
                "embedding": "embedding",
                "tool": "tool",
                "other": "chain retriever prompt parser",
            }
        },
        usage=("langsmith.usage_metadata",),
    ),
    Convention(
        "OpenTelemetry GenAI",
        kinds={
            "gen_ai.operation.name": {
                "llm": "chat generate_content text_completion",
                "embedding": "embeddings embedding embed",
                "tool": "execute_tool",
                "agent": "invoke_agent",
                "judge": "evaluate evaluation",
                "other": "create_agent invoke_workflow retrieval count_tokens",
            }
        },
        marks={"gen_ai.tool.name": "tool", "gen_ai.evaluation.name": "judge"},
        names={"execute_tool (.+)": "tool", "invoke_agent (.+)": "agent"},
        agent_name=("gen_ai.agent.name",),
        tool_name=("gen_ai.tool.name",),
        call_id=("gen_ai.tool.call.id",),
        model=("gen_ai.response.model",),
        provider=("gen_ai.provider.name",),
        response_id=("gen_ai.response.id",),
        stop_reason=("gen_ai.response.finish_reasons", "gen_ai.response.finish_reason"),
        service_tier=(
            "openai.response.service_tier",
            "gen_ai.openai.response.service_tier",
            "gen_ai.response.service_tier",
        ),
        asked_tier=("openai.request.service_tier", "gen_ai.openai.request.service_tier"),
        usage_under=("gen_ai.usage.",),
        usage=("gen_ai.usage",),
        system=("gen_ai.system_instructions",),
        sent=("gen_ai.input.messages",),
        replied=("gen_ai.output.messages",),
        arguments=("gen_ai.tool.call.arguments",),
        result=("gen_ai.tool.call.result",),
    ),
    Convention(
        "Pydantic AI",
        marks={"pydantic_ai.all_messages": "agent", "all_messages_events": "agent"},
        names={"running tool: (.+)": "tool", "(?:Calling )?evaluator: .+": "judge"},
        agent_name=("agent_name",),
        usage_under=("gen_ai.aggregated_usage.",),
        cost=("operation.cost",),
        not_usage=("pydantic_ai.cache.",),
        arguments=("tool_arguments",),
        result=("tool_response",),
        output=("final_result",),
    ),
    Convention(
        "OpenInference",
        kinds={
            "openinference.span.kind": {
                "llm": "llm",
                "embedding": "embedding",
                "tool": "tool",
                "agent": "agent",
                "judge": "evaluator",
                "other": "chain retriever reranker guardrail prompt",
            }
        },
        agent_name=("agent.name", "graph.node.id"),
        tool_name=("tool.name",),
        call_id=("tool.id", "tool_call.id"),
        model=("llm.response.model_name", "llm.model_name", "embedding.model_name"),
        provider=("llm.provider",),
        stop_reason=("llm.finish_reason",),
        usage_under=("llm.token_count.", "llm.cost."),
        sent=("llm.input_messages",),
        replied=("llm.output_messages",),
        input=("input.value",),
        output=("output.value",),
    ),
    Convention(
        "Traceloop",
        kinds={
            "traceloop.span.kind": {"agent": "agent", "tool": "tool", "other": "workflow task"},
            "llm.request.type": {
                "llm": "chat completion acompletion",
                "embedding": "embedding aembedding",
            },
            "gen_ai.operation.name": {"other": "execute_task"},
        },
        agent_name=("traceloop.entity.name",),
        tool_name=("traceloop.entity.name",),
        stop_reason=("llm.response.finish_reason", "llm.response.stop_reason"),
        usage_under=("llm.usage.",),
        input=("traceloop.entity.input",),
        output=("traceloop.entity.output",),
    ),
    Convention(
        "Vercel AI SDK",
        kinds={
            "ai.operationId": {
                "llm": "ai.generateText.doGenerate ai.streamText.doStream "
                "ai.generateObject.doGenerate ai.streamObject.doStream",
                "embedding": "ai.embed.doEmbed ai.embedMany.doEmbed",
                "tool": "ai.toolCall",
                "loop": "ai.generateText ai.streamText ai.generateObject ai.streamObject",
                "other": "ai.embed ai.embedMany",
            },
            "gen_ai.operation.name": {"other": "agent_step"},
        },
        marks={"ai.toolCall.name": "tool"},
        agent_name=("ai.telemetry.functionId",),
        tool_name=("ai.toolCall.name",),
        call_id=("ai.toolCall.id",),
        model=("ai.response.model", "ai.model.id"),
        provider=("ai.model.provider",),
        response_id=("ai.response.id",),
        stop_reason=("ai.response.finishReason",),
        usage_under=("ai.usage.",),
        sent=("ai.prompt.messages",),
        arguments=("ai.toolCall.args", "ai.toolCall.input"),
        result=("ai.toolCall.result", "ai.toolCall.output"),
        input=("ai.prompt",),
        output=("ai.response.text", "ai.response.object"),
    ),
    Convention(
        "Langfuse",
        kinds={
            "langfuse.observation.type": {
                "llm": "generation",
                "embedding": "embedding",
                "tool": "tool",
                "agent": "agent",
                "judge": "evaluator",
                "other": "chain retriever guardrail event",
            }
        },
        model=("langfuse.observation.model.name",),
        usage=("langfuse.observation.usage_details",),
        cost=("langfuse.observation.cost_details",),
        input=("langfuse.observation.input",),
        output=("langfuse.observation.output",),
        failed={"langfuse.observation.level": "error"},
        error=("langfuse.observation.status_message",),
    ),
    Convention(
        "MLflow",
        kinds={
            "mlflow.spanType": {
                "llm": "llm chat_model",
                "embedding": "embedding",
                "tool": "tool",
                "agent": "agent",
                "judge": "evaluator",
                "other": "chain retriever parser reranker memory workflow task guardrail",
            }
        },
        model=("mlflow.llm.model",),
        provider=("mlflow.llm.provider",),
        usage=("mlflow.chat.tokenUsage",),
        cost=("mlflow.llm.cost",),
        input=("mlflow.spanInputs",),
        output=("mlflow.spanOutputs",),
    ),
    Convention(
        "Google ADK",
        names={"call_llm": "llm", r"agent_run \[(.+)\]": "agent"},
        sent=("gcp.vertex.agent.llm_request",),
        replied=("gcp.vertex.agent.llm_response",),
        arguments=("gcp.vertex.agent.tool_call_args",),
        result=("gcp.vertex.agent.tool_response",),
    ),
    Convention(
        "Strands",
        kinds={"gen_ai.operation.name": {"other": "execute_event_loop_cycle"}},
        failed={"gen_ai.tool.status": "error"},
    ),
    Convention(
        "Claude Code",
        names={
            r"claude_code\.llm_request": "llm",
            r"claude_code\.tool": "tool",
            r"claude_code\.tool\.\w+": "tool_part",
            r"claude_code\.interaction": "loop",
        },
        tool_name=("tool_name",),
        call_id=("tool_use_id",),
        arguments=("tool_input",),
        input=("user_prompt",),
        failed={"success": "false"},
        error=("error",),
    ),
    Convention(
        "Anthropic SDK",
        stop_reason=("anthropic.message.stop_reason",),
        service_tier=("anthropic.response.service_tier",),
        inference_geo=("anthropic.response.inference_geo", "anthropic.usage.inference_geo"),
        usage_under=("anthropic.usage.",),
        not_usage=("anthropic.message.count_tokens.",),
        result=("anthropic.tool_result.content",),
    ),
    Convention(
        "OpenLIT",
        usage_under=("gen_ai.token.usage.", "gen_ai.client.token."),
        cost=("gen_ai.token.cost.total",),
    ),
    Convention(
        "any-agent",
        kinds={"gen_ai.operation.name": {"llm": "call_llm"}},
        arguments=("gen_ai.tool.args",),
        output=("gen_ai.output",),
    ),
    Convention(
        "LiveKit Agents",
        names={"judge_evaluation": "judge", "function_tool": "tool"},
        tool_name=("lk.function_tool.name",),
        call_id=("lk.function_tool.id",),
        arguments=("lk.pii.function_tool.arguments",),
        result=("lk.pii.function_tool.output",),
        failed={"lk.function_tool.is_error": "true"},
    ),
    Convention(
        "Laminar",
        kinds={"lmnr.span.type": {"llm": "llm", "tool": "tool", "judge": "evaluator"}},
        input=("lmnr.span.input",),
        output=("lmnr.span.output",),
    ),
    Convention(
        "AgentOps",
        kinds={
            "agentops.span.kind": {
                "llm": "llm",
                "tool": "tool",
                "agent": "agent",
                "other": "workflow session task operation chain guardrail",
            }
        },
        agent_name=("agentops.entity.name",),
        tool_name=("agentops.entity.name",),
        result=("tool.result",),
        input=("agentops.entity.input", "agentops.tool.input", "agentops.agent.input"),
        output=("agentops.entity.output", "agentops.tool.output", "agentops.agent.output"),
    ),
    Convention(
        "OpenTelemetry GenAI, older keys",
        model=("gen_ai.request.model", "llm.request.model_name", "llm.request.model"),
        provider=("gen_ai.system", "llm.system"),
        sent=("gen_ai.prompt",),
        replied=("gen_ai.completion",),
        # LangSmith puts the inputs and outputs of any run here.
        input=("gen_ai.prompt",),
        output=("gen_ai.completion",),
    ),
    Convention(
        "Logfire",
        names={
            "Function: (.+)": "tool",
            "Agent run: (.+)": "agent",
            "Handoff: .* → (.+)": "handoff",
        },
        sent=("request_data",),
        replied=("response_data",),
    ),
    # Its raw spans hold the provider's own request and response, a field an attribute.
    Convention(
        "LiteLLM",
        names={"raw_gen_ai_request": "llm", "litellm_request": "llm"},
        model=("llm.*.model", "llm.*.modelVersion"),
        response_id=("llm.*.id", "llm.*.responseId"),
        stop_reason=("llm.*.stop_reason",),
        service_tier=("llm.*.service_tier",),
        usage_under=("gen_ai.cost.", "llm.token.counts."),
        usage=("llm.*.usage", "llm.*.usageMetadata", "metadata.usage_object"),
        cost=("litellm.cost.total", "llm.response.cost", "hidden_params"),
        not_usage=("litellm.cost.", "litellm.guardrail."),
        system=("llm.*.system", "llm.*.instructions"),
        sent=("llm.*.messages", "llm.*.contents", "llm.*.input"),
        replied=("llm.*.choices", "llm.*.candidates", "llm.*.content", "llm.*.output"),
    ),
    # A provider's own field names, as Claude Code, MLflow and hand-written spans use them.
    Convention(
        "Bare keys",
        model=("model", "llm.model", "model_name"),
        provider=("provider",),
        stop_reason=("stop_reason", "finish_reason"),
        usage_under=(
            *("", "usage.", "token_usage.", "tokens.", "usage_metadata.", "response.usage."),
            *("llm.tokens.", "llm.token_usage.", "llm.response.usage.", "gen_ai.response.usage."),
        ),
        usage=("usage", "token_usage", "usage_metadata", "llm.usage", "llm.token_usage"),
        cost=("cost_usd", "total_cost_usd", "total_cost", "cost", "llm.cost", "gen_ai.cost"),
        input=("input",),
        output=("output",),
    ),
)
