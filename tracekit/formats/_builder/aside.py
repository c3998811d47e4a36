"""The part of the run builder that records what is not the agents' own work."""

from collections.abc import Callable
from typing import Any

from tracekit.formats._builder.entries import present
from tracekit.formats._builder.parts import Time, Usage
from tracekit.formats._builder.usage import usage_fields
from tracekit.formats.fields import Record


class Aside:
    """A judge or a simulated user. What it spends and calls is kept, and is not the run's."""

    def __init__(
        self,
        add: Callable[[str, Record, Time], None],
        fields: Record,
        unread: Callable[[str], None],
    ) -> None:
        self._unread = unread
        self._add = add
        self._fields = fields

    def model_call(
        self,
        text: str | None = None,
        *,
        usage: Usage | None = None,
        model: str | None = None,
        at: Time = None,
    ) -> None:
        for other_model, used in usage._other_calls if isinstance(usage, Usage) else ():
            self.model_call(usage=used, model=other_model, at=at)
        call = self._fields | present({"model": model, "text": text})
        self._add(
            "side_llm_call", call | usage_fields(usage, self._unread, str(call.get("model"))), at
        )

    def tool_call(
        self,
        name: str | None,
        arguments: Any = None,
        result: Any = None,
        *,
        failed: bool = False,
        at: Time = None,
    ) -> None:
        call = {"tool_name": name, "arguments": arguments, "result": result, "error": failed}
        self._add("side_tool_call", {"party": self._fields["party"]} | call, at)
