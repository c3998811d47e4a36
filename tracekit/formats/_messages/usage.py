"""Token counts under one rule: input includes the cache, and output includes reasoning."""

from typing import Any

from tracekit.formats._builder.parts import Usage
from tracekit.formats.fields import Record, objects, section, word

# Keys are compared in lower case and without underscores, so one name covers camel and snake case.
# A details object lends its name to its keys.
_INPUT = (
    "prompttokens", "inputtokens", "input", "prompttokencount", "promptevalcount",
    "requesttokens", "totalinputtokens", "totalprompttokens", "billedunits.inputtokens",
)  # fmt: skip
_OUTPUT = (
    "completiontokens", "outputtokens", "output", "candidatestokencount", "responsetokencount",
    "evalcount", "responsetokens", "totaloutputtokens", "totalcompletiontokens",
    "billedunits.outputtokens",
)  # fmt: skip
_TOTAL = ("totaltokens", "totaltokencount", "total")
_READ = (
    "in.cachedtokens", "in.cacheread", "in.cachereadtokens", "in.prioritycacheread",
    "in.flexcacheread", "cachedinput", "cachedinputtokens", "cachedcontenttokencount",
    "promptcachehittokens", "cachedtokens", "cachereadtokens", "totalcachedtokens",
)  # fmt: skip
_WRITTEN = (
    "in.cachewritetokens", "in.cachecreation", "in.cachecreationtokens", "cachewrite",
    "cachewritetokens",
)  # fmt: skip
# Anthropic's and Bedrock's names, which those providers count beside the input.
_READ_BESIDE = ("cachereadinputtokens", "cachereadinputtokencount", "inputtokenscacheread")
_WRITTEN_BESIDE = (
    "cachecreationinputtokens", "cachewriteinputtokens", "cachewriteinputtokencount",
    "inputtokenscachewrite",
)  # fmt: skip
_WRITTEN_5M = ("cachecreation.ephemeral5minputtokens", "in.ephemeral5minputtokens")
_WRITTEN_1H = (
    "cachecreation.ephemeral1hinputtokens", "in.ephemeral1hinputtokens", "cachewrite1h",
    "cachecreationtokendetails.ephemeral1hinputtokens", "cachewrite1htokens", "cachedetails.1h",
)  # fmt: skip
_REASONING = (
    "out.reasoningtokens", "out.reasoning", "out.thinkingtokens", "out.priorityreasoning",
    "out.flexreasoning", "reasoningtokens", "reasoning", "reasoningoutputtokens",
    "details.reasoningtokens", "thoughtstokencount", "totalthoughttokens",
)  # fmt: skip
_AUDIO_INPUT = ("in.audiotokens", "in.audio", "audioinput", "inputaudiotokens")
_AUDIO_OUTPUT = ("out.audiotokens", "out.audio", "audiooutput", "outputaudiotokens")
_CACHED_AUDIO = (
    "cachetokensdetails.audio", "cachedtokensdetails.audiotokens", "cachedaudio",
    "cacheaudioreadtokens",
)  # fmt: skip
_SEARCHES = ("servertooluse.websearchrequests", "in.websearchrequests", "websearches")
_DETAILS = dict.fromkeys(
    ("prompttokensdetails", "inputtokensdetails", "inputtokendetails"), "in"
) | dict.fromkeys(
    (
        "completiontokensdetails", "outputtokensdetails", "outputtokendetails",
        "candidatestokensdetails", "responsetokensdetails",
    ),
    "out",
)  # fmt: skip

_Counts = dict[str, int]


