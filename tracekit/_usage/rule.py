"""The counting rule: input includes the cache, and output includes reasoning."""

import re
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

Counts = dict[str, Any]
# Where a source is known to count the cache and the reasoning: beside their wholes, or inside.
Convention = Literal["cache beside", "reasoning beside", "inside"] | None

CACHE_BESIDE = re.compile(r"claude|anthropic|bedrock|amazon\.nova", re.IGNORECASE)
_NOTHING_BESIDE = re.compile(r"gpt-\d|\bo\d\b", re.IGNORECASE)


@dataclass(slots=True)
class Usage:
    """Token counts. Each detail is a part of its whole, and what is unknown is None."""

    input: int | None = None
    output: int | None = None
    cached_input: int | None = None
    cache_write: int | None = None
    reasoning: int | None = None
    cache_write_1h: int | None = None
    audio_input: int | None = None
    cached_audio: int | None = None
    audio_output: int | None = None
    web_searches: int | None = None
    cost_usd: float | None = None
    """As the source states it. It wins over the price list."""
    service_tier: str | None = None
    inference_geo: str | None = None
    """Where the provider was told to run the model. Anthropic charges more for "us"."""
    _other_calls: "tuple[tuple[str | None, Usage], ...]" = field(default=(), repr=False)
    """What other models used for the same request, such as an advisor, each after its model."""
    _unread: tuple[str, ...] = field(default=(), repr=False, compare=False)
    """The names of stated counts that could not be counted, such as a text that is no number."""
    _only_in_total: int = field(default=0, repr=False, compare=False)
    """What a stated total holds beyond its parts. It is output until `for_model` knows better."""


PARTS = tuple(each.name for each in fields(Usage) if each.type == int | None)


def settle(counts: Counts, convention: Convention) -> Usage:
    """A part is beside its whole if the convention, the stated total or its own size says so."""
    usage = Usage(**{name: counts[name] for name in PARTS if name in counts})
    total = counts.get("total", 0)
    if usage.input is None and usage.output is not None and total > usage.output:
        usage.input = total - usage.output
    if usage.output is None and usage.input is not None and total >= max(usage.input, 1):
        usage.output = total - usage.input
    if by_lifetime := counts.get("cache_write_5m", 0) + (usage.cache_write_1h or 0):
        usage.cache_write = max(usage.cache_write or 0, by_lifetime)
    sent, made = usage.input or 0, usage.output or 0
    more_sent, more_made = counts.get("extra_input", 0), counts.get("extra_output", 0)
    # A total that adds up without them shows that the extras are inside already.
    if not total or total >= sent + made + more_sent + more_made:
        sent, made = sent + more_sent, made + more_made

    read, written, thought = usage.cached_input or 0, usage.cache_write or 0, usage.reasoning or 0
    cache, surplus = read + written, total - sent - made
    if convention == "cache beside" or surplus in (cache, cache + thought) or read > sent:
        sent += cache
    elif surplus == written:
        sent += written
    elif cache > sent:
        # Gateways have put what was read into OpenAI's input, and left out what was written.
        sent += written if convention == "inside" and read else cache
    surplus = total - sent - made
    is_inside = total and convention is not None and surplus == 0
    is_beside = thought > made or (convention == "reasoning beside" and not total)
    if surplus == thought or (is_beside and not is_inside):
        made += thought
    if usage.input is not None and total > sent + made:
        usage._only_in_total = total - sent - made
        made, usage.reasoning = total - sent, thought or usage._only_in_total
    usage.input = None if usage.input is None else sent
    usage.output = None if usage.output is None else made
    return usage


def for_model(usage: Usage, served_by: str, may_be_reasoning: bool = True) -> tuple[Usage, int]:
    """Places what only the total holds, by the habits of the model or provider in `served_by`.

    Also returns how many of those tokens have no place, and are not counted.
    """
    if not (rest := usage._only_in_total):
        return usage, 0
    placed = replace(usage, _only_in_total=0)
    is_cache = CACHE_BESIDE.search(served_by)
    if may_be_reasoning and not is_cache and not _NOTHING_BESIDE.search(served_by):
        return placed, 0
    placed.input = (usage.input or 0) + (rest if is_cache else 0)
    placed.output = (usage.output or 0) - rest
    placed.reasoning = None if usage.reasoning == rest else usage.reasoning
    return placed, 0 if is_cache else rest


def add_terms(usage: Usage, other: Usage) -> None:
    """Fills in what changes the price of the same tokens, from another account of the request."""
    for name in ("service_tier", "inference_geo", "cache_write_1h", "web_searches"):
        if getattr(usage, name) is None:
            setattr(usage, name, getattr(other, name))
    usage._other_calls = usage._other_calls or other._other_calls


def event_fields(usage: Usage) -> dict[str, Any]:
    """What an event's payload says about spending."""
    counts = {name: count for name in PARTS if (count := getattr(usage, name)) is not None}
    geo = None if usage.inference_geo == "global" else usage.inference_geo
    terms = {"service_tier": usage.service_tier, "inference_geo": geo}
    return {"cost_usd": usage.cost_usd, **terms, "usage": counts or None}
