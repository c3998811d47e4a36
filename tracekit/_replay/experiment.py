"""The experiment and the check, from what the user asked for to rows."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tracekit._analysis.run_ids import find_run
from tracekit._changes import notes as noting
from tracekit._database import Database
from tracekit._rendering.figures import plural
from tracekit._rendering.formats import one_line
from tracekit._replay.bundled import Bundled
from tracekit._replay.conclusion import Arm, conclusion, fisher_p
from tracekit._replay.live import Meter, Upstream
from tracekit._replay.playback import Incomplete, Playback
from tracekit._replay.program import Program
from tracekit._replay.prompt_parts import Reader
from tracekit._replay.recording import Recording, read_recording
from tracekit._replay.repairs import Repair, find_repair, repair_from_why, shown
from tracekit._sql import Row
from tracekit.errors import TracekitError
from tracekit.runner import Reply
from tracekit.supervision import TokenPool
from tracekit.supervision._pool import require_count

Tell = Callable[[str], None]

NOTE_TAG = "replay"


@dataclass(frozen=True, kw_only=True)
class Request:
    run: str
    command: Sequence[str]
    at: str | None
    reply: str | None
    trials: int
    base_url: str | None
    api_key_env: str
    pool: int | None
    timeout: float
    ignore: Sequence[str]
    keep: Path | None
    check: bool
    from_why: bool = False


class Result(NamedTuple):
    run_id: str
    rows: list[Row]
    sentence: str
    succeeded: bool
    """Whether the check held, or both arms had a complete trial."""
    note: str | None = None


def replay(database: Database, request: Request, tell: Tell, progress: Tell) -> Result:
    """`tell` gets what the user must know before the first trial, and `progress` the rest."""
    _validate(request)
    upstream = None
    if request.base_url is not None:
        upstream = Upstream(request.base_url, request.api_key_env, request.timeout)
    reader = Reader(request.ignore)
    # The store is let go before the trials, which may take long and may write to it themselves.
    with database.read() as connection:
        recording = read_recording(connection, find_run(connection, request.run), reader)
        repair = None
        if request.from_why:
            repair = repair_from_why(connection, recording, request.at, request.reply)
        elif not request.check:
            repair = find_repair(connection, recording, request.at, request.reply)
    subject = _subject(recording, request, upstream)
    if repair:
        if _content(repair.reply) == _content(repair.call.reply):
            tell("The repair is the recorded reply, so the two arms are the same.")
        progress(f"Branching at {repair.call} of {len(recording.calls)}.")
        progress(f"  control:  {shown(repair.call.reply)}")
        progress(f"  repaired: {shown(repair.reply)}")
    for notice in subject.notices:
        tell(notice)
    with _folder(request.keep) as folder:
        if repair:
            return _experiment(recording, repair, subject, request, folder, progress)
        return _check(recording, subject, folder)


def keep_note(database: Database, result: Result, tell: Tell) -> None:
    """A store that cannot be written must not cost the user a result that was paid for."""
    if result.note:
        try:
            noting.note(database, result.run_id, result.note, NOTE_TAG, result.rows[0]["event_id"])
        except TracekitError as problem:
            tell(f"The result was not kept as a note. {problem}")


def _validate(request: Request) -> None:
    require_count("--trials", request.trials, minimum=1)
    if not 0 < request.timeout < 10**9:
        raise TracekitError(f"--timeout must be a number of seconds; got {request.timeout!r}.")
    live = {"--at": request.at, "--reply": request.reply, "--base-url": request.base_url}
    live["--from-why"] = "" if request.from_why else None
    if request.check and (given := [flag for flag, value in live.items() if value is not None]):
        raise TracekitError(f"--check replays the whole run as recorded. Drop {given[0]}.")


def _subject(
    recording: Recording, request: Request, upstream: Upstream | None
) -> Program | Bundled:
    if not request.command:
        return Bundled(recording, upstream, live=not request.check)
    if not (upstream or request.check):
        raise TracekitError(
            "The calls after the chosen one need a model. Name its server with --base-url, as in "
            "--base-url http://127.0.0.1:8080/v1, or use --check to make no live call."
        )
    models = {call.model for call in recording.calls if call.model}
    return Program(request.command, upstream, request.timeout, models)


def _experiment(
    recording: Recording,
    repair: Repair,
    subject: Program | Bundled,
    request: Request,
    folder: Path,
    progress: Tell,
) -> Result:
    pool = TokenPool(request.pool)
    arms = control, repaired = [Arm(name, Meter(pool, name)) for name in ("control", "repaired")]
    for number in range(1, request.trials + 1):
        for arm, reply in ((control, repair.call.reply), (repaired, repair.reply)):
            if control.meter.exhausted or repaired.meter.exhausted:
                arm.problems.append("--pool was spent before it started")
                continue
            playback = Playback(recording, repair.call, reply)
            try:
                trial_folder = _mkdir(folder / f"{arm.name}-{number}")
                passed = subject.passes(playback, arm.meter, trial_folder)
            except Incomplete as problem:
                arm.problems.append(one_line(str(problem)))
                outcome = f"incomplete: {arm.problems[-1]}"
            else:
                arm.passed += passed
                arm.failed += not passed
                outcome = "pass" if passed else "fail"
            progress(f"{arm.name} {number}/{request.trials}: {outcome}")
    simulated = isinstance(subject, Bundled) and recording.run["simulated"]
    sentence = conclusion(repair.action, control, repaired, simulated=simulated)
    p = fisher_p(control, repaired)
    rows = [
        {
            "arm": arm.name,
            "passed": arm.passed,
            "failed": arm.failed,
            "incomplete": len(arm.problems),
            "p_value": p,
            "live_calls": arm.meter.calls,
            "live_tokens": arm.meter.tokens,
            "event_id": repair.call.event_id,
            "problem": next(iter(arm.problems), None),
            "conclusion": sentence,
        }
        for arm in arms
    ]
    note = f"{sentence} Replayed from {repair.call}."
    if request.reply is not None or request.from_why:
        note += f" The edited reply: {shown(repair.reply)}"
    return Result(
        recording.run["run_id"], rows, sentence, p is not None, None if p is None else note
    )


def _check(recording: Recording, subject: Program | Bundled, folder: Path) -> Result:
    playback, run, calls = Playback(recording), recording.run, len(recording.calls)
    problem = None
    try:
        passed = subject.passes(playback, Meter(TokenPool(), "check"), _mkdir(folder / "check"))
        if run["outcome"] == "pass" and not passed:
            problem = "every request matched, but the recorded run passed and this one failed"
    except Incomplete as parting:
        problem = one_line(str(parting))
    row = {"run_id": run["run_id"], "calls": calls, "matched": playback.matched}
    row |= {"passed": problem is None, "problem": problem}
    sentence = f"The program made the {plural(calls, 'recorded model call')}, and no other."
    return Result(run["run_id"], [row], f"Failed: {problem}." if problem else sentence, not problem)


def _content(reply: Reply) -> object:
    return reply.text, [(each.name, each.arguments) for each in reply.tool_calls]


@contextmanager
def _folder(keep: Path | None) -> Iterator[Path]:
    if keep is None:
        with tempfile.TemporaryDirectory(prefix="tracekit-replay-") as scratch:
            yield Path(scratch)
    elif any(_mkdir(keep.expanduser()).iterdir()):
        raise TracekitError(f"--keep {keep} is not empty. Choose a new folder.")
    else:
        yield keep.expanduser()


def _mkdir(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TracekitError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    return folder
