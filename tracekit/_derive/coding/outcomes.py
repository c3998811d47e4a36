"""Shares out a call's result among the commands in it."""

import re
from collections.abc import Sequence

from tracekit._derive.coding.action import Action
from tracekit._derive.coding.shell import Command
from tracekit._derive.coding.test_output import report_in

_SHELL = r"(?:\S*sh: (?:line )?(?:\d+: )?(?:exec: )?)"
_NOT_FOUND = re.compile(
    rf"\n{_SHELL}?(?:(\S+): (?:command )?not found|command not found: (\S+)"
    r"|(?:timeout|env|nohup|xargs): (?:failed to run command )?\W?([\w.+-]+)\W?: No such file)"
)
_COMPLAINT = re.compile(
    rf"\n{_SHELL}?([\w.+-]+): .*"
    r"(?:No such file|cannot |can't |denied|unknown|unterminated|invalid|expression #|\*\*\*\*)"
)
_GARBLED = re.compile(r"syntax error near|unexpected EOF while")
# Nothing in the call ran.
_REFUSED = re.compile("aborted by (the )?user|tool_use_error|not executed", re.IGNORECASE)


def is_garbled(output: str) -> bool:
    return bool(_GARBLED.search(output))


def was_refused(output: str, failed: bool | None) -> bool:
    return bool(failed and (_REFUSED.search(output[:500]) or is_garbled(output[:200])))


def judge(steps: Sequence[tuple[Command, list[Action]]], output: str, failed: bool | None) -> None:
    """A call has one exit status, so the output must say whose it is. Else it is the last one's."""
    missing = {"".join(found) for found in _NOT_FOUND.findall(output)}
    complaining = set(_COMPLAINT.findall(output))
    steps = [(command, done) for command, done in steps if done]
    last_failed = False
    for command, done in steps:
        is_reached = not (last_failed and command.follows_success)
        for action in done:
            is_missing = is_reached and action.program in missing
            action.not_found = is_missing and action.kind != "unknown"
            action.failed = not is_reached or is_missing or action.program in complaining
            if failed is None:
                action.failed = None
        last_failed = any(action.failed for action in done)
    actions = [action for _, done in steps for action in done]
    judge_tests(actions, output, failed)
    if failed and steps and not any(action.failed for action in actions):
        working = [done for _, done in steps if done[0].kind != "shell"]
        for action in (working or [steps[-1][1]])[-1]:
            # Tests that passed did not fail it, and output is written whatever the status.
            is_output = action.program is None and action.kind in ("create", "edit")
            action.failed = not (action.tests_ran or (is_output and len(steps[-1][1]) > 1))


def judge_tests(actions: Sequence[Action], output: str, failed: bool | None) -> None:
    """An exit status misleads: a pipe hides it, and a runner that never starts has one too."""
    tests = [each for each in actions if each.kind == "test"]
    candidates = tests or [each for each in actions if each.kind == "run"]
    if failed is None or not candidates:
        return
    action, report = candidates[-1], report_in(output)
    if report.ran:
        action.tests_ran, action.failed_tests = True, report.failed_tests
        action.failed = report.failed
    elif tests and (report.failed or failed or action.failed):
        action.tests_ran, action.failed = False, action.failed or report.failed
