"""The conversation and the user that a span belongs to. They become labels of its run."""

from tracekit._derive.spans.values import Record, as_text, parsed, record

_SESSION_NAMES = ("session_id", "sessionId", "thread_id", "conversation_id")
_USER_NAMES = ("user_id", "userId")
# Libraries that pass on the program's own metadata, under these prefixes.
_PREFIXES = ("traceloop.association.properties.", "ai.telemetry.metadata.", "langsmith.metadata.")
# A label's attributes, the best first, and its names in such metadata.
_LABELS = {
    "session_id": (("session.id", "langfuse.session.id", "gen_ai.conversation.id"), _SESSION_NAMES),
    "user_id": (("user.id", "langfuse.user.id", "enduser.id"), _USER_NAMES),
}
_KEYS = {
    label: (*keys, *(prefix + name for prefix in _PREFIXES for name in names))
    for label, (keys, names) in _LABELS.items()
}
_ALL_KEYS = frozenset({"metadata"}.union(*_KEYS.values()))


def identities(attributes: Record, resource: Record) -> Record:
    if _ALL_KEYS.isdisjoint(attributes) and _ALL_KEYS.isdisjoint(resource):
        return {}
    stated, metadata = resource | attributes, record(parsed(attributes.get("metadata")))
    found = {}
    for label, (_, names) in _LABELS.items():
        values = (*map(stated.get, _KEYS[label]), *map(metadata.get, names))
        found[label] = next(filter(None, map(as_text, values)), None)
    return found
