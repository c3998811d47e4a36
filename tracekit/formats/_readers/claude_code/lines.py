"""The lines of one Claude Code log, as threads. A reply is spread over several lines."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from tracekit.formats import Incident, Log, Message, Usage, normalise, read_usage
from tracekit.formats._readers.claude_code.endings import ending_after
from tracekit.formats._readers.claude_code.stream_counts import StreamCounts
from tracekit.formats.documents import joined
from tracekit.formats.fields import Record, amount, first, objects, section, word
from tracekit.formats.threads import HARNESS, Reply, Thread

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# Reminders and the editor's state can also stand before words that the user did type.
_INJECTED = re.compile(
    r"\s*<(?:command-|local-command-|bash-std|task-notification>)|.*\n<task-id>"
    r"|(?:\s*<(system-reminder|ide_\w+)>(?>[\s\S]*?</\1>|[\s\S]*))+\s*\Z"
)
_INTERRUPTED = "[Request interrupted by user"
# Anthropic's ids are longer than this. A gateway's shorter ones may recur.
_UNIQUE_ID = 20
_LABELS = {"project": "cwd", "git_branch": "gitBranch", "version": "version"}
_TITLES = ("customTitle", "aiTitle")
_SETTING = ("forkedFrom", "sessionId", "session_id", *_LABELS.values(), *_TITLES)
_SUB_AGENT_FIELDS = ("parent_tool_use_id", "toolUseResult", "tool_use_result")


@dataclass
class Lines:
    # A thread's key is None for the conversation itself.
    threads: dict[str | None, Thread] = field(default_factory=dict)
    sessions: dict[str, None] = field(default_factory=dict)
    # By the session that lines say they were first written in, the time of the first one.
    began_at: dict[str | None, str] = field(default_factory=dict)
    labels: Record = field(default_factory=dict)
    # By sub-agent: the call that started it, and the final usage of its last reply.
    started_by: dict[str | None, str | None] = field(default_factory=dict)
    last_usage: dict[str | None, Usage | None] = field(default_factory=dict)
    # What the log says that the whole conversation cost, if no reply came after that.
    totals: Record = field(default_factory=dict)
    # The line that says why the run stopped short, if it did not go on after that.
    ending: Record = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)

    def session(self, log: Log) -> str:
        stem = log.name.removesuffix(".jsonl")
        is_named = stem in self.sessions or _UUID.fullmatch(stem) or not self.sessions
        return stem if is_named else next(reversed(self.sessions))


def read_lines(*pieces: Log) -> Lines:
    lines = Lines()
    said: dict[str | None, list[Record]] = defaultdict(list)
    chains: dict[str | None, str | None] = {}
    stream, last_setting = StreamCounts(), None
    for line in _with_own_calls(joined(pieces)):
        kind, uuid = line.get("type"), word(line, "uuid")
        if uuid and uuid in chains:
            continue
        chains[uuid] = chain = _chain(line, chains)
        # Most lines repeat these fields, and say nothing else that is needed.
        if (setting := tuple(map(line.get, _SETTING))) != last_setting:
            _note_setting(line, lines)
            last_setting = setting if word(line, "timestamp") else None
        if "agentId" in section(line, "data") or not line.keys().isdisjoint(_SUB_AGENT_FIELDS):
            _note_sub_agent(line, lines)
        if kind in ("cost-state", "result", "assistant"):
            lines.totals = {} if kind == "assistant" else line
        elif not (
            "message" in line or "attachment" in line or "session_id" in line or kind == "system"
        ):
            continue  # Most lines only report progress.
        lines.ending = ending_after(line, lines.ending)
        stream.take(line)
        if kind in ("user", "assistant") and section(line, "message"):
            # A tool's result is kept a second time for display, and may be large.
            said[chain].append(line | {"toolUseResult": None} if "toolUseResult" in line else line)
        elif section(line, "attachment").get("type") == "queued_command":
            message = {"role": "user", "content": line["attachment"].get("prompt")}
            said[chain].append(line | {"type": "user", "message": message})
        elif kind == "system" and _incident(line):
            said[chain].append(line)
        elif "usage" in section(line, "message"):
            lines.unread.append(f"a line of the type {word(line, 'type')}")
    stream.correct()
    lines.threads = {chain: _thread(own) for chain, own in said.items()}
    return lines


def _with_own_calls(lines: Iterable[Record]) -> Iterator[Record]:
    """A call that Claude Code makes for itself is two attachments. The second becomes a reply."""
    model, is_replied = None, False
    for line in lines:
        if (
            "attachment" not in line
            or (call := section(line, "attachment")).get("type") != "model_call"
        ):
            is_replied |= line.get("type") == "assistant"
        elif "sent" in call:
            model, is_replied = word(section(call, "sent"), "model"), False
        elif section(came := section(call, "came"), "usage") and not is_replied:
            source = word(call, "source")
            purpose = "compaction" if source == "compact" else source
            reply = {"type": "assistant", "message": {"model": model} | came, "purpose": purpose}
            line = line | reply | {"requestId": came.get("requestId")}
        yield line


def _chain(line: Record, chains: dict[str | None, str | None]) -> str | None:
    """Version 1 keeps sub-agents in their caller's log, each as a chain of lines."""
    if not line.get("isSidechain"):
        return word(line, "parent_tool_use_id") if "parent_tool_use_id" in line else None
    parent = word(line, "parentUuid", "logicalParentUuid")
    return word(line, "agentId") or (parent and chains.get(parent)) or word(line, "uuid")


