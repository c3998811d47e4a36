"""Reads a usage object, in any provider's or framework's spelling."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from tracekit._usage.names import usage_part, words
from tracekit._usage.rule import PARTS, Convention, Counts, Usage, for_model, settle

Record = dict[str, Any]

# The bound keeps sums inside a bigint.
_MOST = 10**12
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")
# The first of these names that an object has tells whose convention it follows. A gateway copies
# Anthropic's names into OpenAI's usage, whose input has the cache inside.
_CONVENTIONS: dict[str, Convention] = {
    "prompt token count": "reasoning beside",
    "prompt tokens": "inside",
    "input tokens details cached tokens": "inside",
    "input token details cache read": "inside",
    "cached input tokens": "inside",
    "cache read tokens": "inside",
    "cached tokens": "inside",
    "cache read input tokens": "cache beside",
    "cache read input token count": "cache beside",
    "cache creation input tokens": "cache beside",
    "cache write input tokens": "cache beside",
    "cache write input token count": "cache beside",
    "input tokens cache read": "cache beside",
    "input tokens cache write": "cache beside",
}


def read_usage(raw: Any, model: str | None = None) -> Usage | None:
    """None if `raw` holds no count or cost that is known.

    `model` tells where tokens belong that only a total holds. The run builder does that too.
    """
    if model is not None:
        return (usage := read_usage(raw)) and for_model(usage, str(model))[0]
    if not isinstance(raw, dict):
        return raw if isinstance(raw, Usage) else None
    sent = raw.get("input_tokens") or raw.get("prompt_tokens")
    made = raw.get("output_tokens") or raw.get("completion_tokens")
    # Two counts and perhaps their sum are common, and need no more thought.
    if type(sent) is int and type(made) is int and 0 < min(sent, made) <= sent + made <= _MOST:
        is_plain = len(raw) == 2 + (raw.get("total_tokens") == sent + made)
        if is_plain:
            return Usage(sent, made)

    counts, convention, unread = _counts(raw)
    steps = raw["iterations"] if isinstance(raw.get("iterations"), list) else []
    steps = [step for step in steps if isinstance(step, dict)]
    # Anthropic bills a compaction, and leaves it out of the reply's own counts.
    for step in steps:
        if step.get("type") == "compaction":
            counts |= {part: counts.get(part, 0) + n for part, n in _counts(step)[0].items()}
    usage = read_terms(raw, settle(counts, convention))
    usage.cost_usd, usage._unread = read_cost(raw), unread
    usage._other_calls = tuple(_other_calls(steps, usage.inference_geo)) if steps else ()
    is_known = unread or (usage.input, usage.output, usage.cost_usd) != (None, None, None)
    return usage if is_known else None


def _other_calls(steps: list[Record], geo: str | None) -> Iterator[tuple[str | None, Usage]]:
    """Anthropic also leaves out an advisor, and a model that declined partway for a fallback."""
    fallback = next((s.get("model") for s in steps if s.get("type") == "fallback_message"), None)
    for step in steps:
        model = step["model"] if isinstance(step.get("model"), str) else None
        declined = fallback and model not in (None, fallback) and step.get("output_tokens")
        is_billed = step.get("type") == "advisor_message" or declined
        if is_billed and (usage := read_usage(step | {"iterations": None})):
            usage.inference_geo = geo
            yield model, usage


def read_cost(holder: Record) -> float | None:
    """The dollars that a usage object, a message or a record states."""
    for key in ("cost_usd", "total_cost_usd", "total_cost", "cost", "response_cost"):
        if key in holder and (cost := dollars(holder[key])) is not None:
            return cost
    ticks = holder.get("cost_in_usd_ticks")
    return ticks / 1e10 if type(ticks) is int and ticks >= 0 else None


def dollars(cost: Any) -> float | None:
    """An amount, or the total of an object of amounts."""
    if not isinstance(cost, dict):
        return None if (stated := amount(cost)) is None else float(stated)
    for key in ("total_cost", "total", "response_cost"):
        if key in cost:
            return dollars(cost[key])
    parts = [amount(cost[key]) for key in cost if key.startswith(("input", "output", "cache"))]
    return sum(filter(None, parts), 0.0) if any(each is not None for each in parts) else None


def read_terms(holder: Record, usage: Usage) -> Usage:
    """Gives `usage` the service tier and the region that a usage, a reply or a request names."""
    for key in ("serviceTier", "service_tier", "trafficType", "traffic_type"):
        tier = stated.get("type") if isinstance(stated := holder.get(key), dict) else stated
        if tier and isinstance(tier, str):
            usage.service_tier = tier.lower().removeprefix("on_demand_")
    if holder.get("speed") == "fast":
        usage.service_tier = "fast"
    geo = holder.get("inference_geo") or holder.get("inferenceGeo")
    if geo and isinstance(geo, str) and geo != "not_available":
        usage.inference_geo = geo.lower()
    return usage


def amount(value: Any) -> Any:
    """A count or a cost, which may be written as text. None if the value is neither."""
    if type(value) is str:
        text = value.strip('"$ ')
        text = text.replace(",", "") if _THOUSANDS.fullmatch(text) else text
        with suppress(ValueError):
            value = int(text) if text.isdecimal() else float(text)
    return value if type(value) in (int, float) and 0 <= value < 1e15 else None


def is_unread(part: str | None, value: Any) -> bool:
    """Whether the value stands where a count belongs, and is a text that is no number."""
    is_text = type(value) is str and value.lower() not in ("", "none", "null")
    return is_text and part in PARTS and amount(value) is None


def add_count(counts: Counts, part: str | None, value: Any) -> bool:
    """A count may go by several names, of which a gateway fills some with zero."""
    count = value if type(value) is int else amount(value)
    if part is None or count is None or not 0 <= count <= _MOST:
        return False
    if count >= counts.get(part, 0):
        counts[part] = round(count)
    return True


def leaves(raw: Record, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each value with its dotted path."""
    for key, value in raw.items():
        if type(value) is int:
            yield f"{path}{key}", value
        elif isinstance(value, dict):
            yield from leaves(value, f"{path}{key}.") if path.count(".") < 2 else ()
        elif isinstance(value, list):
            # Gemini lists its counts by modality, and Bedrock its cache writes by lifetime.
            for share in value:
                if isinstance(share, dict) and (kind := share.get("modality") or share.get("ttl")):
                    count = share.get("tokenCount", share.get("token_count"))
                    yield f"{path}{key}.{kind}", count or share.get("inputTokens")
        elif value is not None:
            yield f"{path}{key}", value


@lru_cache(maxsize=4096)
def _meaning(path: str) -> tuple[str | None, str]:
    return usage_part("usage.", path), words(path)


@lru_cache(maxsize=256)
def _convention(names: frozenset[str]) -> Convention:
    return next((each for name, each in _CONVENTIONS.items() if name in names), "inside")


def _counts(raw: Record) -> tuple[Counts, Convention, tuple[str, ...]]:
    counts: Counts = {}
    names, unread = set(), []
    for path, value in leaves(raw):
        part, name = _meaning(path)
        if part is None:
            continue
        if add_count(counts, part, value):
            names.add(name)
        elif is_unread(part, value) and (part in ("input", "output") or "token" in path.lower()):
            unread.append(path)
    convention = _convention(frozenset(names))
    if "prompt token count" in names:
        counts.setdefault("output", 0)  # Gemini leaves out a count of zero.
    # Frameworks keep Anthropic's names for counts of their own, and then state a total.
    if convention == "cache beside" and counts.get("total"):
        convention = None
    return counts, convention, tuple(unread)
