"""What each model call of a native trace was the first to carry."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import orjson

from tracekit._derive.steps import Rows, step
from tracekit.formats import History, Message
from tracekit.formats.fields import as_text, parse_record

_COLUMNS = {
    "n": "bigint",
    "place": "bigint",
    "role": "varchar",
    "text": "varchar",
    "speaker": "varchar",
}


@step(_COLUMNS)
def first_carried(calls: Rows) -> Iterator[dict[str, Any]]:
    for (_, needs_results), of_run in groupby(calls, itemgetter(0, 1)):
        history = History(results=needs_results)
        for _, _, n, agent, payload, is_new_message, answered, reply, asks in of_run:
            request = _parsed(payload)
            sent, sense = request.get("messages") or [], request.get("messages_are")
            if not isinstance(sent, list):
                sent = [sent]
            if sense == "new" or (sense is None and is_new_message):
                new = history.told(agent, sent)
            else:
                new = history.new(agent, sent, whole=sense == "history")
            for place, message in enumerate(new):
                if needs_results or message.role != "tool":
                    yield _row(n, place, message)
            if answered:
                history.replied(agent, reply, asks=asks)


def _parsed(payload: str | None) -> dict[str, Any]:
    try:
        request = orjson.loads(payload or "{}")
    except orjson.JSONDecodeError:
        request = parse_record(payload or "")  # NaN, which only the slower parser takes.
    return request if isinstance(request, dict) else {}


def _row(n: int, place: int, message: Message) -> dict[str, Any]:
    text = message.text if message.result is None else as_text(message.result)
    return {"n": n, "place": place, "role": message.role, "text": text, "speaker": message.name}
