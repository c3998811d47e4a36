"""One model span in each spelling. A case expects input, cached, output and reasoning tokens."""

import json

import pytest
from span_traces import Cases, of_case


def under(prefix, **values):
    return {prefix + key.replace("__", "."): value for key, value in values.items()}


def gen_ai(model="gpt-4o", **counts):
    marks = {"gen_ai.operation.name": "chat", "gen_ai.request.model": model}
    return marks | under("gen_ai.usage.", **counts)


def ai_sdk(provider, **counts):
    marks = {"ai.operationId": "ai.streamText.doStream", "ai.model.provider": provider}
    return marks | {"ai.model.id": "m"} | under("ai.usage.", **counts)


def langfuse(**counts):
    details = {"model.name": "gpt-4o", "usage_details": json.dumps(counts), "type": "generation"}
    return under("langfuse.observation.", **details)


OPENAI = {
    "prompt_tokens": 100,
    "completion_tokens": 50,
    "prompt_tokens_details": {"cached_tokens": 60},
    "completion_tokens_details": {"reasoning_tokens": 20},
}
WHOLE = (100, 60, 50, 20)
TOKENS = {
    "gen_ai": (
        gen_ai(
            input_tokens=100,
            output_tokens=50,
            cache_read__input_tokens=60,
            reasoning__output_tokens=20,
        ),
        WHOLE,
    ),
    "openlit": (
        gen_ai(
            input_tokens=100,
            output_tokens=50,
            prompt_tokens_details__cached_tokens=60,
            completion_tokens_details__reasoning_tokens=20,
        ),
        WHOLE,
    ),
    "pydantic_ai_details": (
        gen_ai(
            input_tokens=100,
            output_tokens=50,
            details__input_tokens=40,
            details__cache_read_input_tokens=60,
            details__thoughts_tokens=20,
        ),
        WHOLE,
    ),
    "langsmith": (
        gen_ai(
            input_tokens=100,
            output_tokens=50,
            input_token_details="{'audio': 0, 'cache_read': 60}",
            output_token_details="{'reasoning': 20}",
        ),
        WHOLE,
    ),
    "openinference": (
        {"openinference.span.kind": "LLM"}
        | under(
            "llm.token_count.",
            prompt="100",
            completion=50.0,
            prompt_details__cache_read=60,
            completion_details__reasoning=20,
        ),
        WHOLE,
    ),
    "ai_sdk_4": (
        ai_sdk("openai.chat", promptTokens=100, completionTokens=50)
        | {
            "ai.response.providerMetadata": json.dumps(
                {"openai": {"cachedPromptTokens": 60, "reasoningTokens": 20}}
            )
        },
        WHOLE,
    ),
    "ai_sdk_5_anthropic": (
        ai_sdk("anthropic.messages", inputTokens=90, outputTokens=5, totalTokens=95)
        | {"ai.usage.cachedInputTokens": 30}
        | {"ai.response.providerMetadata": '{"anthropic": {"cacheCreationInputTokens": 10}}'},
        (130, 30, 5, None),
    ),
    "ai_sdk_6_anthropic": (
        ai_sdk(
            "anthropic.messages",
            inputTokens=130,
            outputTokens=5,
            inputTokenDetails__noCacheTokens=90,
            inputTokenDetails__cacheReadTokens=30,
            inputTokenDetails__cacheWriteTokens=10,
        ),
        (130, 30, 5, None),
    ),
    "json_text": ({"model": "gpt-4o", "usage": json.dumps(OPENAI)}, WHOLE),
    "python_repr": (gen_ai() | {"llm.usage": repr(OPENAI)}, WHOLE),
    "map": (gen_ai() | {"gen_ai.usage": OPENAI}, WHOLE),
    "only_in_the_response": (
        {
            "mlflow.spanType": '"LLM"',
            "mlflow.spanOutputs": json.dumps({"choices": [{"message": {}}], "usage": OPENAI}),
        },
        WHOLE,
    ),
    "mlflow_anthropic": (
        {
            "mlflow.spanType": '"CHAT_MODEL"',
            "mlflow.chat.tokenUsage": '{"input_tokens": 100, "output_tokens": 5, '
            '"total_tokens": 105, "cache_read_input_tokens": 60}',
        },
        (100, 60, 5, None),
    ),
    "langfuse_buckets": (
        langfuse(input=40, input_cache_read=60, output=30, output_reasoning=20, total=150),
        WHOLE,
    ),
    "langfuse_buckets_with_no_total": (
        langfuse(input=80, cache_read_input_tokens=20, output=5),
        (100, 20, 5, None),
    ),
    "langfuse_openai": (langfuse(**OPENAI), WHOLE),
    "bare_anthropic": (
        {"model": "claude-haiku-4-5"}
        | under("", input_tokens=90, output_tokens=5, cache_read_input_tokens=30, max_tokens=999),
        (120, 30, 5, None),
    ),
    "bare_anthropic_beside_gen_ai": (
        gen_ai("claude-haiku-4-5", input_tokens=120, output_tokens=5)
        | under("", input_tokens=90, cache_read_tokens=30),
        (120, 30, 5, None),
    ),
    "bare_openai": (
        {"model": "gpt-4o"} | under("", promptTokens=90, completionTokens=5, cachedTokens=30),
        (90, 30, 5, None),
    ),
    "thinking_in_the_total": (
        gen_ai("gemini-2.5-pro", prompt_tokens=100, completion_tokens=30, total_tokens=150),
        (100, None, 50, 20),
    ),
    "thinking_beside_the_answer": (
        gen_ai(
            "grok-3-mini", input_tokens=100, output_tokens=30, reasoning_tokens=20, total_tokens=150
        ),
        (100, None, 50, 20),
    ),
    "tool_prompt_in_the_total": (
        gen_ai(
            "gemini-2.5-pro",
            input_tokens=100,
            output_tokens=30,
            tool_use_prompt_tokens=400,
            total_tokens=550,
        ),
        (500, None, 50, 20),
    ),
    "cache_in_the_total": (
        gen_ai("claude-haiku-4-5", input_tokens=10, output_tokens=5, total_tokens=915),
        (910, None, 5, None),
    ),
    "compaction": (
        gen_ai("claude-haiku-4-5", input_tokens=10, output_tokens=5)
        | under("anthropic.usage.compaction.", input_tokens=900, output_tokens=40),
        (910, None, 45, None),
    ),
    "impossible_counts": (
        gen_ai(input_tokens=10**15, cached_tokens=-1),
        (None, None, None, None),
    ),
}