def _note_setting(line: Record, lines: Lines) -> None:
    origin = word(section(line, "forkedFrom"), "sessionId")
    own = word(line, "sessionId", "session_id")
    for session in filter(None, (origin, own)):
        lines.sessions[session] = lines.sessions.pop(session, None)
    if at := word(line, "timestamp"):
        lines.began_at.setdefault(origin or own, at)
    for label, key in _LABELS.items():
        if value := word(line, key):
            lines.labels.setdefault(label, value)
    if title := word(line, *_TITLES):
        lines.labels["title"] = title


def _note_sub_agent(line: Record, lines: Lines) -> None:
    result = section(line, "toolUseResult", "tool_use_result")
    if call_id := word(line, "parent_tool_use_id"):
        lines.started_by[call_id] = call_id
    elif agent := word(result, "agentId"):
        block = next(iter(objects(section(line, "message").get("content"))), {})
        lines.started_by.setdefault(agent, word(block, "tool_use_id"))
        lines.last_usage[agent] = read_usage(result.get("usage"))
    elif agent := word(section(line, "data"), "agentId"):
        lines.started_by.setdefault(agent, word(line, "parentToolUseID"))


def _thread(lines: list[Record]) -> Thread:
    replies = _replies(lines)
    thread, asked_at = Thread(), None
    purposes = {word(line, "purpose") for line in lines if line["type"] == "assistant"}
    thread.name = purposes.pop() if len(purposes) == 1 else None
    for line in lines:
        at = word(line, "timestamp")
        if line["type"] == "system":
            thread.steps.append(Message("system", at=at, incident=_incident(line)))
        elif line["type"] == "user":
            asked_at = at
            for said in normalise([{"role": "user"} | line["message"]]):
                is_stop = said.role == "user" and (said.text or "").startswith(_INTERRUPTED)
                is_flagged = line.get("isMeta") or line.get("isCompactSummary")
                is_injected = is_flagged or is_stop or _INJECTED.match(said.text or "")
                said.name = HARNESS if is_injected and said.role == "user" else said.name
                said.incident = Incident("interrupted", "by the user") if is_stop else None
                said.at = at
                thread.steps.append(said)
        elif line["message"].get("model") == "<synthetic>":
            # Claude Code's own words in the model's place.
            text = next(normalise([{"role": "assistant"} | line["message"]])).text
            is_error = first(line, "isApiErrorMessage", "is_api_error_message", "error")
            incident = Incident("provider_error", text) if is_error else None
            thread.steps.append(Message("system", text, HARNESS, at=at, incident=incident))
            thread.error = text if is_error else thread.error
        elif found := replies.get(id(line)):
            # A prompt of another day was not what sent this request.
            is_prompt = asked_at and at and at[:10] == asked_at[:10] and asked_at <= at
            thread.steps += _reply(*found, asked_at if is_prompt else None)
            thread.error = asked_at = None
    return thread


