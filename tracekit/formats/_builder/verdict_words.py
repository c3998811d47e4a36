"""The ways in which files write a pass and a fail."""

import re
from typing import Any

_VERDICTS = dict.fromkeys(("true", "t", "yes", "y", "pass", "passed", "1", "wahr", "vrai"), True)
_VERDICTS |= dict.fromkeys(
    ("false", "f", "no", "n", "fail", "failed", "0", "falsch", "faux"), False
)
NO_VALUE = ("", "null", "none", "nan", "na", "n/a", "#n/a", "-")


def parse_verdict(value: Any) -> bool | None:
    word = re.sub(r"[.,]0+$", "", str(value).strip().lower())
    if word not in _VERDICTS and word not in NO_VALUE:
        raise ValueError(f'has "{value}" as `passed`. Write true or false')
    return _VERDICTS.get(word)
