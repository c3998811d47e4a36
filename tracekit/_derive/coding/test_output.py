"""What a test runner's output says, by the patterns in test_runners.toml."""

import re
from dataclasses import dataclass, field
from functools import cache

from tracekit._derive.coding.action import table

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r(?=\n)")
# Runners report at the end. The patterns see so much of an output, and of each line.
_HEAD, _TAIL, _LINE = 20_000, 80_000, 400
_MOST_NAMES = 200


@dataclass
class Report:
    ran: bool = False
    failed: bool = False
    failed_tests: list[str] = field(default_factory=list)


def plain(output: str) -> str:
    """Bounded, without colours, and with a line break before each line."""
    if len(output) > _HEAD + _TAIL:
        output = f"{output[:_HEAD]}\n{output[-_TAIL:]}"
    lines = _COLOUR.sub("", output).splitlines()
    return "\n".join(["", *[line[:_LINE].rstrip() for line in lines]])


def report_in(output: str) -> Report:
    """`output` has been through `plain`."""
    report = Report()
    if not _any_runner().search(output):
        return report
    for runner in table("test_runners").values():
        ran = _at_line_start(runner["ran"]).search(output)
        if ran and "placeholder" in runner and ran[1]:
            placeholders = _at_line_start(runner["placeholder"]).findall(output)
            ran = None if ran[1] == str(len(placeholders)) else ran
        failed = _at_line_start(runner["failed"]).search(output)
        report.ran |= bool(ran)
        report.failed |= bool(failed)
        for pattern in runner["names"] if ran and failed else ():
            found = _at_line_start(pattern).finditer(output)
            if names := [" ".join(filter(None, each.groups())) for each in found]:
                report.failed_tests += names
                break
    report.failed_tests = list(dict.fromkeys(report.failed_tests))[:_MOST_NAMES]
    return report


@cache
def _at_line_start(pattern: str) -> re.Pattern[str]:
    # A search skips ahead to a plain character, and would try `^` at every one.
    return re.compile(f"\n(?:{pattern})", re.MULTILINE)


@cache
def _any_runner() -> re.Pattern[str]:
    runners = table("test_runners").values()
    return _at_line_start("|".join(each[key] for each in runners for key in ("ran", "failed")))
