"""Sends jobs to the model side by side, within a budget."""

import math
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from threading import Event, Thread
from typing import Any

from tracekit._asking.jobs import Job
from tracekit._asking.prices import Price
from tracekit._asking.prompts import Fitted, Prompt
from tracekit._asking.questions import Question
from tracekit._asking.replies import Problem, Received, received
from tracekit._asking.results import Results, uninterrupted
from tracekit.errors import TracekitError
from tracekit.runner._models import OpenAIModel, ProviderError
from tracekit.supervision import BudgetExhausted, Reservation, TokenPool

# The pool counts whole units.
_UNITS_A_DOLLAR = 10**9
_SECONDS_AFTER_CTRL_C = 10
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|prompt is too long|too many (input )?tokens|code: 413", re.I
)
# What is left of these after the client's retries would meet every further call too.
_HOPELESS = re.compile("(Authentication|PermissionDenied|NotFound|APIConnection|RateLimit)Error")


@dataclass
class _Flight:
    job: Job
    fitted: Fitted
    reservation: Reservation
    replies: list[Received] = field(default_factory=list)
    done: bool = False


@dataclass
class Caller:
    model: OpenAIModel
    question: Question
    price: Price
    # Of a prompt. It shrinks if the server finds one too long.
    most_tokens: int
    concurrency: int
    max_cost: float | None
    results: Results

    def __post_init__(self) -> None:
        limit = None if self.max_cost is None else int(self.max_cost * _UNITS_A_DOLLAR)
        self._pool = TokenPool(limit)
        self._flights: list[_Flight] = []
        self._landed = Event()
        self._sends_schema = True

    def run(self, jobs: Iterable[Job], advance: Callable[[], None] = lambda: None) -> None:
        """Whatever ends this, the replies that have come are saved."""
        try:
            for job in jobs:
                while not (self.results.stopped or self._start(job)):
                    self._collect(advance)
                if self.results.stopped:
                    break
            while self._flights:
                self._collect(advance)
        except KeyboardInterrupt:
            self.results.stopped = "Interrupted."
            if self._flights:
                self.results.tell("Waiting for the calls under way. Ctrl-C again leaves them.")
            deadline = time.monotonic() + _SECONDS_AFTER_CTRL_C
            while self._flights and time.monotonic() < deadline:
                self._collect(advance)
            raise
        finally:
            self.results.save()

    def _start(self, job: Job) -> bool:
        if len(self._flights) >= self.concurrency:
            return False
        fitted = job.fitted(self.most_tokens)
        most = sum(self.price.of(p.tokens, self.model.max_tokens) or 0 for p in fitted.prompts)
        try:
            reservation = self._pool.reserve("ask", math.ceil(most * _UNITS_A_DOLLAR))
        except BudgetExhausted:
            # Calls under way usually give back most of what they hold.
            if not self._flights:
                self.results.stopped = (
                    "Stopped, since the next call could pass --max-cost with a reply of "
                    f"--max-tokens {self.model.max_tokens}."
                )
            return False
        self._flights.append(flight := _Flight(job, fitted, reservation))
        Thread(target=self._fly, args=[flight], daemon=True).start()
        return True

    def _collect(self, advance: Callable[[], None]) -> None:
        self._landed.wait(0.2)
        self._landed.clear()
        with uninterrupted():
            for flight in [each for each in self._flights if each.done]:
                self._flights.remove(flight)
                costs = [self.price.of_reply(each.reply) for each in flight.replies if each.reply]
                spent = math.ceil(sum(filter(None, costs)) * _UNITS_A_DOLLAR)
                held = flight.reservation
                self._pool.settle(held, held.tokens if None in costs else spent)
                about = (flight.job, self.question, self.model.name, self.price)
                self.results.add(*about, flight.replies, flight.fitted.left_out)
                advance()
        self.results.save_if_due()

    def _fly(self, flight: _Flight) -> None:
        try:
            while len(flight.replies) < len(flight.fitted.prompts):
                prompt = flight.fitted.prompts[len(flight.replies)]
                try:
                    flight.replies.append(received(self._send(prompt)))
                except ProviderError as error:
                    if flight.replies or not self._fit_again(flight, prompt, error):
                        raise
        except Exception as error:
            flight.replies.append(Received(None, Problem("failed", str(error))))
            if _HOPELESS.match(str(error)):
                self.results.stopped = "Stopped, since the server would fail further calls too."
        finally:
            flight.done = True
            self._landed.set()

    def _fit_again(self, flight: _Flight, prompt: Prompt, error: ProviderError) -> bool:
        """For a server that takes less than was thought. Returns whether to try again."""
        if not _TOO_LONG.search(f"{error} {getattr(error.__context__, 'code', '')}"):
            return False
        smaller = min(self.most_tokens, prompt.tokens * 2 // 3)
        try:
            flight.fitted = flight.job.fitted(smaller)
        except TracekitError:
            return False
        self.most_tokens = smaller
        return flight.fitted.prompts[0].tokens < prompt.tokens

    def _send(self, prompt: Prompt) -> str:
        request: dict[str, Any] = {"messages": prompt.messages}
        if self._sends_schema:
            form = {"name": "reply", "strict": True, "schema": prompt.schema}
            try:
                return self.model._body(
                    request | {"response_format": {"type": "json_schema", "json_schema": form}}
                )
            except ProviderError as error:
                if not re.search("response.format|json.schema|structured", str(error), re.I):
                    raise
                self._sends_schema = False
        return self.model._body(request)
