"""OpenHands lists each call's tokens, cost and latency apart from its events."""

from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from tracekit.formats import Message, Usage, read_usage
from tracekit.formats.fields import Record, amount, objects, section, word
from tracekit.formats.threads import Reply, Thread, summed


def add_metrics(thread: Thread, ledgers: list[Record]) -> Usage | None:
    """Gives each reply its usage, and returns the stated total. A reply's name ends with its id."""
    calls = [call for ledger in ledgers for call in _calls(ledger)]
    by_id: defaultdict[str | None, deque[Record]] = defaultdict(deque)
    for call in calls:
        by_id[word(call, "response_id")].append(call)
    unnamed = []
    for reply in _replies(thread):
        if own := by_id[reply.name.partition(" ")[2]]:
            _complete(reply, own.popleft())
        elif not reply.message.usage:
            unnamed.append(reply)
    left = {id(call) for own in by_id.values() for call in own}
    others = [call for call in calls if id(call) in left]
    for reply, call in zip(unnamed, others, strict=False):
        _complete(reply, call)
    # Such as a condenser's calls, which leave no reply among the events.
    extra = Thread(name="other calls", id="other calls")
    for place, call in enumerate(others[len(unnamed) :], len(unnamed)):
        name = f"metrics {word(call, 'response_id') or place}"
        _complete(extra.add(Reply(name, Message("assistant"))), call)
    if extra.steps:
        thread.workers.append(extra)
    return summed(
        read_usage(
            section(each, "accumulated_token_usage") | {"cost": each.get("accumulated_cost")}
        )
        for each in ledgers
    )


def _replies(thread: Thread) -> Iterator[Reply]:
    yield from thread.replies
    for worker in thread.workers:
        yield from _replies(worker)


def _calls(ledger: Record) -> list[Record]:
    usages, costs = objects(ledger.get("token_usages")), objects(ledger.get("costs"))
    timed = objects(ledger.get("response_latencies"))
    latencies = {word(each, "response_id"): each.get("latency") for each in timed}
    # Costs have no ids, and a call that cost nothing has none.
    costs = costs if len(costs) == len(usages) else [{}] * len(usages)
    return [
        usage | {"cost": cost.get("cost"), "latency": latencies.get(word(usage, "response_id"))}
        for usage, cost in zip(usages, costs, strict=True)
    ]


def _complete(reply: Reply, call: Record) -> None:
    said = reply.message
    said.usage, said.model = said.usage or read_usage(call), said.model or word(call, "model")
    if said.usage:
        said.usage.cost_usd = amount(call["cost"])
    if latency := amount(call["latency"]):
        with suppress(ValueError, OverflowError):
            reply.started_at = datetime.fromisoformat(str(said.at)) - timedelta(seconds=latency)
