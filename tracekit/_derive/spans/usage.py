"""Finds a span's tokens and cost among its attributes. `tracekit._usage` holds the rule."""

import re
from dataclasses import dataclass, field
from typing import Any

from tracekit._derive.spans.attributes import Attributes
from tracekit._derive.spans.values import Record, number, parsed, record
from tracekit._usage.names import usage_part
from tracekit._usage.reading import add_count, amount, dollars, is_unread, leaves, read_usage
from tracekit._usage.rule import CACHE_BESIDE, PARTS, Counts, Usage, add_terms, for_model, settle

_PROVIDER_RUN_TOOL = re.compile(r'"(google_?search|code_?execution|url_?context)"', re.IGNORECASE)
_LANGFUSE_USAGE = "langfuse.observation.usage_details"
_LANGFUSE_COST = "langfuse.observation.cost_details"
_PROVIDERS_INPUT_KEYS = {"input_tokens", "usage.input_tokens", "inputTokens", "usage.inputTokens"}


@dataclass(slots=True)
class Spent:
    usage: Usage | None = None
    cost_usd: float | None = None
    unread: list[str] = field(default_factory=list)
    """Keys that look like usage, and that nothing read."""
    unexplained: tuple[int, int] | None = None
    """The stated total and our own, where they differ."""
    has_tokens: bool = False
    may_be_estimate: bool = False


def read_spent(attributes: Attributes, served_by: str, in_reply: Usage | None) -> Spent:
    """`served_by` names the model and its provider, whose habits tell what a total holds."""
    spent, raw = Spent(), attributes.raw
    counts, costs = _flat(attributes, spent)
    objects = {key: parsed(raw[key]) for key, _ in attributes.keys("usage")}
    accounts = {key: usage for key, value in objects.items() if (usage := _from_object(value))}
    # Where it is given no counts, Langfuse makes its own from the texts, and does not mark them.
    is_bare = record(objects.get(_LANGFUSE_USAGE)).keys() <= {"input", "output", "total"}
    estimate = accounts.pop(_LANGFUSE_USAGE, None) if is_bare else None
    stated = [*accounts.values(), *filter(None, [in_reply])]
    if "input" in counts or "output" in counts:
        is_beside = _add_ai_sdk_metadata(attributes, counts)
        is_beside = is_beside or _has_providers_names(raw, counts, served_by)
        stated.insert(0, settle(counts, "cache beside" if is_beside else None))
    elif not (stated or estimate) and counts.get("total"):
        if "embed" in served_by.lower():
            stated.append(Usage(counts["total"]))
        else:
            spent.unexplained = (counts["total"], 0)
    spent.unread += [name for each in stated for name in each._unread]
    spent.may_be_estimate = estimate is not None and not any(map(_total, stated))
    counted = [
        each for each in (*stated, estimate) if each and (each.input, each.output) != (None, None)
    ]
    is_wrong = bool(estimate and counted and not _agrees(estimate, _merged(counted)))
    spent.cost_usd = _cost(attributes, costs, stated, without=_LANGFUSE_COST if is_wrong else None)
    if counted:
        usage = _merged(counted)
        # What a tool that Gemini runs itself returned is also in the total alone.
        ran_a_tool = usage._only_in_total and any(
            "tool" in key and _PROVIDER_RUN_TOOL.search(str(raw[key])) for key in raw
        )
        spent.usage, left_out = for_model(usage, served_by, may_be_reasoning=not ran_a_tool)
        spent.unread += ["usage.iterations"] if usage._other_calls else []
        if left_out:
            spent.unexplained = (_total(usage), _total(spent.usage))
    spent.has_tokens = spent.usage is not None and bool(spent.usage.input or spent.usage.output)
    if spent.usage is None:
        spent.unread += [key for key, value in objects.items() if _holds_a_count(value)]
    for key, _ in attributes.keys("usage_like"):
        if _is_news(number(raw[key]), spent) or (
            not spent.usage and _holds_a_count(parsed(raw[key]))
        ):
            spent.unread.append(key)
    return spent


def _cost(
    attributes: Attributes, flat: dict[str, float], stated: list[Usage], without: str | None
) -> float | None:
    if not (flat or attributes.has("cost")):
        return next((each.cost_usd for each in stated if each.cost_usd is not None), None)
    wholes = (attributes.raw[key] for key, _ in attributes.keys("cost") if key != without)
    costs = [flat.pop("total_cost", None), *map(dollars, map(parsed, wholes))]
    costs += [sum(flat.values()) if flat else None, *(each.cost_usd for each in stated)]
    return next((cost for cost in costs if cost is not None), None)


