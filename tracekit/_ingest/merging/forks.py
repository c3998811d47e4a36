"""Gives history back to its original, from a fork that was stored before it."""

from tracekit._ingest.merging.reading import Event, Reading, calls_in
from tracekit.formats._internal import MISSING_LOG


def give_up(fork: Reading, original: Reading) -> dict[Event, Event]:
    """Takes the original's calls out of the fork. Returns the original's event for each step."""
    theirs = {call.source_id: call for call in original.calls}
    copies = {call: theirs[call.source_id] for call in fork.calls if call.source_id in theirs}
    steps = {_place(event): event for event in original.events() if event.turn}
    moved = {
        event: steps.get(_place(event), copies[event.turn])
        for event in fork.events()
        if event.turn in copies and not event.is_end and event.type != "worker_start"
    }
    if not copies:
        return {}
    fork.remove(set(copies))
    root, own = fork.root, calls_in(fork.lanes[fork.root])
    names = set(original.root.payload.get("claims", []))
    claims = [name for name in root.payload.get("claims", []) if name not in names]
    root.rewrite(root.payload | {"claims": claims})
    if own and (agent := own[0].parent):
        asked = (each for each in own[0].payload["messages"] if each["role"] == "user")
        prompt = next((each.get("content") for each in asked if "name" not in each), None)
        root.rewrite(root.payload | {"task_prompt": prompt})
        agent.rewrite(agent.payload | {"prompt": prompt})
        root.at = agent.at = own[0].at
    is_whole = all(calls_in(lane) for start, lane in fork.lanes.items() if start is not root)
    for event in fork.summary:
        if event.type == "totals" or (is_whole and event.payload.get("subject") == MISSING_LOG):
            event.drop()
    fork.arrange(fork.events())
    # It is no longer what any file gave.
    fork.marks["digest"] = ""
    return {event: twin for event, twin in moved.items() if event.successor}


def _place(event: Event) -> tuple[object, ...]:
    return event.turn and event.turn.source_id, event.type, str(event.payload.get("tool_call_id"))
