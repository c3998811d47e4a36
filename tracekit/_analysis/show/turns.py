"""A run's conversation as turns, in the order in which it is read."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence

from tracekit._analysis.show.turn import Turn
from tracekit._analysis.show.values import parse
from tracekit._sql import Connection, queries


def turns_by_run(connection: Connection, run_ids: Sequence[str]) -> dict[str, list[Turn]]:
    found = defaultdict(list)
    rows = connection.execute(queries.text("show/turns"), {"runs": list(run_ids)})
    for run_id, *columns in rows.fetchall():
        found[run_id].append(Turn(*columns))
    return {run_id: _nested(found[run_id]) for run_id in run_ids}


def _nested(turns: list[Turn]) -> list[Turn]:
    """Keeps each sub-agent's turns together, though agents that run side by side interleave."""
    agents = {turn.agent_id: turn for turn in turns if turn.kind == "agent"}
    inner = {agent_id for agent_id, agent in agents.items() if agent.other_agent_id}
    by_agent: dict[str | None, list[Turn]] = defaultdict(list)
    has_peers = len(agents) - len(inner) > 1
    for turn in turns:
        if has_peers and turn.kind in ("system", "user") and turn.agent_id in agents:
            turn.to_agent = agents[turn.agent_id].speaker
        owner = turn.other_agent_id if turn.kind == "agent" else turn.agent_id
        if turn.kind != "agent" or owner:
            by_agent[owner if owner in inner else None].append(turn)
    own = {owner: _with_handoffs(_with_requests(each)) for owner, each in by_agent.items()}

    ordered = []
    acting = None
    pending = [(0, turn) for turn in reversed(_with_delegations(own.get(None, []), own))]
    while pending:
        depth, turn = pending.pop()
        turn.depth = depth
        ordered.append(turn)
        if not turn.is_silent:
            turn.takes_over = turn.kind == "tool" and acting != [turn.agent_id]
            acting = [turn.agent_id] if turn.kind in ("assistant", "tool") else None
        if turn.kind == "agent":
            below = _with_delegations(own.get(turn.agent_id, []), own)
            pending += [(depth + 1, each) for each in reversed(below)]
    return ordered


def _with_requests(turns: Iterable[Turn]) -> list[Turn]:
    """Gives a turn to each call that a reply asked for and the trace does not show otherwise."""
    result = []
    answered: set[Turn] = set()
    by_id: dict[str, list[Turn]] = defaultdict(list)
    replies: dict[str | None, Turn] = {}
    latest: dict[str | None, dict[str | None, list[Turn]]] = {}
    for turn in turns:
        result.append(turn)
        if turn.kind == "assistant":
            by_name: dict[str | None, list[Turn]] = defaultdict(list)
            latest[turn.agent_id] = by_name
            requests = _requests(turn)
            turn.calls_tools = bool(requests)
            replies[turn.agent_id] = turn
            result += requests
            by_id |= {request.call_id: [] for request in requests if request.call_id}
            for request in reversed(requests):
                by_name[request.tool_name].append(request)
                by_id[request.call_id or ""].append(request)
        elif turn.kind == "agent" and turn.other_agent_id in replies:
            replies[turn.other_agent_id].calls_tools = True
        elif turn.kind == "tool":
            if turn.agent_id in replies:
                replies[turn.agent_id].calls_tools = True
            named = latest.get(turn.agent_id, {})
            choices = [by_id[turn.call_id]] if turn.call_id else []
            choices += [named.get(turn.tool_name, [])] if turn.tool_name else named.values()
            if asked := _first_open(choices, answered):
                answered.add(asked)
                turn.arguments = turn.arguments or asked.arguments
                turn.tool_name = turn.tool_name or asked.tool_name
    return [turn for turn in result if turn not in answered]


def _first_open(stacks: Iterable[list[Turn]], answered: set[Turn]) -> Turn | None:
    for stack in stacks:
        while stack:
            if (request := stack.pop()) not in answered:
                return request
    return None


