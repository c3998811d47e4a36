"""Where a log was cut, its reading has loose ends that the next piece ties up."""

from collections import defaultdict

from tracekit._ingest.merging.reading import AGENT_TYPES, Event, Reading


def mend_seams(reading: Reading, only_old: set[Event], only_new: set[Event]) -> None:
    """The sets have the events that came from only one of the two readings."""
    sides = dict.fromkeys(only_old, "old") | dict.fromkeys(only_new, "new")
    by_agent: defaultdict[Event | None, list[Event]] = defaultdict(list)
    events = reading.events()
    for event in events:
        owner = event.parent.parent if event.parent and event.is_answer else event.parent
        if owner and owner.type in AGENT_TYPES and event.type != "worker_start":
            by_agent[owner].append(event)
    for own in by_agent.values():
        _join_results(own, sides)
        _join_messages(own, sides)
        _keep_one_end(own, sides)
    reading.arrange(events)


def _join_results(events: list[Event], sides: dict[Event, str]) -> None:
    """A result whose call was in another piece answers that call."""
    calls: dict[str, Event] = {}
    for event in events:
        if event.type == "tool_call":
            calls[str(event.payload.get("tool_call_id"))] = event
        elif event.type == "tool_result" and not event.is_answer and event in sides:
            call_id = event.payload.get("tool_call_id")
            call = calls.get(str(call_id))
            if call_id is None or call is None or sides.get(call) == sides[event]:
                continue
            if call.answer:
                event.give_way_to(call.answer)
            else:
                event.parent, call.answer = call, event
                event.rewrite({"tool_name": call.payload.get("tool_name")} | event.payload)


def _join_messages(events: list[Event], sides: dict[Event, str]) -> None:
    """What an agent was told last is, in a longer reading, a part of its next request."""
    requests = [event for event in events if event.type in ("llm_call", "messages")]
    for place, event in enumerate(requests):
        if event.type != "messages":
            continue
        before = [each for each in requests[max(place - 1, 0) : place] if each in sides]
        others = [each for each in before if sides[each] != sides.get(event)]
        for other in requests[place + 1 : place + 2] + others:
            if not other.successor and _holds(other, event):
                if other.type == event.type:
                    event.give_way_to(other)
                else:
                    event.successor = other
                break


def _holds(request: Event, said: Event) -> bool:
    held = request.payload.get("messages") or []
    # The words of a reply that had not been counted yet.
    reply = {"role": "assistant", "content": request.answer and request.answer.payload.get("text")}
    is_reread = said.version < request.version
    is_reread |= request.type == said.type and request.at == said.at
    return is_reread or all(each in held or each == reply for each in said.payload["messages"])


def _keep_one_end(events: list[Event], sides: dict[Event, str]) -> None:
    """An agent ends as the reading with its last step says."""
    ends = {sides.get(event): event for event in events if event.is_end}
    steps = [event for event in events if not (event.is_end or event.successor)]
    side = sides.get(steps[-1]) if steps else None
    kept = ends.get(side) if side else ends.get("new") or ends.get("old")
    for end in ends.values():
        if kept is None:
            end.drop()
        elif end is not kept:
            end.give_way_to(kept)
