"""A span's tokens and cost, with the cache inside the input and reasoning inside the output."""

import re
from dataclasses import dataclass, field
from typing import Any

from tracekit._derive.spans.attributes import Attributes
from tracekit._derive.spans.usage_keys import usage_part
from tracekit._derive.spans.values import Record, number, parsed, record
from tracekit.formats import Usage, read_usage

# The bound keeps sums inside a bigint.
_MOST_TOKENS = 10**12
PARTS = (
    *("input", "output", "cached_input", "cache_write", "reasoning", "cache_write_1h"),
    *("audio_input", "cached_audio", "audio_output", "web_searches"),
)
_COUNTS_THINKING_APART = re.compile(r"gemini|gemma|grok|google|vertex|\bx_?ai\b", re.IGNORECASE)
_COUNTS_CACHE_APART = re.compile(r"claude|anthropic|bedrock", re.IGNORECASE)
_PROVIDER_RUN_TOOL = re.compile(r'"(google_?search|code_?execution|url_?context)"', re.IGNORECASE)

_PROVIDERS_INPUT_KEYS = {"input_tokens", "usage.input_tokens", "inputTokens", "usage.inputTokens"}

_Counts = dict[str, int]


@dataclass(slots=True)
class Spent:
    usage: Usage | None = None
    cost_usd: float | None = None
    unread: list[str] = field(default_factory=list)
    """Keys that look like usage, and that nothing read."""
    unexplained: tuple[int, int] | None = None
    """The stated total and our own, where they differ."""
    has_tokens: bool = False


def read_spent(attributes: Attributes, served_by: str, in_reply: Usage | None) -> Spent:
    """`served_by` names the model and its provider, whose habits tell what a total holds."""
    spent, raw = Spent(), attributes.raw
    counts, costs = _flat(attributes, spent)
    objects = {key: parsed(raw[key]) for key, _ in attributes.keys("usage")}
    stated = [usage for value in objects.values() if (usage := _from_object(value))]
    stated += [in_reply] if in_reply else []
    spent.cost_usd = _cost(attributes, costs)
    if spent.cost_usd is None:
        spent.cost_usd = next((each.cost_usd for each in stated if each.cost_usd is not None), None)
    if "input" in counts or "output" in counts:
        is_apart = _add_provider_metadata(attributes, counts) or _has_own_names(
            attributes, counts, served_by
        )
        stated.insert(0, _settled(counts, is_apart, served_by, attributes, spent))
    elif not stated and counts.get("total"):
        if "embed" in served_by.lower():
            stated.append(Usage(counts["total"]))
        else:
            spent.unexplained = (counts["total"], 0)
    spent.usage = _merged([each for each in stated if (each.input, each.output) != (None, None)])
    spent.has_tokens = spent.usage is not None and bool(spent.usage.input or spent.usage.output)
    if spent.usage is None:
        spent.unread += [key for key, value in objects.items() if _holds_a_count(value)]
    for key, _ in attributes.keys("usage_like"):
        if _is_news(number(raw[key]), spent) or (
            not spent.usage and _holds_a_count(parsed(raw[key]))
        ):
            spent.unread.append(key)
    return spent


def _is_news(figure: float | None, spent: Spent) -> bool:
    """A figure that only repeats one that was read, under one more name, loses nothing."""
    usage = spent.usage or Usage()
    known = [getattr(usage, name) for name in PARTS]
    total = (usage.input or 0) + (usage.output or 0)
    return bool(figure) and figure not in (*known, total, spent.cost_usd)


def _flat(attributes: Attributes, spent: Spent) -> tuple[_Counts, dict[str, float]]:
    """The counts and the costs that have a key each."""
    counts: _Counts = {}
    costs: dict[str, float] = {}
    for key, part in attributes.keys("usage_under"):
        value = attributes.raw[key]
        if part.endswith("_details"):
            for name, share in record(parsed(value)).items():
                _add(counts, usage_part("usage.", f"{part}.{name}"), share)
        elif part.endswith("_cost"):
            if (amount := _amount(value)) is not None:
                costs[part] = amount
        elif not _add(counts, part, value) and part != "other" and _holds_a_count(parsed(value)):
            spent.unread.append(key)
    return counts, costs


def _has_own_names(attributes: Attributes, counts: _Counts, served_by: str) -> bool:
    """Anthropic's and Bedrock's own field names keep their meaning: the cache is beside them."""
    if not _COUNTS_CACHE_APART.search(served_by) or "total" in counts or "input" not in counts:
        return False
    return any(number(attributes.raw.get(key)) == counts["input"] for key in _PROVIDERS_INPUT_KEYS)


def _add(counts: _Counts, part: str | None, value: Any) -> bool:
    count = number(value)
    if part is None or count is None or not 0 <= count <= _MOST_TOKENS:
        return False
    counts[part] = max(round(count), counts.get(part, 0))
    return True


def _add_provider_metadata(attributes: Attributes, counts: _Counts) -> bool:
    """Whether the counts leave out the cache, as Anthropic's do up to version 5 of the AI SDK."""
    metadata = attributes.raw.get("ai.response.providerMetadata")
    if metadata is None and "ai.operationId" not in attributes.raw:
        return False
    if any(key.startswith("ai.usage.inputTokenDetails") for key in attributes.raw):
        return False
    providers = record(parsed(metadata))
    own = record(providers.get("anthropic")) | record(record(providers.get("bedrock")).get("usage"))
    _add(counts, "cache_write", own.get("cacheCreationInputTokens"))
    _add(counts, "cache_write", own.get("cacheWriteInputTokens"))
    _add(counts, "cached_input", own.get("cacheReadInputTokens"))
    _add(counts, "cached_input", record(providers.get("openai")).get("cachedPromptTokens"))
    _add(counts, "reasoning", record(providers.get("openai")).get("reasoningTokens"))
    return _COUNTS_CACHE_APART.search(attributes.word("provider") or "") is not None


