"""The run that holds wrapped calls which are made while no run is open."""

import atexit
import contextvars
import os
import sys
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from tracekit.recorder._context import Context, Scope

if TYPE_CHECKING:
    from tracekit.recorder._recorder import Recorder


class ProgramRun:
    """It starts at the first such call, is named after the program, and ends when that does."""

    def __init__(self, recorder: "Recorder", context: Context) -> None:
        self._recorder = recorder
        self._context = context
        self._lock = threading.RLock()
        # By process, since a forked child must not go on writing its parent's run.
        self._agents: dict[int, Scope] = {}

    def caller(self) -> Scope:
        with self._lock:
            if self._context.in_run:
                return self._context.parent(of_call=True)
            if (process := os.getpid()) not in self._agents:
                self._agents[process] = contextvars.Context().run(self._start)
            return self._agents[process]

    def _start(self) -> Scope:
        program = Path(sys.argv[0])
        name = (program.parent.name if program.stem == "__main__" else program.stem).lstrip("-")
        blocks = ExitStack()
        blocks.enter_context(self._recorder.run(name or "python"))
        blocks.enter_context(self._recorder.agent("agent"))
        atexit.register(_end, blocks, os.getpid())
        return self._context.detach()


def _end(blocks: ExitStack, process: int) -> None:
    if process == os.getpid():
        # An interactive session outlives its exceptions; a script's last one ended it.
        error = None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)
        blocks.__exit__(error and type(error), error, None)
