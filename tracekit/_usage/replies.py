"""What a whole reply says about its bill. Its usage object is only a part of that."""

import re
from dataclasses import replace
from typing import Any

from tracekit._usage.reading import Record, amount, read_cost, read_terms, read_usage
from tracekit._usage.rule import Usage, add_terms

_USAGE = ("usage_metadata", "usageMetadata", "usage", "token_usage", "tokenUsage")
_PAYS_BY_QUERY = re.compile(r"gemini-(?![12]\.)")


def usage_of(holder: Record) -> Usage | None:
    """The usage of a reply or of a record. A framework keeps both its own and the provider's."""
    stated = [
        dig(holder, "providerMetadata", "anthropic", "usage"),
        *map(holder.get, _USAGE),
        dig(holder, "metadata", "usage") or dig(holder, "metadata", "totalUsage"),
        holder if "eval_count" in holder else None,
    ]
    usages = [usage for each in stated if each and (usage := read_usage(each))]
    beside = read_terms(holder, Usage(cost_usd=read_cost(holder), web_searches=_searches(holder)))
    if not usages:
        return None if beside.cost_usd is None else Usage(cost_usd=beside.cost_usd)
    usage = usages[0]
    for other in (*usages[1:], beside):
        add_terms(usage, other)
        if usage.cost_usd is None:
            usage.cost_usd = other.cost_usd
    return usage


def on_terms(usage: Usage, *asked: Record) -> Usage:
    """`usage` on the terms that requests or settings ask for, where no reply says otherwise."""
    usage = replace(usage)
    for each in asked:
        add_terms(usage, read_terms(each, Usage()))
    return usage


def dig(value: Any, *path: str) -> Any:
    for name in path:
        if not isinstance(value, dict):
            return None
        value = value.get(name)
    return value


def _searches(reply: Record) -> int | None:
    """The hosted web searches that OpenAI and Google bill, and leave out of the usage."""
    if (stated := amount(dig(reply, "tool_usage", "web_search", "num_requests"))) is not None:
        return int(stated)
    if isinstance(items := reply.get("output"), list):
        return sum(map(_is_search, items)) or None
    # LangChain keeps the candidate's fields beside the reply's own.
    candidates = reply.get("candidates")
    first = candidates[0] if isinstance(candidates, list) and candidates else reply
    queries = dig(first, "groundingMetadata", "webSearchQueries") or dig(
        first, "grounding_metadata", "web_search_queries"
    )
    if not (queries and isinstance(queries, list)):
        return None
    # Up to Gemini 2.5, a prompt pays once however many queries it makes.
    model = reply.get("modelVersion") or reply.get("model_version") or reply.get("model_name")
    return sum(map(bool, queries)) if _PAYS_BY_QUERY.search(str(model)) else 1


def _is_search(item: Any) -> bool:
    """Opening a page and finding words in it are free."""
    return (
        dig(item, "type") == "web_search_call"
        and dig(item, "action", "type") in (None, "search")
        and item.get("status") != "failed"
    )
