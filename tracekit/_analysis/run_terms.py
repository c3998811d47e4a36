"""What a reader types to narrow the run list. A file does the same in `termsOf`, run_filters.js."""

import re

_MOST_TERMS = 12
_FIELD = r"(task|trial|tag)(?: ?[:=] ?| (?=\d+(?: |$)))"
_TERM = re.compile(rf'(?:{_FIELD})?(?:"([^"]*)"?|([^ ]+))')
_QUOTED_FIELD = re.compile(rf"{_FIELD}(.+)")
_NUMBERED_TASK = re.compile(r"(?:task[ _-]?)?0*([0-9]+)")


def terms_of(typed: str) -> list[str]:
    """Texts that must all occur in a run's `searched`: words, "phrases", and names as `task 7`."""
    evened = " ".join(re.sub("[“”„]", '"', typed.lower()).split())
    terms = (_term(field, quoted or word) for field, quoted, word in _TERM.findall(evened))
    return list(filter(None, terms))[:_MOST_TERMS]


def _term(field: str, value: str) -> str:
    if not field and (named := _QUOTED_FIELD.fullmatch(value)):
        field, value = named.groups()
    if field == "task" and (number := _NUMBERED_TASK.fullmatch(value)):
        value = number[1]
    return f"\t{field}:{value}\t" if field and value else value
