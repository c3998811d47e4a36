"""Tells what a key counts from its words, so that one rule covers every spelling of it."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+[a-z]*")
_FILLERS = {"token", "tokens", "count", "counts", "usage", "usd", "num"}
_INPUT = {"input", "prompt", "in"}
_OUTPUT = {"output", "completion", "candidates", "generated", "out"}
_CACHE = {"cache", "cached"}
_REASONING = {"reasoning", "thoughts", "thought", "thinking"}
# Shares of a whole that no price depends on.
_SHARES = {
    *("text", "image", "video", "document", "prediction", "instruction", "no", "uncached", "miss"),
    *("modality", "seconds", "original", "discount", "margin"),
}
# Words that make a number a setting, a measure or a forecast, not something spent.
_NOT_SPENT = {
    *("max", "min", "maximum", "limit", "budget", "threshold", "remaining", "reset", "ratelimit"),
    *("time", "ms", "latency", "duration", "per", "second", "first", "id", "ids", "type", "window"),
    *("estimated", "estimate", "saved", "percent", "ratio", "rate", "spend", "expires", "size"),
}
# Names whose words mean something else in other keys.
_WHOLE_NAMES = {
    **dict.fromkeys(("prompt eval count", "request tokens", "billed units input tokens"), "input"),
    **dict.fromkeys(("eval count", "response tokens", "response token count"), "output"),
    **dict.fromkeys(("tokens input tokens", "tokens output tokens"), "other"),
    "billed units output tokens": "output",
    "num search queries": "web_searches",
    "total tool use tokens": "extra_input",
}


@lru_cache(maxsize=4096)
def words(key: str) -> str:
    """`cacheRead.input_tokens` is "cache read input tokens"."""
    return " ".join(_WORD.findall(key)).lower()


@lru_cache(maxsize=4096)
def usage_part(prefix: str, name: str) -> str | None:
    """The part of a call's usage that the key `prefix + name` holds; "other" if it is of no use."""
    own = words(name).split()
    if not prefix and ("." in name or not {"token", "tokens"} & set(own)):
        return None
    if words(name) in _WHOLE_NAMES:
        return _WHOLE_NAMES[words(name)]
    said = set(own) - _FILLERS
    if "cost" in said or "cost" in prefix:
        return f"{whole}_cost" if (whole := _whole(said - {"cost"})) else "other"
    if said & _NOT_SPENT or said & _SHARES:
        return "other"
    if said & {"1h", "1hr", "5m"}:
        return "cache_write_5m" if "5m" in said else "cache_write_1h"
    if said & _CACHE:
        if said & {"write", "creation", "written"}:
            return "cache_write"
        return "cached_audio" if "audio" in said else "cached_input"
    if said & _REASONING:
        return "reasoning"
    if "audio" in said:
        return "audio_input" if said & _INPUT else "audio_output"
    if {"tool", "prompt"} <= said or "compaction" in said:
        return "extra_input" if said & _INPUT else "extra_output"
    if {"web", "search"} <= said:
        return "web_searches"
    if own[-1:] == ["details"]:
        return "input_details" if said & _INPUT else "output_details"
    return _whole(said) or ("other" if said & {"details", "priority", "flex"} else None)


def _whole(said: set[str]) -> str | None:
    said = said - {"total"}
    if not said:
        return "total"
    return "input" if said <= _INPUT else "output" if said <= _OUTPUT else None


def is_usage_like(key: str) -> bool:
    said = set(words(key).split())
    if said & _NOT_SPENT or said & {"cpu", "memory", "disk", "db"}:
        return False
    return bool(said & {"tokens", "usage", "cost"} or ("token" in said and len(said) > 2))
