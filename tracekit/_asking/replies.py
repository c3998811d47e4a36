"""What came back for one request, live or in a Batch file."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from tracekit._rendering.formats import one_line
from tracekit._sql import Row
from tracekit.recorder._answers import dig
from tracekit.runner._models import Reply, read_reply

_THINKING = re.compile(r"\A.*</think>", re.DOTALL)
_MOST_OBJECTS = 100


class Problem(Exception):
    """Why a reply gives no answer. `kind` is malformed, refused, cut short or failed."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(f"{kind}: {one_line(detail, 300)}")


class Received(NamedTuple):
    reply: Reply | None = None
    problem: Problem | None = None

    def object_with(self, key: str) -> Row:
        """The reply's JSON object. Models put prose or a code fence around it."""
        if self.problem or not self.reply:
            raise self.problem or Problem("failed", "no reply")
        text, found, end = _THINKING.sub("", self.reply.text), [], 0
        for opening in list(re.finditer(r'\{\s*"', text))[:_MOST_OBJECTS]:
            if opening.start() >= end:
                with suppress(ValueError, RecursionError):
                    value, end = json.JSONDecoder(strict=False).raw_decode(text, opening.start())
                    found.append({name.lower(): part for name, part in value.items()})
        found = [each for each in found if key in each]
        # One of two could be the run's own words, repeated.
        if not found or any(each[key] != found[0][key] for each in found):
            wrong = "JSON objects that disagree" if found else f'no JSON object with "{key}"'
            raise Problem("malformed", f"{wrong} in: {text or '(an empty reply)'}")
        return found[-1]


def received(body: str) -> Received:
    """From the body of a chat completion."""
    try:
        reply = read_reply(body)
    except ValueError as problem:
        return Received(None, Problem("malformed", str(problem)))
    refusal = dig(json.loads(body)["choices"][0], "message", "refusal")
    if refusal or reply.stop_reason in ("content_filter", "refusal"):
        return Received(reply, Problem("refused", reply.text or "by the provider's filter"))
    if reply.stop_reason == "length":
        return Received(reply, Problem("cut short", "the reply reached --max-tokens"))
    return Received(reply)
