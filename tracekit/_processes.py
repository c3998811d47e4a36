"""Starts one of this package's modules as a process, with a pipe each way."""

import os
import subprocess
import sys
from typing import IO

Process = subprocess.Popen[bytes]
# The line after which replies start. Python's own start may have printed something.
_READY = b"tracekit is ready\n"


def start_module(module: str, folder: str | None = None, *, own_session: bool = False) -> Process:
    """Unlike `multiprocessing`, this neither forks nor imports the user's script again.

    The module's `main` runs. It must end by itself when its caller has been killed.
    """
    return subprocess.Popen(
        # With -P, no module comes from the working folder unless the caller's path has that.
        [sys.executable, "-P", "-c", f"from {module} import main; main()"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=own_session,
    )


def open_replies() -> IO[bytes]:
    """For the module's `main`. What it or a plug-in prints from now on is not among the replies."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    replies.write(b"\n" + _READY)
    replies.flush()
    return replies


def skip_to_replies(process: Process) -> bytes:
    """Waits for `open_replies`. Like `readline`, it gives nothing if the process has ended."""
    return next((line for line in process.stdout or () if line == _READY), b"")
