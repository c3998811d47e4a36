"""Reads a usage object, in any provider's or framework's spelling."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from tracekit._usage.names import usage_part, words
from tracekit._usage.rule import Convention, Counts, Usage, for_model, settle

Record = dict[str, Any]

# The bound keeps sums inside a bigint.
_MOST = 10**12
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

    counts, convention = _counts(raw)
    # Anthropic bills a compaction, and leaves it out of the reply's own counts.
    for step in steps if isinstance(steps := raw.get("iterations"), list) else ():
        if isinstance(step, dict) and step.get("type") == "compaction":
            counts |= {part: counts.get(part, 0) + n for part, n in _counts(step)[0].items()}
    usage = settle(counts, convention)
    usage.cost_usd, usage.service_tier = read_cost(raw), read_tier(raw)
    return None if (usage.input, usage.output, usage.cost_usd) == (None, None, None) else usage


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


def read_tier(holder: Record) -> str | None:
    """The service tier that a usage object or a response says it was served on."""
    if holder.get("speed") == "fast":
        return "fast"
    for key in ("serviceTier", "service_tier", "trafficType", "traffic_type"):
        tier = stated.get("type") if isinstance(stated := holder.get(key), dict) else stated
        if tier and isinstance(tier, str):
            return tier.lower().removeprefix("on_demand_")
    return None


def amount(value: Any) -> float | None:
    """A count or a cost, which may be written as text."""
    if type(value) is str:
        with suppress(ValueError):
            value = float(value.strip('"'))
    return value if type(value) in (int, float) and 0 <= value <= _MOST else None


def add_count(counts: Counts, part: str | None, value: Any) -> bool:
    """A count may go by several names, of which a gateway fills some with zero."""
    if part is None or (count := amount(value)) is None:
        return False
    counts[part] = max(round(count), counts.get(part, 0))
    return True


def leaves(raw: Record, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each value with its dotted path."""
    for key, value in raw.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{path}{key}.") if path.count(".") < 2 else ()
        elif isinstance(value, list):
            # Gemini lists its counts by modality, and Bedrock its cache writes by lifetime.
            for share in value:
                if isinstance(share, dict) and (kind := share.get("modality") or share.get("ttl")):
                    count = share.get("tokenCount", share.get("token_count"))
                    yield f"{path}{key}.{kind}", count or share.get("inputTokens")
        elif value is not None:
            yield f"{path}{key}", value


def _counts(raw: Record) -> tuple[Counts, Convention]:
    counts: Counts = {}
    names = {
        words(path)
        for path, value in leaves(raw)
        if add_count(counts, usage_part("usage.", path), value)
    }
    known = [convention for name, convention in _CONVENTIONS.items() if name in names]
    convention: Convention = known[0] if known else "inside"
    if "prompt token count" in names:
        counts.setdefault("output", 0)  # Gemini leaves out a count of zero.
    # Frameworks keep Anthropic's names for counts of their own, and then state a total.
    return counts, None if convention == "cache beside" and counts.get("total") else convention
