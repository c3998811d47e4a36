"""What the reading model costs, and how much it can read."""

import json
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from tracekit._derive.price_names import find_model
from tracekit._derive.prices import list_prices
from tracekit._notes.prices import read_prices
from tracekit._sql import Connection, Row, scalar
from tracekit.runner import Reply

_OWN_PRICE = """select arg_max(body, note_id) from _notes
    where kind = 'price' and lower(subject) = lower(?)"""


@dataclass(frozen=True)
class Price:
    # Dollars a million tokens, each from its `min_input_tokens` on. None if the model has no price.
    bands: list[Row]

    def of(self, input_tokens: int, output_tokens: int, cached: int = 0) -> float | None:
        reached = [each for each in self.bands if input_tokens >= each.get("min_input_tokens", 0)]
        if not reached:
            return None
        rate = reached[-1]
        cached = 0 if rate.get("cached_input") is None else min(cached, input_tokens)
        spent = (input_tokens - cached) * rate["input"] + output_tokens * rate["output"]
        return float(spent + cached * (rate.get("cached_input") or 0)) / 1e6

    def of_reply(self, reply: Reply) -> float | None:
        if reply.input_tokens is None or reply.output_tokens is None:
            return None
        return self.of(reply.input_tokens, reply.output_tokens, reply.cached_input_tokens or 0)


def price_of(
    connection: Connection, model: str, base_url: str | None, file: Path | None, batch: bool
) -> Price:
    """The user's own prices win over the list, as they do for runs."""
    given = [
        note.body
        for note in (read_prices(file.expanduser()) if file else ())
        if str(note.subject).lower() == model.lower()
    ]
    own = given[-1] if given else json.loads(scalar(connection, _OWN_PRICE, [model]) or "{}")
    bands = [own.get("batch", own) if batch else own]
    if "input" not in bands[0]:
        key = (model, _provider(base_url), "batch" if batch else None, None)
        bands = list(map(dict, list_prices.function([key])))
    return Price([band for band in bands if None not in (band["input"], band["output"])])


def listed_context(model: str, base_url: str | None) -> int | None:
    found = find_model(model, _provider(base_url))
    return found[1].context_window if found else None


def _provider(base_url: str | None) -> str | None:
    """A host such as openrouter.ai has prices of its own."""
    return next(iter((urlsplit(base_url or "").hostname or "").split(".")[-2:-1]), None)
