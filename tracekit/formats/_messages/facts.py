"""What a reply states about its call: model, usage, cost, service tier and why it stopped."""

from tracekit._usage.reading import read_cost, read_tier, read_usage
from tracekit.formats._builder.parts import Message, Usage
from tracekit.formats.fields import Record, section, word

_USAGE = ("usage_metadata", "usageMetadata", "usage", "token_usage", "tokenUsage")
_MODEL = ("model", "model_name", "modelVersion", "model_version", "modelId", "model_id")
_CONTENT = {"role", "content", "parts", "tool_calls"}
_STOP = ("stop_reason", "finish_reason", "stopReason", "finishReason", "done_reason")


def stated_reply(reply: Record) -> Message:
    """An assistant's message that has all but its content."""
    if reply.keys() <= _CONTENT:
        return Message("assistant")
    stated = section(reply, "metadata") | reply
    return Message(
        "assistant",
        usage=usage_of(reply),
        model=word(stated, *_MODEL),
        provider=word(stated, "model_provider"),
        stop_reason=word(stated, *_STOP),
    )


def usage_of(holder: Record) -> Usage | None:
    """The usage of a reply or of a record. A framework keeps both its own and the provider's."""
    stated = [
        section(section(section(holder, "providerMetadata"), "anthropic"), "usage"),
        *map(holder.get, _USAGE),
        section(section(holder, "metadata"), "usage", "totalUsage"),
        holder if "eval_count" in holder else None,
    ]
    usages = [usage for each in stated if each and (usage := read_usage(each))]
    cost = read_cost(holder)
    if not usages:
        return None if cost is None else Usage(cost_usd=cost)
    usage = usages[0]
    for other in (*usages[1:], Usage(cost_usd=cost, service_tier=read_tier(holder))):
        usage.cost_usd = other.cost_usd if usage.cost_usd is None else usage.cost_usd
        usage.service_tier = usage.service_tier or other.service_tier
        usage.cache_write_1h = usage.cache_write_1h or other.cache_write_1h
    return usage
