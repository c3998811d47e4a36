"""Runs a command, and prints its seconds, CPU seconds and peak bytes, with those of its workers.

Linux starts a child's peak memory at its parent's, so this is a small process of its own.
"""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

_LOOK_EVERY_S = 0.05
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
_PEAK_UNIT = 1 if sys.platform == "darwin" else 1024


def _resident_bytes(process: int) -> int:
    """The process's, and its children's own: they share its libraries. It is 0 without /proc."""

    def pages(process: object) -> list[int]:
        return list(map(int, Path(f"/proc/{process}/statm").read_text().split()[1:3]))

    with suppress(OSError):
        children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
        own = sum(resident - shared for resident, shared in map(pages, children))
        return (pages(process)[0] + own) * _PAGE_BYTES
    return 0


def main() -> None:
    def watch() -> None:
        while True:
            time.sleep(_LOOK_EVERY_S)
            peaks.append(_resident_bytes(child))

    silent = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    started, peaks = time.perf_counter(), list[int]()
    child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=silent)
    Thread(target=watch, daemon=True).start()
    _, status, usage = os.wait4(child, 0)
    seconds, peak = time.perf_counter() - started, max([usage.ru_maxrss * _PEAK_UNIT, *peaks])
    print([seconds, usage.ru_utime + usage.ru_stime, peak])
    sys.exit(os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    main()
