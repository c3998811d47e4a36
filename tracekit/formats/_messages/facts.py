"""What a reply states about its call: model, usage, cost, service tier and why it stopped."""

from tracekit._usage.replies import usage_of
from tracekit.formats._builder.parts import Message
from tracekit.formats.fields import Record, section, word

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