def _incident(line: Record) -> Incident | None:
    if line.get("subtype") == "compact_boundary":
        trigger = word(section(line, "compactMetadata", "compact_metadata"), "trigger")
        return Incident("compaction", trigger)
    if line.get("subtype") in ("api_error", "api_retry"):
        error = section(line, "error")
        while inner := section(error, "error"):
            error = inner
        return Incident("provider_error", word(error, "message", "type") or word(line, "error"))
    return None


def _replies(lines: list[Record]) -> dict[int, tuple[list[Record], bool]]:
    """By a reply's first line: all its lines, and whether an earlier reply had the same id.

    A gateway may give every reply one id. Tool results may also stand between the lines of one
    reply, so what tells a new request is another input count.
    """
    replies: dict[int, tuple[list[Record], bool]] = {}
    by_request: dict[tuple[object, int | None], list[Record]] = {}
    # Lines that are not in `by_request` yet. Few names recur, and reading a usage is slow.
    unfiled: defaultdict[object, list[tuple[Record, list[Record]]]] = defaultdict(list)
    latest: dict[object, tuple[list[Record], int]] = {}
    asked = 0
    for line in lines:
        if line["type"] != "assistant":
            asked += line["type"] == "user"
            continue
        name = (_reply_id(line) or id(line), word(line, "requestId", "request_id"))
        parts, asked_then = latest.get(name, (None, asked))
        if asked_then != asked and ((sent := _sent(line)) or not _is_unique(_reply_id(line))):
            by_request |= {(name, _sent(each)): own for each, own in unfiled.pop(name)}
            parts = by_request.get((name, sent)) if sent else None
        if parts is None:
            parts = []
            replies[id(line)] = parts, name[0] in latest
        parts.append(line)
        unfiled[name].append((line, parts))
        latest[name] = latest[name[0]] = parts, asked
    return replies


def _sent(line: Record) -> int | None:
    return (read_usage(_usage(line)) or Usage()).input or None


def _is_unique(reply_id: str | None) -> bool:
    return len(reply_id or "") >= _UNIQUE_ID


def _reply_id(line: Record) -> str | None:
    return word(line["message"], "id") or word(line, "requestId", "uuid")


def _reply(lines: list[Record], id_recurs: bool, started_at: str | None) -> list[Message | Reply]:
    # Each line repeats the usage, with the output so far.
    fullest = max(reversed(lines), key=lambda line: amount(_usage(line).get("output_tokens")) or 0)
    blocks: list[object] = []
    for line in lines:
        content = line["message"].get("content") or []
        # Some versions write the reply so far on each line, and others only what is new.
        new = content if isinstance(content, list) else [{"type": "text", "text": content}]
        blocks += new[len(blocks) :] if new[: len(blocks)] == blocks else new
    message, *results = normalise([fullest["message"] | {"role": "assistant", "content": blocks}])
    message.at = word(lines[-1], "timestamp")
    message.tool_calls = list({each.id or id(each): each for each in message.tool_calls}.values())
    if (cost := amount(fullest.get("costUSD"))) is not None:
        message.usage = replace(message.usage or Usage(), cost_usd=cost)
    name = _reply_id(fullest) or str(message.at)
    if id_recurs or not _is_unique(name):
        name += f":{message.usage and message.usage.input}"
    # A tool runs as soon as its own block is written, while the reply may go on.
    began = {
        word(block, "id"): word(line, "timestamp")
        for line in reversed(lines)
        for block in objects(line["message"].get("content"))
    }
    return [Reply(name, message, started_at, tools_at=dict(began)), *results]


def _usage(line: Record) -> Record:
    return section(line["message"], "usage")