def _is_news(figure: float | None, spent: Spent) -> bool:
    """A figure that only repeats one that was read, under one more name, loses nothing."""
    usage = spent.usage or Usage()
    known = [getattr(usage, name) for name in PARTS]
    return bool(figure) and figure not in (*known, _total(usage), spent.cost_usd)


def _flat(attributes: Attributes, spent: Spent) -> tuple[Counts, dict[str, float]]:
    """The counts and the costs that have a key each."""
    counts: Counts = {}
    costs: dict[str, float] = {}
    for key, part in attributes.keys("usage_under"):
        value = attributes.raw[key]
        if part.endswith("_details"):
            for name, share in leaves(record(parsed(value)), f"{part}."):
                add_count(counts, usage_part("usage.", name), share)
        elif part.endswith("_cost"):
            if (cost := dollars(value)) is not None:
                costs[part] = cost
        elif part != "other" and not add_count(counts, part, value):
            spent.unread += [key] if is_unread(part, value) or _holds_a_count(parsed(value)) else []
    return counts, costs


def _has_providers_names(raw: Record, counts: Counts, served_by: str) -> bool:
    """Anthropic's and Bedrock's own field names keep their meaning: the cache is beside them."""
    if "total" in counts or "input" not in counts or _PROVIDERS_INPUT_KEYS.isdisjoint(raw):
        return False
    is_as_stated = any(number(raw.get(key)) == counts["input"] for key in _PROVIDERS_INPUT_KEYS)
    return is_as_stated and CACHE_BESIDE.search(served_by) is not None


def _add_ai_sdk_metadata(attributes: Attributes, counts: Counts) -> bool:
    """Whether the counts leave out the cache, as Anthropic's do up to version 5 of the AI SDK."""
    metadata = attributes.raw.get("ai.response.providerMetadata")
    if metadata is None and "ai.operationId" not in attributes.raw:
        return False
    if any(key.startswith("ai.usage.inputTokenDetails") for key in attributes.raw):
        return False
    for path, value in leaves(record(parsed(metadata))):
        part = usage_part("", path.rpartition(".")[2])
        if part in ("cached_input", "cache_write", "reasoning"):
            add_count(counts, part, value)
    return CACHE_BESIDE.search(attributes.word("provider") or "") is not None


def _from_object(value: Any) -> Usage | None:
    if not isinstance(value, dict):
        return None
    return _from_buckets(value) if "input" in value or "output" in value else read_usage(value)


def _from_buckets(buckets: Record) -> Usage | None:
    """Langfuse counts each token in one bucket only: `input` is what no `input_…` holds."""
    counts: Counts = {}
    wholes: Counts = {}
    for key, value in buckets.items():
        part = usage_part("usage.", key) or "other"
        if not add_count(counts, part, value) or re.search("ephemeral|put_priority", key):
            continue
        is_cache = part in ("cached_input", "cache_write")
        if key.startswith(("output", "thoughts")):
            wholes["output"] = wholes.get("output", 0) + round(amount(value))
        elif key.startswith("input") or (is_cache and key.startswith(("cache_", "cached_mod"))):
            wholes["input"] = wholes.get("input", 0) + round(amount(value))
    # Hand-written details often repeat a part of the whole, and then the total says so.
    if counts.get("total") == counts.get("input", 0) + counts.get("output", 0):
        cache = counts.get("cached_input", 0) + counts.get("cache_write", 0)
        if cache <= counts.get("input", 0):
            wholes = {}
    return settle(counts | wholes, "inside")


def _merged(stated: list[Usage]) -> Usage:
    """The first account of the usage, with what a later one of the same request adds to it."""
    best = stated[0]
    for other in stated[1:]:
        if best._only_in_total and _total(other) == _total(best):
            best = other  # It says where the rest of the total belongs.
        if _agrees(best, other) or not _total(best):
            for name in PARTS:
                if (count := getattr(other, name)) is not None:
                    setattr(best, name, max(count, getattr(best, name) or 0))
            add_terms(best, other)
    return best


def _agrees(usage: Usage, other: Usage) -> bool:
    """`usage` may leave out the cache and the reasoning."""
    cache = (other.cached_input or 0) + (other.cache_write or 0)
    inputs = other.input, (other.input or 0) - cache
    outputs = other.output, (other.output or 0) - (other.reasoning or 0)
    return usage.input in inputs and usage.output in outputs


def _total(usage: Usage) -> int:
    return (usage.input or 0) + (usage.output or 0)


def _holds_a_count(value: Any) -> bool:
    return any(number(each) for each in record(value).values())
