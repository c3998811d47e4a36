"""What `ask` says before it starts, and when it is done."""

from collections.abc import Iterator
from dataclasses import dataclass

from tracekit._analysis.ordering import grouped
from tracekit._asking.prices import Price
from tracekit._asking.prompts import Fitted
from tracekit._asking.questions import Question
from tracekit._rendering.figures import dollars, plural
from tracekit._secrets import Redactor
from tracekit._sql import Row

_USUAL_REPLY_TOKENS = 200
_RUNS_NAMED = 5


@dataclass
class Plan:
    model: str
    price: Price
    context: int
    max_tokens: int
    selected: int = 0
    answered: int = 0
    empty: int = 0
    runs: int = 0
    calls: int = 0
    tokens: int = 0
    shortened: int = 0
    in_parts: int = 0
    usual_cost: float = 0
    most_cost: float = 0

    def add(self, fitted: Fitted) -> None:
        self.runs += 1
        self.shortened += fitted.left_out > 0
        self.in_parts += len(fitted.prompts) > 1
        for tokens in (prompt.tokens for prompt in fitted.prompts):
            self.calls += 1
            self.tokens += tokens
            self.usual_cost += self.price.of(tokens, min(_USUAL_REPLY_TOKENS, self.max_tokens)) or 0
            self.most_cost += self.price.of(tokens, self.max_tokens) or 0

    def lines(self, redactor: Redactor) -> Iterator[str]:
        if self.answered:
            yield f"Already answered, and unchanged: {plural(self.answered, 'run')}."
        if self.empty:
            yield f"Left out, with no text to read: {plural(self.empty, 'run')}."
        if not self.runs:
            yield "There is no run to ask about."
            return
        cost = (
            f"The cost is about {dollars(self.usual_cost)}, or {dollars(self.most_cost)} if every "
            "reply reaches --max-tokens."
            if self.price.bands
            else "The cost is unknown, since the model has no price; --prices gives it one."
        )
        yield (
            f"To ask {self.model}: {self.runs:,} of {plural(self.selected, 'run')}, in "
            f"{plural(self.calls, 'call')} with about {self.tokens:,} input tokens. {cost}"
        )
        if self.shortened or self.in_parts:
            yield (
                f"To fit a --context of {self.context:,} tokens, tool results or reports are "
                f"shortened in {plural(self.shortened, 'run')}, "
                f"and {self.in_parts:,} read in parts."
            )
        if redactor.count:
            yield redactor.summary


def changes(former: Question | None, question: Question) -> Iterator[str]:
    if former and former.digest != question.digest:
        yield (
            f"{question.name} was a different question before. Its answers and reviews stop "
            "counting as soon as this one has an answer."
        )
    elif former and former.verdict and not question.verdict:
        yield f"Without --verdict, the answers to {question.name} no longer decide any verdict."


def spent(attempts: list[Row]) -> str:
    answers = sum(each["step"] == "answer" and not each["problem"] for each in attempts)
    calls = plural(sum(each["calls"] for each in attempts), "call")
    costs = [each["cost_usd"] for each in attempts]
    cost = "an unknown cost" if None in costs else dollars(sum(costs))
    return f"Got {plural(answers, 'answer')} in {calls}, for {cost}."


def problems(attempts: list[Row], step: str) -> list[str]:
    failed = (each for each in attempts if each["problem"] and each["step"] == step)
    kinds = grouped(failed, lambda each: each["problem"].partition(":")[0])
    lines = []
    for kind, alike in kinds.items():
        detail = alike[0]["problem"].partition(": ")[2]
        if step == "grouping":
            lines.append(f"Some answers are not grouped ({kind}): {detail}")
        else:
            runs = ", ".join(each["run_id"] for each in alike[:_RUNS_NAMED])
            more = ", and more in `ask_spend`" if alike[_RUNS_NAMED:] else ""
            lines.append(
                f"No answer for {plural(len(alike), 'run')} ({kind}): {runs}{more}. "
                f"The first: {detail}"
            )
    return lines
