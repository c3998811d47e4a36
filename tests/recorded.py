"""Reads what the recorder wrote, without the store."""

import json
import re
from pathlib import Path

from jsonschema import Draft202012Validator

ROOT = Path(__file__).parent.parent
SCHEMA = Draft202012Validator(json.loads((ROOT / "schemas/event.schema.json").read_text()))


def read(path, *, validate=True):
    lines = Path(path).read_bytes().decode().split("\n")
    assert lines.pop() == ""
    events = [json.loads(line, parse_constant=_not_json) for line in lines]
    for event in events if validate else ():
        SCHEMA.validate(event)
    return events


def payloads(events, event_type):
    return [event["payload"] for event in events if event["event_type"] == event_type]


def shape(events):
    """Each event as "type < its parent's type"."""
    types = {event["event_id"]: event["event_type"] for event in events}
    return [f"{e['event_type']} < {types.get(e['parent_event_id'])}" for e in events]


def owners(events, event_type, field):
    """For each event of a type, one of its fields and the name of the agent above it."""
    by_id = {event["event_id"]: event for event in events}

    def agent_above(event):
        parent = by_id[event["parent_event_id"]]
        return (
            parent["payload"].get("name") or parent["payload"].get("worker") or agent_above(parent)
        )

    return {e["payload"][field]: agent_above(e) for e in events if e["event_type"] == event_type}


def doc_examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def _not_json(constant):
    raise AssertionError(f"{constant} is not JSON")