def read_usage(raw: Any) -> Usage | None:
    """None if `raw` holds no count or cost that is known."""
    if isinstance(raw, Usage):
        return raw
    if not isinstance(raw, dict):
        return None
    if plain := _plain(raw):
        return plain
    counts = _counts(raw)
    # Anthropic bills a compaction, and leaves it out of the reply's own counts.
    for step in objects(raw.get("iterations")):
        if step.get("type") == "compaction":
            counts |= {key: counts.get(key, 0) + count for key, count in _counts(step).items()}

    sent, made, total = _find(counts, _INPUT), _find(counts, _OUTPUT), _find(counts, _TOTAL)
    read = _find(counts, _READ_BESIDE + _READ)
    written, for_an_hour = _find(counts, _WRITTEN_BESIDE + _WRITTEN), _find(counts, _WRITTEN_1H)
    if by_lifetime := (_find(counts, _WRITTEN_5M) or 0) + (for_an_hour or 0):
        written = max(written or 0, by_lifetime)
    reasoning = _find(counts, _REASONING)
    if made is None and "prompttokencount" in counts:
        made = 0  # Gemini leaves out a count of zero.
    if sent is not None:
        sent += _find(counts, ("tooluseprompttokencount", "totaltoolusetokens")) or 0
        unexplained = None if not total or made is None else total - sent - made
        sent += _cache_beside(counts, sent, read or 0, written or 0, unexplained, reasoning or 0)
    if sent is not None and total and total >= sent + (made or 0):
        # What a total holds beyond its parts is thinking, which some providers list nowhere else.
        if made is not None and total > sent + made:
            reasoning = reasoning or total - sent - made
        made = total - sent
    elif made is not None and reasoning and ("thoughtstokencount" in counts or reasoning > made):
        made += reasoning
    cost = read_cost(raw)
    if sent is None and made is None and cost is None:
        return None
    return Usage(
        input=sent,
        output=made,
        cached_input=read,
        cache_write=written,
        reasoning=reasoning,
        cache_write_1h=for_an_hour,
        audio_input=_find(counts, _AUDIO_INPUT),
        cached_audio=_find(counts, _CACHED_AUDIO),
        audio_output=_find(counts, _AUDIO_OUTPUT),
        web_searches=_find(counts, _SEARCHES),
        cost_usd=cost,
        service_tier=read_tier(raw),
    )


def read_cost(holder: Record) -> float | None:
    """The dollars that a usage object, a message or a record states."""
    for key in ("cost_usd", "total_cost_usd", "total_cost", "cost", "response_cost"):
        cost: Any = holder.get(key)
        if isinstance(cost, dict):
            cost = cost.get("total_cost", cost.get("total"))
        if _is_amount(cost):
            return float(cost)
    ticks: Any = holder.get("cost_in_usd_ticks")
    return ticks / 1e10 if _is_amount(ticks) else None


def read_tier(holder: Record) -> str | None:
    """The service tier that a usage object or a response says it was served on."""
    if holder.get("speed") == "fast":
        return "fast"
    tier = word(section(holder, "serviceTier"), "type") or word(
        holder, "service_tier", "serviceTier", "trafficType", "traffic_type"
    )
    return tier and tier.lower().removeprefix("on_demand_")


def _plain(raw: Record) -> Usage | None:
    """Two counts and perhaps their sum are common, and spare a search for some eighty names."""
    sent = raw.get("input_tokens") or raw.get("prompt_tokens")
    made = raw.get("output_tokens") or raw.get("completion_tokens")
    if (
        type(sent) is not int
        or type(made) is not int
        or not (_is_amount(sent) and _is_amount(made))
    ):
        return None
    return Usage(sent, made) if len(raw) == 2 + (raw.get("total_tokens") == sent + made) else None


def _cache_beside(
    counts: _Counts, sent: int, read: int, written: int, unexplained: int | None, reasoning: int
) -> int:
    """The cached tokens that the input count leaves out."""
    if unexplained and read + written in (unexplained, unexplained - reasoning):
        return read + written
    if unexplained and unexplained == written:
        return written
    # Gateways copy Anthropic's names into OpenAI's usage, whose input has the cache inside.
    translated = "prompttokens" in counts or _find(counts, _READ) is not None
    if read + written > sent:
        return written if translated and 0 < read <= sent else read + written
    has_names_beside = _find(counts, _READ_BESIDE + _WRITTEN_BESIDE) is not None
    return read + written if has_names_beside and not translated and unexplained is None else 0


def _counts(raw: Record, prefix: str = "", depth: int = 0) -> _Counts:
    counts = {}
    for key, value in raw.items():
        if value is None:
            continue
        name = str(key).lower().replace("_", "")
        if (count := _count(value)) is not None:
            counts[prefix + name] = count
        elif isinstance(value, dict) and depth < 2:
            counts |= _counts(value, f"{_DETAILS.get(name, name)}.", depth + 1)
        else:
            # Gemini lists its counts by modality, and Bedrock its cache writes by lifetime.
            for share in objects(value):
                kind = str(share.get("modality") or share.get("ttl")).lower()
                if count := _find(_counts(share, depth=2), ("tokencount", "inputtokens")):
                    counts[f"{_DETAILS.get(name, name)}.{kind}"] = count
    return counts


def _count(value: Any) -> int | None:
    if isinstance(value, str) and value.isdecimal() and len(value) < 16:
        return int(value)
    return int(value) if _is_amount(value) else None


def _is_amount(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < 1e15


def _find(counts: _Counts, names: tuple[str, ...]) -> int | None:
    """A count may go by several names, of which a gateway fills some with zero."""
    found = None
    for name in names:
        if name in counts and (found := counts[name]):
            break
    return found
