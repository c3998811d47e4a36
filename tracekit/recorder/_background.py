"""Responses that OpenAI makes in the background, whose answers come with a later request."""

import re

from tracekit.recorder._answers import Answer
from tracekit.recorder._handles import LlmCall

_ABOUT_A_RESPONSE = re.compile(r"/responses/([^/?]+)(/cancel)?(\?.*)?")


class Fetch(LlmCall):
    """A request for the state of a waiting call. Only the call's own end is recorded, and once."""

    __slots__ = ("_response_id",)

    def __init__(self, call: LlmCall, response_id: str) -> None:
        super().__init__(
            call._trace, call._gate, call._event, call._hold, call._requests, call._parent
        )
        self._waiting = call._waiting
        self._response_id = response_id

    def _answer(self, answer: Answer) -> None:
        self._ended = True
        has_ended = answer.stop_reason and not answer.waits_as
        if has_ended and self._waiting.pop(self._response_id, None):
            super()._answer(answer)

    def _fail(self, error: BaseException, tokens: int | None) -> None:
        self._ended = True


def fetch_of(url: str, waiting: dict[str, LlmCall]) -> Fetch | None:
    found = _ABOUT_A_RESPONSE.fullmatch(url)
    return Fetch(call, found[1]) if found and (call := waiting.get(found[1])) else None
