"""OpenCode: a session, with those of its sub-agents, is one run."""

from datetime import UTC, datetime

from tracekit.formats import Format, Log, RunBuilder
from tracekit.formats._readers.opencode import sources
from tracekit.formats._readers.opencode.messages import read_message
from tracekit.formats.fields import Record, amount, objects, section, word
from tracekit.formats.threads import Thread, record

_NAME = "opencode"


def _recognises(log: Log) -> bool:
    is_file = sources.is_export(log) or sources.is_output(log) or sources.is_database(log)
    return is_file or sources.storage_of(log) is not None


def _read(log: Log, runs: RunBuilder) -> None:
    infos: dict[str | None, Record] = {}
    threads: dict[str | None, Thread] = {}
    for session in sources.sessions(log):
        name = word(info := section(session, "info"), "id")
        messages = objects(session.get("messages"))
        infos[name] = info | {"forked_at": _forked_at(info, messages)}
        threads[name] = Thread(id=name)
        for message in messages:
            with log.guard():
                read_message(message, threads[name])
    workers = {name for name, info in infos.items() if word(info, "parentID")}
    for name in sorted(workers, key=str):
        # A sub-agent whose parent is in another file belongs to that run.
        _adopt(threads.setdefault(word(infos[name], "parentID"), Thread()), threads[name])
    # A fork comes after its original, which then keeps the history.
    for name in sorted(
        threads.keys() - workers, key=lambda n: (infos.get(n, {}).get("forked_at") or "", str(n))
    ):
        info = infos.get(name, {})
        with runs.run(identity=[name]) as run:
            run.forked_at = info.get("forked_at")
            run.labels = {"session_id": name, "project": word(info, "directory")}
            run.labels |= {key: word(info, key) for key in ("version", "title")}
            record(log, run, _NAME, threads[name], may_be_copied=True)


def _forked_at(info: Record, messages: list[Record]) -> str | None:
    """A fork has messages from before it was made."""
    began, first = (
        amount(section(each, "time").get("created"))
        for each in (info, section(next(iter(messages), {}), "info"))
    )
    if not (began and first and first < began < 1e13):
        return None
    return datetime.fromtimestamp(began / 1000, UTC).isoformat()


def _adopt(parent: Thread, worker: Thread) -> None:
    call = next((each for each in parent.workers if each.id == worker.id), None)
    if call:
        call.steps, call.error, call.unread = worker.steps, worker.error, worker.unread
        call.workers, call.output = worker.workers, None
    else:
        parent.workers.append(worker)


FORMAT = Format(
    _NAME,
    "OpenCode's sessions (~/.local/share/opencode), exports and JSON output",
    _recognises,
    _read,
    home=sources.storage_of,
    folders=("opencode/storage", "opencode/opencode.db"),
)
