"""A reader's `Usage` as the fields of an event."""

from collections.abc import Callable
from dataclasses import replace

from tracekit._usage.reading import amount
from tracekit._usage.rule import PARTS, Usage, event_fields, for_model
from tracekit.formats.fields import Record

_AMOUNTS = (*PARTS, "cost_usd")


def usage_fields(usage: Usage | None, unread: Callable[[str], None], served_by: str) -> Record:
    if usage is None:
        return {}
    if not isinstance(usage, Usage):
        raise TypeError(f"`usage` is a {type(usage).__name__}. Give a Usage, or read_usage(it)")
    texts = {name: text for name in _AMOUNTS if type(text := getattr(usage, name)) is str}
    for name in (*usage._unread, *(name for name in texts if amount(texts[name]) is None)):
        unread(f"the usage's `{name}`, which is no number")
    if texts:
        usage = replace(usage, **{name: amount(text) for name, text in texts.items()})
    usage, left_out = for_model(usage, served_by)
    if left_out:
        unread("a total of tokens that is more than its input and output")
    return event_fields(usage)
