"""What calls cost: by the list, by the user's prices and as stated."""

import random
from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price
from genai_prices.data import providers
from new_stores import empty_store
from traces import Trace, rows, write_jsonl

from tracekit.errors import TracekitError

NOVEMBER = datetime(2026, 11, 3, 12, tzinfo=UTC)
THEIR_NAMES = {
    "input": "input_tokens",
    "output": "output_tokens",
    "cached_input": "cache_read_tokens",
    "cache_write": "cache_write_tokens",
    "cache_write_1h": "cache_write_1h_tokens",
    "audio_input": "input_audio_tokens",
    "cached_audio": "cache_audio_read_tokens",
    "audio_output": "output_audio_tokens",
    "reasoning": "output_reasoning_tokens",
    "web_searches": "web_searches",
}
PLAIN = {"input": 1000, "output": 100}


def run(run_id, *calls, when=NOVEMBER, totals=None, **agent):
    """Each call is its model, its provider and its reply."""
    trace = Trace(run_id)
    caller = trace.agent("a", **agent)
    for model, provider, reply in calls:
        trace.add(
            "llm_response", trace.add("llm_call", caller, model=model, provider=provider), **reply
        )
    if totals:
        trace.add("totals", trace.root, **totals)
    for seq, event in enumerate(trace):
        event["timestamp"], event["metadata"]["seq"] = when.isoformat(), seq
    return trace


def list_price(usage, model, provider, when=NOVEMBER, context=None):
    counts = Usage(**{THEIR_NAMES[name]: count for name, count in usage.items()})
    price = calc_price(
        counts, model, provider_id=provider, genai_request_timestamp=when, price_context=context
    )
    return float(price.total_price)


def random_usage(rng):
    def some(most):
        return rng.choice([0, rng.randrange(most), rng.randrange(most)])

    most = rng.choice([100, 20_000, 150_000])
    text, read, written, hour, audio, audio_read = (some(most) for _ in range(6))
    said, thought, spoken = (some(5000) for _ in range(3))
    return {
        "input": text + read + written + hour + audio + audio_read,
        "cached_input": read + audio_read,
        "cache_write": written + hour,
        "cache_write_1h": hour,
        "audio_input": audio + audio_read,
        "cached_audio": audio_read,
        "output": said + thought + spoken,
        "reasoning": thought,
        "audio_output": spoken,
        "web_searches": some(4),
    }


@pytest.mark.slow
def test_costs_agree_with_the_price_library(load):
    rng, events, expected = random.Random(11), [], {}
    listed = [(provider, model) for provider in providers for model in provider.models]
    with_tiers = [(provider, model) for provider, model in listed if model.price_variants]
    while len(expected) < 1200:
        provider, model = rng.choice(rng.choice([listed, with_tiers]))
        when = datetime.fromtimestamp(rng.randrange(1_730_000_000, 1_810_000_000), UTC)
        if provider.find_model(model.id) is not model or not model.get_prices(when).output_mtok:
            continue
        contexts = [
            variant.when
            for variant in model.price_variants or ()
            if variant.when.keys() <= {"service_tier", "processing", "speed"}
            and (variant.constraint is None or variant.constraint.active(when))
        ]
        context = rng.choice([{}, *contexts])
        usage, run_id = random_usage(rng), f"{provider.id} {model.id} {len(expected)}"
        reply = {"usage": usage, "service_tier": next(iter(context.values()), None)}
        events += run(run_id, (model.id, provider.id, reply), when=when)
        expected[run_id] = list_price(usage, model.id, provider.id, when, context)
    assert dict(rows(load(events), "select run_id, cost_usd from runs")) == pytest.approx(expected)


