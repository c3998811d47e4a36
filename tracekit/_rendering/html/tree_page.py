"""Lays out a run's tree and its ledger."""

from operator import itemgetter
from typing import Any

from markupsafe import Markup

from tracekit._analysis.ordering import grouped
from tracekit._analysis.show.details import Tree
from tracekit._rendering.figures import figure, seconds
from tracekit._rendering.formats import one_line
from tracekit._rendering.html.run_page import Frame
from tracekit._rendering.html.site import Site, words
from tracekit._sql import Row

_STOPS = {"kill": "killed", "depth_refused": "depth limit"}
_LONGEST_WAITS = 3


def render(site: Site, frame: Frame, tree: Tree) -> Markup:
    explanation = frame.run.explanation
    ends = ((step["start_s"] or 0.0) + (step["duration_s"] or 0.0) for step in tree.steps)
    incidents = grouped(frame.run.incidents, itemgetter("event_id"))
    # Of the rows that share an event, a failed one takes its incidents, or else the first.
    holders = sorted(tree.steps, key=lambda step: step["status"] != "failed")
    own = {id(step): incidents.pop(step["event_id"], []) for step in holders}
    waits = sorted(tree.steps, key=lambda step: -(step["critical_s"] or 0))[:_LONGEST_WAITS]
    # A framework's own spans can push the steps that matter far down.
    has_spans = any(step["kind"] == "span" for step in tree.steps)
    longest = waits[0]["event_id"] if has_spans else None
    drawn = {
        "steps": [_step(step, own[id(step)]) for step in tree.steps],
        "span": max(ends, default=0.0),
        "focus": _step_at(tree.steps, explanation["event_id"], explanation["agent_id"], longest),
        "payloadLink": site.link("payload", id=explanation["run_id"]),
    }
    return site.show(
        "tree",
        frame.answer,
        waits=[step for step in waits if step["critical_s"]],
        frame=frame,
        tree=tree,
        has_spans=has_spans,
        drawn=drawn,
        burn_down=_burn_down(site, frame.run.facts, tree),
    )


def event_ids(tree: Tree) -> list[str]:
    """The events that the tree can show. Those of plain calls, which are the many, come last."""
    steps = sorted(
        tree.steps, key=lambda step: (not step["findings"], step["kind"] in ("llm", "tool", "span"))
    )
    return list(dict.fromkeys(event_id for step in steps for event_id in _events_of(step)))


def _events_of(step: Row) -> list[str]:
    return list(dict.fromkeys(filter(None, (step["event_id"], step["end_event_id"]))))


def _step_at(steps: list[Row], *event_ids: str | None) -> int | None:
    """The place of the step that holds the first of these events that is drawn."""
    places = {event: place for place, step in enumerate(steps) for event in _events_of(step)}
    return next((places[event] for event in event_ids if event in places), None)


def _step(step: Row, incidents: list[Row]) -> list[Any]:
    """In the order of `readStep` in tree.js. A list is half the size of an object."""
    tokens = step["tokens"]
    below = step["subtree_tokens"] not in (None, tokens)
    return [
        step["depth"],
        step["kind"],
        one_line(step["name"] or "", 120),
        None if step["status"] == "ok" else step["status"],
        step["start_s"],
        step["duration_s"],
        "" if step["duration_s"] is None else seconds(step["duration_s"]),
        "" if tokens is None else figure("tokens", tokens),
        figure("tokens", step["subtree_tokens"]) if below else "",
        [_finding(text) for text in step["findings"]],
        _events_of(step),
        None if step["critical_s"] is None else seconds(step["critical_s"]),
        list(dict.fromkeys(words(row["kind"]) for row in incidents if not _is_status(row, step))),
    ]


def _is_status(incident: Row, step: Row) -> bool:
    """A row that is marked as failed need not say so twice."""
    return bool(step["status"] == "failed" and incident["kind"].endswith("_error"))


def _finding(text: str) -> str:
    kind, _, subject = text.partition(" ")
    return one_line(words(kind) + (subject and f": {subject}"), 80)


def _burn_down(site: Site, run: Row, tree: Tree) -> Row | None:
    """What is left of the pool after each entry or, without a pool, what has been spent."""
    pool = run["pool_tokens"]
    column, start = ("spent_so_far", 0) if pool is None else ("remaining", pool)
    levels = [start, *(entry[column] for entry in tree.ledger)]
    if all(level is None for level in levels[1:]):
        return None
    refusals = [entry for entry in tree.ledger if entry["status"] == "refused"]
    stops = [{"x": stop["after_seq"] + 0.5, "label": _STOPS[stop["kind"]]} for stop in tree.stops]
    return {
        "pool": pool,
        "colour": site.colour(run["architecture"]),
        "levels": levels,
        "notes": ["Start", *map(_entry_note, tree.ledger)],
        "refusals": [entry["seq"] for entry in refusals],
        "stops": stops + [{"x": entry["seq"], "label": "refused"} for entry in refusals[:1]],
    }


def _entry_note(entry: Row) -> str:
    agent = one_line(entry["agent"] or "The run", 40)
    if entry["status"] == "refused":
        return f"{agent} was refused {figure('tokens', entry['requested'])}"
    return f"{agent} spent {figure('tokens', entry['tokens'])}"
