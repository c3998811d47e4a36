"""How a Harbor trial ended, and what its verifier gave it."""

import re
from collections import deque
from contextlib import suppress
from functools import partial

from tracekit.formats import BadRecord, Check, Log, Run
from tracekit.formats._readers.swe.verdicts import checks_of, reason_of
from tracekit.formats.documents import side_document
from tracekit.formats.fields import Record, is_full_reward, objects, parse_score, section, word

_LIMITS = {
    "AgentTimeoutError": "time limit",
    "ContextWindowExceededError": "context length",
    "ContextLengthExceededError": "context length",
    "OutputTokenExceededError": "output limit",
    "OutputLengthExceededError": "output limit",
    "AgentSafetyRefusalError": "content filter",
    "ContentPolicyViolationError": "content filter",
}
_VERIFIER_OUTPUTS = ("verifier/test-stdout.txt", "verifier/test-stderr.txt")


def grade(run: Run, trial: Log | None, result: Record, scorer: str | None) -> None:
    stated = section(section(result, "verifier_result"), "rewards")
    if trial and not result:
        stated = _written_rewards(run, trial)
    rewards = {}
    for name, value in stated.items():
        try:
            if (reward := parse_score(value)) is not None:
                rewards[name] = reward
        except (TypeError, ValueError, OverflowError):
            run.unread(f"the reward {name}, which is no number")
    chosen = next((name for name in (scorer, "reward") if name in rewards), None)
    deciding = [rewards[chosen]] if chosen else list(rewards.values())
    passed = bool(deciding) and is_full_reward(min(deciding))
    is_valid = _end(run, result, has_reward=bool(rewards), passed=passed)
    if len(rewards) > 1:
        for name, reward in rewards.items():
            if name != chosen:
                run.grade(is_full_reward(reward), score=reward, scorer=name, decides=False)
    if rewards:
        checks = _tests(run, trial) if trial else []
        printed = end_of(*map(trial.neighbour, _VERIFIER_OUTPUTS)) if trial and not passed else None
        run.grade(
            passed,
            score=sum(deciding) / len(deciding),
            reason=None if passed else reason_of(checks),
            scorer=chosen or "+".join(rewards),
            checks=checks,
            decides=is_valid,
            output=printed,
        )


def _end(run: Run, result: Record, *, has_reward: bool, passed: bool) -> bool:
    """Returns whether the reward is a fair measure of the agent."""
    if not (result or has_reward):
        run.unfinished("The trial has no whole result.json.")
    is_valid = result.get("reward_valid")
    for part in [result, *objects(result.get("step_results"))]:
        error = section(part, "exception_info")
        if not (kind := word(error, "exception_type")):
            continue
        message = word(error, "exception_message")
        if kind in _LIMITS:
            run.cut_off(_LIMITS[kind], message)
            continue
        # Older versions of Harbor do not say. An agent's own crash is no one else's fault.
        stands = passed or kind == "NonZeroAgentExitCodeError" if is_valid is None else is_valid
        if not (stands and has_reward):
            run.fault(f"{kind}: {message}" if message else kind)
            return False
    return True


def _written_rewards(run: Run, trial: Log) -> Record:
    if text := trial.neighbour("verifier/reward.txt"):
        with suppress(ValueError, BadRecord):
            return {"reward": float(text.text())}
    return side_document(trial.neighbour("verifier/reward.json"), run)


def end_of(*files: Log | None) -> str:
    """The end of what a verifier printed. A build can print gigabytes, in any encoding."""
    ends = []
    for file in filter(None, files):
        with suppress(BadRecord, IsADirectoryError), file.open() as stream:
            last = deque(iter(partial(stream.read, 2**16), b""), maxlen=2)
            ends.append(b"".join(last).decode(errors="replace"))
    return "\n".join(ends).strip()


def _error_of(test: Record) -> str | None:
    """pytest's message is the same for every failure. Its trace marks the error's lines with E."""
    raised = re.findall(r"(?m)^E +(\S.*)", word(test, "trace") or "")
    return "\n".join(line[:300] for line in raised[:6]) or word(test, "message")


def _tests(run: Run, trial: Log) -> list[Check]:
    """From SWE-bench's report, or from one in the Common Test Report Format."""
    document = side_document(trial.neighbour("verifier/report.json"))
    for report in [document, *objects(list(document.values()))]:
        if tests := section(report, "tests_status"):
            return checks_of(run, tests)
    results = section(side_document(trial.neighbour("verifier/ctrf.json"), run), "results")
    checks = [
        Check("target_test", str(test.get("name")), test["status"] == "passed", _error_of(test))
        for test in objects(results.get("tests"))
        if test.get("status") in ("passed", "failed")
    ]
    if checks:
        run.reference(target_tests=sorted(check.name for check in checks))
    return checks
