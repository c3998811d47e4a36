"""A job is some requests and the notes that their replies make. This one asks about one run."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from tracekit._analysis.answers import UNCLEAR
from tracekit._asking.material import Material
from tracekit._asking.prompts import Fitted, fit
from tracekit._asking.questions import Question
from tracekit._asking.quotes import find_quote
from tracekit._asking.replies import Problem, Received
from tracekit._notes.note import Note, stamped
from tracekit._secrets import digest_of
from tracekit._sql import Row


class Job(Protocol):
    step: ClassVar[str]

    @property
    def fingerprints(self) -> dict[str, str]:
        """Its runs in order, each with a digest of all that the reply depends on."""

    def fitted(self, most_tokens: int) -> Fitted: ...

    def notes(self, replies: Sequence[Received], left_out: int) -> list[Note]:
        """Raises `Problem` if the replies give nothing."""


@dataclass(frozen=True)
class Reading:
    run: Material
    question: Question
    model: str
    step: ClassVar[str] = "answer"

    @property
    def fingerprints(self) -> dict[str, str]:
        depends_on = [self.run.digest, self.question.digest, self.model]
        return {self.run.run_id: digest_of(json.dumps(depends_on))}

    def fitted(self, most_tokens: int) -> Fitted:
        return fit(self.run, self.question, most_tokens)

    def notes(self, replies: Sequence[Received], left_out: int) -> list[Note]:
        body = self._of_whole_run([self._checked(each.object_with("answer")) for each in replies])
        body |= {
            "question": self.question.digest,
            "fingerprint": self.fingerprints[self.run.run_id],
            "model": self.model,
            "events": self.run.events,
            "left_out": left_out,
            "parts": len(replies),
        }
        return [stamped("answer", body, self.run.run_id, self.question.name)]

    def _checked(self, said: Row) -> Row:
        given = said["answer"]
        word = ("no", "yes")[given] if isinstance(given, bool) else str(given)
        allowed = {_plain(each): each for each in self.question.allowed}
        if (answer := allowed.get(_plain(word))) is None:
            raise Problem("malformed", f"{word!r} is not one of {', '.join(allowed.values())}")
        texts = ("quote", "reason", *("repair", "better_reply") * self.question.is_why)
        body: Row = {key: _text(said.get(key)) for key in texts} | {"answer": answer}
        place = body["quote"] and find_quote(self.run, body["quote"], said.get("turn"))
        if place:
            return body | {"supported": True, "event_id": place.event_id, "turn": place.seq}
        # One of the user's choices may mean that something is absent, which cannot be quoted.
        needs_quote = answer == "yes" or (self.question.is_why and answer != UNCLEAR)
        return body | {"supported": False if body["quote"] or needs_quote else None}

    def _of_whole_run(self, parts: list[Row]) -> Row:
        """The first part that shows something decides, unless parts make different choices."""
        claims = [part for part in parts if part["answer"] not in ("no", UNCLEAR)]
        backed = [part for part in claims if part["supported"]] or claims
        choices = list(dict.fromkeys(part["answer"] for part in backed))
        if choices[1:] and not self.question.is_why:
            return {"answer": UNCLEAR, "reason": f"The run's parts gave {' and '.join(choices)}."}
        return (backed or [part for part in parts if part["answer"] == UNCLEAR] or parts)[0]


def _plain(word: str) -> str:
    return word.strip().rstrip(".").casefold()


def _text(value: object) -> str | None:
    if not value or isinstance(value, str):
        return str(value or "").strip() or None
    return json.dumps(value, ensure_ascii=False)