def _settled(
    counts: _Counts, cache_is_apart: bool, served_by: str, attributes: Attributes, spent: Spent
) -> Usage:
    """A part is beside its whole if its provider, its size or the stated total says so."""
    usage = _usage(counts)
    total = counts.get("total")
    if usage.input is None and usage.output is not None and total and total > usage.output:
        usage.input = total - usage.output
    if usage.output is None and usage.input is not None and total and total >= usage.input:
        usage.output = total - usage.input
    written, thought = usage.cache_write or 0, usage.reasoning or 0
    cache = (usage.cached_input or 0) + written
    sent, made = usage.input or 0, usage.output or 0
    surplus = total - sent - made if total else 0
    extra_input, extra_output = counts.get("extra_input", 0), counts.get("extra_output", 0)
    # A total that adds up without them shows that the extras are inside already.
    if not total or surplus >= extra_input + extra_output:
        surplus -= (extra_input + extra_output) if total else 0
        sent, made = sent + extra_input, made + extra_output

    if cache_is_apart or cache > sent or (cache and surplus in (cache, cache + thought)):
        sent, surplus = sent + cache, max(surplus - cache, 0)
    elif written and surplus == written:
        sent, surplus = sent + written, 0
    if thought > made or (thought and surplus == thought):
        made, surplus = made + thought, max(surplus - thought, 0)
    if surplus > 0 and not thought and _is_thinking(served_by, attributes):
        made, usage.reasoning = made + surplus, surplus
    elif surplus > 0 and _COUNTS_CACHE_APART.search(served_by):
        sent += surplus
    elif surplus > 0:
        spent.unexplained = (sent + made + surplus, sent + made)
    usage.input = None if usage.input is None else sent
    usage.output = None if usage.output is None else made
    return usage


def _is_thinking(served_by: str, attributes: Attributes) -> bool:
    """What a tool that Gemini runs itself returned is also in the total alone, and is input."""
    return _COUNTS_THINKING_APART.search(served_by) is not None and not any(
        "tool" in key and _PROVIDER_RUN_TOOL.search(str(value))
        for key, value in attributes.raw.items()
    )


def _from_object(value: Any) -> Usage | None:
    if not isinstance(value, dict):
        return None
    return _from_buckets(value) if "input" in value or "output" in value else read_usage(value)


def _from_buckets(buckets: Record) -> Usage | None:
    """Langfuse counts each token in one bucket only: `input` is what no `input_…` holds."""
    counts: _Counts = {}
    wholes: _Counts = {}
    for key, value in buckets.items():
        part, count = usage_part("usage.", key), number(value)
        if count is None or not _add(counts, part or "other", count):
            continue
        is_cache = part in ("cached_input", "cache_write") and "ephemeral" not in key
        if key.startswith(("input_priority", "output_priority")) or "ephemeral" in key:
            continue
        if key.startswith("output") or (part == "reasoning" and key.startswith("thoughts")):
            wholes["output"] = wholes.get("output", 0) + round(count)
        elif key.startswith("input") or (is_cache and key.startswith(("cache_", "cached_mod"))):
            wholes["input"] = wholes.get("input", 0) + round(count)
    # Hand-written details often repeat a part of the whole, and then the total says so.
    if counts.get("total") == counts.get("input", 0) + counts.get("output", 0):
        cache = counts.get("cached_input", 0) + counts.get("cache_write", 0)
        if cache <= counts.get("input", 0):
            wholes = counts
    if "input" not in wholes and "output" not in wholes:
        return read_usage(buckets)
    return _usage(counts | wholes)


def _usage(counts: _Counts) -> Usage:
    usage = Usage()
    for name, count in counts.items():
        if name in PARTS:
            setattr(usage, name, count)
    return usage


def _merged(stated: list[Usage]) -> Usage | None:
    """The first account of the usage, with what a later one of the same request adds to it."""
    if not stated:
        return None
    best = stated[0]
    for other in stated[1:]:
        cache = (other.cached_input or 0) + (other.cache_write or 0)
        same_input = best.input in (other.input, (other.input or 0) - cache)
        same_output = best.output in (other.output, (other.output or 0) - (other.reasoning or 0))
        if (same_input and same_output) or not (best.input or best.output):
            for name in PARTS:
                if (count := getattr(other, name)) is not None:
                    setattr(best, name, max(count, getattr(best, name) or 0))
            best.service_tier = best.service_tier or other.service_tier
    return best if max(best.input or 0, best.output or 0) <= _MOST_TOKENS else None


def _cost(attributes: Attributes, flat: dict[str, float]) -> float | None:
    if "total_cost" in flat:
        return flat["total_cost"]
    for value in map(parsed, attributes.values("cost")):
        if (amount := _cost_in(value) if isinstance(value, dict) else _amount(value)) is not None:
            return amount
    return sum(flat.values()) if flat else None


def _cost_in(parts: Record) -> float | None:
    for key in ("total", "total_cost", "response_cost"):
        if key in parts:
            return _amount(parts[key])
    amounts = [
        _amount(v) for key, v in parts.items() if key.startswith(("input", "output", "cache"))
    ]
    return sum(filter(None, amounts)) if any(each is not None for each in amounts) else None


def _amount(value: Any) -> float | None:
    amount = number(value)
    return float(amount) if amount is not None and 0 <= amount < 1e12 else None


def _holds_a_count(value: Any) -> bool:
    return any(number(each) for each in record(value).values())
