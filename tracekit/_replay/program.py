"""A trial of the user's own program, and the end of every process that it started."""

import os
import shlex
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tracekit._replay.endpoint import Endpoint
from tracekit._replay.keys import keys_cut_afterwards
from tracekit._replay.live import PLACEHOLDER_KEY, Meter, Upstream
from tracekit._replay.playback import Incomplete, Playback
from tracekit.errors import TracekitError
from tracekit.recorder._recorder import REPLAY_FOLDER

_LOOK_EVERY_S = 0.05
_GRACE_S = 2
_TAIL_BYTES = 4096
# A trial is an experiment, and must not arrive in the user's back end as one more real run.
_TRACERS_OFF = {
    **dict.fromkeys(["LANGSMITH_TRACING", "LANGSMITH_TRACING_V2"], "false"),
    **dict.fromkeys(["LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2"], "false"),
    **dict.fromkeys(["LANGFUSE_TRACING_ENABLED", "LOGFIRE_SEND_TO_LOGFIRE"], "false"),
    **dict.fromkeys(["DD_TRACE_ENABLED", "DD_LLMOBS_ENABLED"], "false"),
    **dict.fromkeys(["CREWAI_TRACING_ENABLED", "TRACELOOP_TRACING_ENABLED"], "false"),
    **dict.fromkeys(["WEAVE_DISABLED", "OPIK_TRACK_DISABLE"], "true"),
    "MLFLOW_TRACE_SAMPLING_RATIO": "0",
}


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
        environment = _environment(endpoint.url, folder, self.upstream)
        with (
            endpoint.serving(),
            keys_cut_afterwards(folder, endpoint.secrets),
            self._started(environment, log) as process,
        ):
            status = self._wait(process, endpoint)
            if status and endpoint.awaited:
                raise Incomplete("the program gave up while it waited for the model")
        if unfinished := playback.unfinished():
            unused = "" if endpoint.was_called else "; it never called OPENAI_BASE_URL"
            last = _last_line(log)[:200]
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
            _end(process, environment[REPLAY_FOLDER])


def _environment(url: str, folder: Path, upstream: Upstream | None) -> dict[str, str]:
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    direct = direct if direct == "*" else ",".join(filter(None, [direct, "127.0.0.1"]))
    return {
        # These may be turned on again, for a program that cannot run without them.
        "OTEL_SDK_DISABLED": "true",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        **os.environ,
        **_TRACERS_OFF,
        **dict.fromkeys(["OPENAI_BASE_URL", "OPENAI_API_BASE"], url),
        **dict.fromkeys(["NO_PROXY", "no_proxy"], direct),
        **dict.fromkeys(
            ["OPENAI_API_KEY", *([upstream.key_name] if upstream else [])], PLACEHOLDER_KEY
        ),
        REPLAY_FOLDER: str(folder.absolute()),
    }


def _end(process: subprocess.Popen[bytes], folder: str) -> None:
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
        _signal([*tree, *_left_behind(process.pid, folder)], psutil.Process.kill)
        process.wait()


def _left_behind(session: int, folder: str) -> Iterator[psutil.Process]:
    """A child whose parent has gone is still in the trial's session, or has its environment."""
    for each in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            # Windows has no sessions.
            is_in_session = hasattr(os, "getsid") and os.getsid(each.pid) == session
            if is_in_session or each.environ().get(REPLAY_FOLDER) == folder:
                yield each


def _signal(tree: list[psutil.Process], send: Callable[[psutil.Process], None]) -> None:
    for member in tree:
        with suppress(psutil.Error):
            send(member)


def _last_line(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _TAIL_BYTES))
        return file.read().decode(errors="replace").strip().rpartition("\n")[2]
