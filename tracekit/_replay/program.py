"""A trial of the user's own program, and the end of every process that it started."""

import os
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tracekit._replay.endpoint import Endpoint
from tracekit._replay.live import PLACEHOLDER_KEY, Meter, Upstream
from tracekit._replay.playback import Incomplete, Playback
from tracekit.errors import TracekitError
from tracekit.recorder._recorder import REPLAY_FOLDER

_LOOK_EVERY_S = 0.05
_GRACE_S = 2
_TAIL_BYTES = 4096


@dataclass(frozen=True)
class Program:
    command: Sequence[str]
    upstream: Upstream | None
    timeout_s: float
    models: set[str]

    @property
    def notices(self) -> list[str]:
        return [
            f"Each trial runs `{shlex.join(self.command[:2])}{' …' * (len(self.command) > 2)}`, "
            "and its tools really run again: whatever they write, send or buy happens again."
        ]

    def passes(self, playback: Playback, meter: Meter, folder: Path) -> bool:
        endpoint = Endpoint(playback, self.upstream, meter, self.models)
        log = folder / "output.txt"
        with endpoint.serving(), self._started(_environment(endpoint.url, folder), log) as process:
            status = self._wait(process, endpoint)
            if status and endpoint.awaited:
                raise Incomplete("the program gave up while it waited for the model")
        if unfinished := playback.unfinished():
            unused = "" if endpoint.was_called else "; it never called OPENAI_BASE_URL"
            last = endpoint.secrets.cut(_last_line(log))[:200]
            said = f", last output “{last}”" if last else ""
            raise Incomplete(f"{unfinished}{unused} (exit status {status}{said})")
        return status == 0

    def _wait(self, process: subprocess.Popen[bytes], endpoint: Endpoint) -> int:
        deadline = time.monotonic() + self.timeout_s
        while True:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_LOOK_EVERY_S)
            if endpoint.problem:
                raise Incomplete(endpoint.problem)
            if process.returncode is not None:
                return process.returncode
            if time.monotonic() > deadline:
                raise Incomplete(f"the program timed out after {self.timeout_s:g} s (--timeout)")

    @contextmanager
    def _started(self, environment: dict[str, str], log: Path) -> Iterator[subprocess.Popen[bytes]]:
        try:
            with log.open("wb") as output:
                process = subprocess.Popen(
                    self.command,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
        except OSError as error:
            raise TracekitError(
                f"Cannot run {self.command[0]!r}: {error.strerror}. Give the program and its "
                "arguments after --, as in -- python agent.py."
            ) from None
        try:
            yield process
        finally:
            _end(process)


def _environment(url: str, folder: Path) -> dict[str, str]:
    # A trial is an experiment, and must not arrive in the user's store as one more real run.
    untraced = {"OTEL_SDK_DISABLED": "true", "OPENAI_AGENTS_DISABLE_TRACING": "1"}
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    direct = direct if direct == "*" else ",".join(filter(None, [direct, "127.0.0.1"]))
    return {
        **untraced,
        **os.environ,
        **dict.fromkeys(["OPENAI_BASE_URL", "OPENAI_API_BASE"], url),
        **dict.fromkeys(["NO_PROXY", "no_proxy"], direct),
        "OPENAI_API_KEY": PLACEHOLDER_KEY,
        REPLAY_FOLDER: str(folder.absolute()),
    }


def _end(process: subprocess.Popen[bytes]) -> None:
    """The group holds children whose parent has gone, and the tree those that left the group."""
    tree: list[psutil.Process] = []
    try:
        if process.returncode is None:
            with suppress(psutil.Error):
                root = psutil.Process(process.pid)
                tree = [root, *root.children(recursive=True)]
            _signal(tree, psutil.Process.terminate)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_S)
    finally:
        _signal(tree, psutil.Process.kill)
        # Windows has no process groups.
        with suppress(ProcessLookupError, PermissionError, AttributeError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _signal(tree: list[psutil.Process], send: Callable[[psutil.Process], None]) -> None:
    for member in tree:
        with suppress(psutil.Error):
            send(member)


def _last_line(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _TAIL_BYTES))
        return file.read().decode(errors="replace").strip().rpartition("\n")[2]
