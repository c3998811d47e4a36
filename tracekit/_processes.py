"""Starts one of this package's modules as a process, with a pipe each way."""

import os
import subprocess
import sys

Process = subprocess.Popen[bytes]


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