MINI = gen_ai("gpt-5-mini", input_tokens=1000, output_tokens=100)
LISTED = (1000 * 0.25 + 100 * 2) / 1e6
COSTS = {
    "listed": (MINI, LISTED),
    "gen_ai_cost": (MINI | {"gen_ai.usage.cost": 0.5}, 0.5),
    "zero_for_no_price": (MINI | {"gen_ai.usage.cost": 0}, LISTED),
    "cost_in_parts": (MINI | under("gen_ai.usage.", input_cost=0.25, output_cost=0.5), 0.75),
    "openinference_cost": (MINI | under("llm.cost.", total=0.5, prompt=0.1), 0.5),
    "litellm_cost": (MINI | under("gen_ai.cost.", total_cost=0.5, original_cost=0.9), 0.5),
    "older_litellm_cost": (MINI | {"hidden_params": '{"response_cost": 0.5, "n": 7}'}, 0.5),
    "pydantic_ai_cost": (MINI | {"operation.cost": "0.5"}, 0.5),
    "langfuse_cost": (MINI | {"langfuse.observation.cost_details": '{"input": 1, "output": 2}'}, 3),
    "mlflow_cost": (MINI | {"mlflow.llm.cost": '{"input_cost": 0.1, "total_cost": 0.5}'}, 0.5),
    "cost_in_usage": (gen_ai() | {"usage": json.dumps(OPENAI | {"cost": 0.5})}, 0.5),
    "flex_served": (MINI | {"gen_ai.openai.response.service_tier": "flex"}, LISTED / 2),
    "flex_asked_for": (MINI | {"openai.request.service_tier": "flex"}, LISTED / 2),
    "flex_refused": (
        MINI | {"openai.request.service_tier": "flex", "openai.response.service_tier": "default"},
        LISTED,
    ),
    "flex_in_the_response": (
        MINI | {"output.value": '{"choices": [], "service_tier": "flex"}'},
        LISTED / 2,
    ),
    "cache_written_for_an_hour": (
        gen_ai(
            "claude-haiku-4-5", input_tokens=1000, output_tokens=0, cache_write__input_tokens=900
        )
        | {"anthropic.usage.cache_creation.ephemeral_1h_input_tokens": 900},
        (100 * 1 + 900 * 2) / 1e6,
    ),
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    cases = Cases(
        (name, (lambda t, attributes=attributes: t.add("call", attributes), None))
        for name, (attributes, _) in (TOKENS | COSTS).items()
    )
    with cases.store(tmp_path_factory.mktemp("usage")) as store:
        yield store


@pytest.mark.parametrize("name", TOKENS)
def test_tokens(store, name):
    columns = "input_tokens, cached_input_tokens, output_tokens, reasoning_tokens"
    assert of_case(store, name, columns, "llm_calls") == [TOKENS[name][1]]


@pytest.mark.parametrize("name", COSTS)
def test_cost(store, name):
    assert of_case(store, name, "cost_usd", "runs") == [(pytest.approx(COSTS[name][1]),)]


def test_every_key_was_read(store):
    assert store.sql("from warnings where kind <> 'unpriced_model'").rows() == []
