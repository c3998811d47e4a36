"""A fork's log starts with a copy of its original's. The copied replies count in the original."""

from contextlib import suppress
from functools import partial
from itertools import islice

from tracekit.formats import BadRecord, Log, Run
from tracekit.formats._readers.claude_code import files
from tracekit.formats._readers.claude_code.lines import Lines, read_lines
from tracekit.formats.documents import files_under
from tracekit.formats.fields import parse_record, word
from tracekit.formats.threads import Reply, Thread

# Of logs that share a reply, the lowest made it: by when it was forked, and then by who replied
# first where they part. It ends with the session and the log's name.
Rank = tuple[str, list[str], str, str]

_NEVER = "9999"
_OPENING_LINES = 50
_LONGEST_LINE = 2**24


def drop_copies(run: Run, log: Log, lines: Lines, session: str, main: Thread) -> bool:
    """Returns whether the conversation began in this log."""
    run.forked_at = _forked_at(lines, session, main)
    rank = _rank(log, lines, session, main)
    relatives = [files.session_log(log, other) for other in lines.sessions if other != session]
    makers = [_makers(log, (each.name,)) for each in relatives if each]
    # A conversation that holds its first reply has no original to look for.
    if main.replies and not run.claim(main.replies[0].name, free=False):
        makers.append(_makers(log, _same_opening(log)))
    seen: set[str] = set()

    def is_own(reply: Reply) -> bool:
        is_new = reply.name not in seen
        seen.add(reply.name)
        maker = min((each.get(reply.name, rank) for each in makers), default=rank)
        is_copy = maker[2] != session and maker < rank
        if is_copy:
            originals.add(maker[3])
        # History goes to its original if that is at hand, and else to the first run that has it.
        return is_new and run.claim(reply.name, free=not is_copy)

    originals: set[str] = set()
    is_whole = main.keep(is_own)
    for thread in lines.threads.values():
        thread.keep(is_own)
    for name in originals:
        # This log is to be read again if that one goes.
        log.neighbour(name)
    return is_whole


def _forked_at(lines: Lines, session: str, main: Thread) -> str | None:
    """A copy names its original, or has replies from before the log's first line."""
    began_at = lines.began_at.get(session)
    if set(lines.sessions) - {session}:
        return began_at or _NEVER
    first = next((reply.message.at for reply in main.replies), None)
    return began_at if began_at and first and str(first) < began_at else None


def _rank(log: Log, lines: Lines, session: str, main: Thread) -> Rank:
    times = [str(reply.message.at) for reply in main.replies]
    return _forked_at(lines, session, main) or "", times, session, log.name


def _makers(log: Log, names: tuple[str, ...]) -> dict[str, Rank]:
    """For each reply in these logs, the rank of the one that made it."""

    def read() -> dict[str, Rank]:
        found = []
        for other in filter(None, map(log.neighbour, names)):
            lines = read_lines(other)
            rank = _rank(other, lines, lines.session(other), lines.threads.get(None, Thread()))
            replies = [reply.name for thread in lines.threads.values() for reply in thread.replies]
            found.append((rank, replies))
        return {name: rank for rank, replies in sorted(found, reverse=True) for name in replies}

    return log.once(("claude replies", log.path.parent, names), read, watch=False) if names else {}


def _same_opening(log: Log) -> tuple[str, ...]:
    """The logs of this folder that start with this one's first message, if there are others."""

    def index() -> dict[str, tuple[str, ...]]:
        families: dict[str, list[str]] = {}
        for file in files_under(log, ".", depth=0):
            is_log = file.name.endswith(".jsonl") and not files.is_sub_agent(file)
            if is_log and (opening := _opening(file)):
                families.setdefault(opening, []).append(file.name)
        shared = (tuple(names) for names in families.values() if len(names) > 1)
        return {name: names for names in shared for name in names}

    return log.once(("claude openings", log.path.parent), index, watch=False).get(log.name, ())


def _opening(log: Log) -> str | None:
    with suppress(OSError, BadRecord), log.open() as stream:
        for text in islice(iter(partial(stream.readline, _LONGEST_LINE), b""), _OPENING_LINES):
            line = parse_record(text)
            if isinstance(line, dict) and line.get("type") in ("user", "assistant"):
                return word(line, "uuid")
    return None
