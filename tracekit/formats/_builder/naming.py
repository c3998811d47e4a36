"""Names runs, so that one that is read again is found again, and two are never taken for one."""

import hashlib
import json
import re
from collections import Counter
from functools import cached_property
from typing import NamedTuple

from tracekit.formats._io.log import Log

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LENGTH = 20


class Names(NamedTuple):
    run_id: str
    # If `run_id` depends on content that may grow, a name that does not.
    lasting_id: str | None = None
    # Ties a partial copy to a whole one elsewhere. Whole runs that share it stay apart.
    opening_id: str | None = None


class Naming:
    """Names the runs of one log."""

    def __init__(self, log: Log, format_name: str) -> None:
        self._log = log
        self._format = format_name
        self._counts: Counter[str] = Counter()
        self._first_run: str | None = None

    def next(self, key: object, identity: object, content: object, opening: object) -> Names:
        log = self._log
        record = log._record
        # Format version 1 named every such record by its content, whatever had written it.
        is_transcript = (
            isinstance(record, dict)
            and not log._is_inner
            and any(isinstance(record.get(field), list) for field in ("messages", "traj"))
        )
        if identity is not None and content is None and not is_transcript:
            lasting = self._lasting(identity)
            # Such a run may be read as a transcript next time, and must be found then.
            return Names(lasting, None if isinstance(identity, str) else lasting)
        if content is not None and not is_transcript:
            start = name = _digest(content)
        else:
            start, name = self._start, _digest(record if is_transcript or key is None else key)
        if identity is None and opening is not None:
            identity = [self._place, opening]
        elif identity is None and log._is_inner:
            # The document's start takes in its items, and so changes as they grow.
            self._first_run = self._first_run or _digest(record)
            identity = [self._place, self._first_run, name]
        named = f"{start}{name}{self._counted(name)}"
        return Names(
            hashlib.sha256(named.encode()).hexdigest()[:_LENGTH],
            None if identity is None else self._lasting(identity),
            None if opening is None else _digest([self._format, opening])[:_LENGTH],
        )

    @cached_property
    def _start(self) -> str:
        return _digest(self._log._first_record or self._log.first)

    @cached_property
    def _place(self) -> str:
        return str(self._log.path.absolute().parent / self._log.name)

    def _lasting(self, identity: object) -> str:
        if isinstance(identity, str) and _UUID.fullmatch(identity):
            lasting = identity
        else:
            lasting = _digest([self._format, identity])[:_LENGTH]
        count = self._counted(lasting)
        return lasting if count == 1 else _digest([lasting, count])[:_LENGTH]

    def _counted(self, name: str) -> int:
        self._counts[name] += 1
        return self._counts[name]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