SONNET = "us.anthropic.claude-sonnet-4-20250514-v1:0"
# A model and a provider as a trace names them, and as the list does.
NAMES = {
    ("openai/gpt-4o", None): ("gpt-4o", "openai"),
    ("openai:gpt-4o", None): ("gpt-4o", "openai"),
    ("GPT-4o", "langchain"): ("gpt-4o", "openai"),
    ("deepseek-chat", "openai"): ("deepseek-chat", "deepseek"),
    ("models/gemini-2.5-flash", "gcp.gemini"): ("gemini-2.5-flash", "google"),
    ("vertex_ai/claude-sonnet-4@20250514", "litellm"): ("claude-sonnet-4@20250514", "google"),
    (SONNET, None): (SONNET, "aws"),
    (f"bedrock/converse/{SONNET}", None): (SONNET, "aws"),
    (f"arn:aws:bedrock:us-east-1:1:inference-profile/{SONNET}", None): (SONNET, "aws"),
    ("openrouter/qwen/qwen3-32b", None): ("qwen/qwen3-32b", "openrouter"),
    ("qwen/qwen3-32b", "openrouter"): ("qwen/qwen3-32b", "openrouter"),
    ("llama-3.3-70b-versatile", "groq.chat"): ("llama-3.3-70b-versatile", "groq"),
    ("grok-4", "x_ai"): ("grok-4", "x-ai"),
    ("ollama_chat/deepseek-r1", None): None,
    ("gpt-oss-120b", "vllm"): None,
    ("claude-haiku-4-5", "groq"): None,
}
USED = {"usage": PLAIN}
MINI, HOUSE = ("gpt-4o-mini", None), ("house-7b", None)
# gpt-4o-mini costs $0.15 and $0.60 a million.
RUNS = {
    "stated": ([(*MINI, USED | {"cost_usd": 0.5}), (*HOUSE, {"cost_usd": 0.25})], {}, 0.75),
    "stated as free": ([(*MINI, USED | {"cost_usd": 0}), (*MINI, USED | {"cost_usd": 2})], {}, 2),
    "named by its agent": ([(None, None, USED)], {"model": "gpt-4o-mini"}, 0.00021),
    "embedding": ([("text-embedding-3-small", None, {"usage": {"input": 10**6}})], {}, 0.02),
    "output unknown": ([(*MINI, {"usage": {"input": 1000}})], {}, None),
    "default tier": ([(*MINI, USED | {"service_tier": "default"})], {}, 0.00021),
    "tier not listed": ([(*MINI, USED | {"service_tier": "flex"})], {}, None),
    "unpriced": ([(*MINI, USED), (*HOUSE, USED)], {}, None),
    "simulated": ([("gpt-4o-mini", "simulated", USED)], {}, None),
    "cost of the run": ([(*HOUSE, USED)], {"totals": {"cost_usd": 2}}, 2),
    "calls outrank the run": ([(*MINI, {"cost_usd": 1})], {"totals": {"cost_usd": 2}}, 1),
    "tokens of the run": (
        [(*MINI, {}), (*MINI, {"usage": {"input": 1}})],
        {"totals": USED},
        0.00021,
    ),
    "tokens of two models": ([(*MINI, {}), ("gpt-4o", None, {})], {"totals": USED}, None),
    "tokens that may have been one long call": (
        [("gemini-2.5-pro", None, {})] * 2,
        {"totals": {"usage": {"input": 300_000, "output": 10}}},
        None,
    ),
    "a total of other calls": (
        [(*MINI, USED)],
        {"totals": {"cost_usd": 2, "partial": True}},
        0.00021,
    ),
    "searches not listed": (
        [("deepseek-chat", None, {"usage": {"input": 0, "output": 0, "web_searches": 1}})],
        {},
        0,
    ),
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    traces = [run(repr(name), (*name, USED)) for name in NAMES]
    traces += [run(name, *calls, **options) for name, (calls, options, _) in RUNS.items()]
    path = tmp_path_factory.mktemp("prices") / "runs.jsonl"
    with empty_store() as store:
        store.ingest(write_jsonl(path, [event for trace in traces for event in trace]))
        yield store


def cost_of(store, run_id):
    return dict(rows(store, "select run_id, cost_usd from runs"))[run_id]


@pytest.mark.parametrize("name", NAMES, ids=str)
def test_a_model_is_found_under_the_name_that_a_gateway_gives_it(store, name):
    expected = NAMES[name] and pytest.approx(list_price(PLAIN, *NAMES[name]))
    assert cost_of(store, repr(name)) == expected


@pytest.mark.parametrize("name", RUNS)
def test_what_is_stated_wins_and_what_is_unknown_is_null(store, name):
    assert cost_of(store, name) == pytest.approx(RUNS[name][2])


def test_a_run_s_total_stands_in_for_usage_that_its_calls_lack(store):
    query = (
        "select input_tokens, output_tokens, tokens from runs where run_id = 'tokens of the run'"
    )
    assert rows(store, query) == [(1000, 100, 1100)]


def test_an_unpriced_model_is_named_with_the_way_to_price_it(store):
    query = """select run_id, kind, subject, detail from warnings
        where kind like 'unpriced%' and run_id not like '(%' order by run_id"""
    searches, tier, unpriced = rows(store, query)
    assert searches[:3] == ("searches not listed", "unpriced_usage", "deepseek-chat")
    assert tier[:3] == ("tier not listed", "unpriced_model", "gpt-4o-mini")
    assert '[model."gpt-4o-mini".flex]' in tier[3]
    assert unpriced[:3] == ("unpriced", "unpriced_model", "house-7b")
    assert '[model."house-7b"]' in unpriced[3]
    assert "--prices" in unpriced[3]


OWN_PRICES = """
[model.house-7b]
input = 1
output = 2
cached_input = 3
cache_write = 4
cache_write_1h = 5
audio_input = 6
cached_audio = 7
audio_output = 8
reasoning = 9
web_searches = 10
requests = 11

[model.gpt-4o-mini.flex]
input = 0.05
output = 0.5
"""


@pytest.mark.slow
def test_own_prices_cover_every_rate_and_tier(load, tmp_path):
    usage = {"input": 21_000, "cached_input": 8000, "cache_write": 7000, "cache_write_1h": 4000}
    usage |= {"audio_input": 11_000, "cached_audio": 6000, "web_searches": 2}
    usage |= {"output": 600, "audio_output": 200, "reasoning": 300}
    store = load(
        run("house", (*HOUSE, {"usage": usage}))
        + run("flex", (*MINI, USED | {"service_tier": "flex"}))
        + run("standard", (*MINI, USED))
    )
    prices = tmp_path / "prices.toml"
    prices.write_text(OWN_PRICES)
    store.ingest(prices=prices)
    sent = 1000 * 1 + 2000 * 3 + 3000 * 4 + 4000 * 5 + 5000 * 6 + 6000 * 7
    made = 100 * 2 + 200 * 8 + 300 * 9
    assert dict(rows(store, "select run_id, cost_usd from runs")) == pytest.approx(
        {"house": (sent + made) / 1e6 + (2 * 10 + 11) / 1e3, "flex": 0.0001, "standard": 0.00021}
    )
    assert rows(store, "from warnings") == []

    prices.write_text("[model.house-7b.batch]\ninput = 1\n")
    with pytest.raises(TracekitError, match=r'"house-7b".batch\] needs `output`'):
        store.ingest(prices=prices)