def _requests(reply: Turn) -> list[Turn]:
    # A recorder passes on whatever its caller gave it, such as a provider's own shape.
    listed, reply.arguments = json.loads(reply.arguments or "[]"), None
    requests = [
        each | (each["function"] if isinstance(each.get("function"), dict) else {})
        for each in (listed if isinstance(listed, list) else [listed])
        if isinstance(each, dict)
    ]
    return [
        Turn(
            "tool",
            reply.position,
            agent_id=reply.agent_id,
            speaker=reply.speaker,
            tool_name=_as_text(request.get("name")),
            arguments=_as_text(request.get("arguments")),
            call_id=_as_text(request.get("id")),
        )
        for request in requests
    ]


def _as_text(value: object) -> str | None:
    return value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)


def _with_handoffs(turns: list[Turn]) -> list[Turn]:
    """A hand-off is often a message too: the sender's last, or the receiver's first."""
    first_heard: dict[str | None, Turn] = {}
    for turn in turns:
        if turn.kind == "user":
            first_heard.setdefault(turn.agent_id, turn)
    result: list[Turn] = []
    last_said = None
    for turn in turns:
        if turn.kind == "handoff":
            twin = first_heard.get(turn.agent_id) if turn.subject == "delegation" else last_said
            if twin and not twin.is_handoff and _said(turn) and _said(twin) == _said(turn):
                twin.handoff_event_id, twin.subject = turn.event_id, turn.subject
                twin.speaker, twin.to_agent = turn.speaker, turn.to_agent
                continue
            if result and _asks_for(result[-1], turn):
                request = result.pop()
                turn.tool_name, turn.arguments = request.tool_name, request.arguments
        elif turn.kind in ("assistant", "answer", "critique"):
            if turn.kind == "critique" and last_said and _said(last_said) == _said(turn):
                continue
            last_said = turn
        result.append(turn)
    return result


def _asks_for(request: Turn, handoff: Turn) -> bool:
    """Some frameworks hand off through a tool that is named after the receiver, and never run."""
    receiver = (handoff.to_agent or "").lower().replace(" ", "_")
    named = bool(receiver) and receiver in (request.tool_name or "").lower()
    return named and request.kind == "tool" and request.event_id is None


def _with_delegations(turns: list[Turn], by_agent: dict[str | None, list[Turn]]) -> list[Turn]:
    """A delegating call opens its agent's turn, and what it returned follows that agent."""
    calls = {turn.event_id: turn for turn in turns if turn.kind == "tool" and turn.event_id}
    claimed = {
        turn: calls.pop(turn.other_event_id)
        for turn in turns
        if turn.kind == "agent" and turn.other_event_id in calls
    }
    taken = set(claimed.values())
    # Spans may lie between a call and its agent. Calls and agents then pair in order.
    waiting: list[Turn] = []
    for turn in turns:
        if turn.kind == "assistant":
            waiting = []
        elif turn.kind == "tool" and turn.call_seq is None and turn not in taken:
            waiting.append(turn)
        elif turn.kind == "agent" and turn not in claimed and waiting:
            claimed[turn] = waiting.pop(0)
            taken.add(claimed[turn])

    result = []
    for turn in turns:
        if turn not in taken:
            result.append(turn)
        if call := claimed.get(turn):
            said = {_said(each) for each in by_agent.get(turn.agent_id, []) if each.is_handoff}
            turn.tool_name = call.tool_name
            turn.arguments = None if _holds_only(call.arguments, said) else call.arguments
            call.arguments = None
            call.repeats = not call.failed and _holds_only(call.text, said)
            result += [call] if call.seq is not None or call.text is not None else []
    return result


def _holds_only(text: str | None, said: set[str]) -> bool:
    value = parse(text)
    parts = value.values() if isinstance(value, dict) else [value or ""]
    return (text or "").strip() in said or all(
        isinstance(part, str) and part.strip() in {"", *said} for part in parts
    )


def _said(turn: Turn) -> str:
    return (turn.text or "").strip()
