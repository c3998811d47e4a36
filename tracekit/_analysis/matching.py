"""What typed text matches. The pages' script is given these tables, so a report file finds what
the command does. Their patterns must mean the same to Python, RE2 and JavaScript."""

import re

_SPACE = "\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
_QUOTE = "\"'\u2018\u2019\u201c\u201d\u201e"
_SIGN = rf"*`~_#>{{}}\[\]{_QUOTE}"
_TWO_SIGNS = rf"[{_SIGN}{_SPACE},:|+=\-]{{2}}"
_COLOUR = r"(?:\x1b|\\+u001b)\[[0-9;]*m"
# Unseen even inside a word: Markdown's emphasis, and a terminal's colour codes.
_STYLE = f"(?:[*`~]|{_COLOUR})*?"
# Between words: also the other signs of JSON and Markdown, bullets, and a list's numbers.
_MARKUP = rf"(?:[{_SIGN}{_SPACE},:|]|[-+=]+[\s:|]|\n *\d+[.)]|{_COLOUR})*?"
# A list of objects is shown as a table: its keys side by side, then values without their keys.
_KEY_OR_VALUE = r""",[\s{]*["'][^"'\n]*["']:|: ?(?:"[^"\n]*"|'[^'\n]*'|[\w.\-]+),"""
_GAP = rf"(?:[{_SIGN}]|{_COLOUR})*(?:[{_SPACE},:|]|\n *\d+[.)]|{_KEY_OR_VALUE}){_MARKUP}"
_LIKE_JSON = rf'[\s\S]*[{_QUOTE}](?::|, ?")'
_FIELD = r"(task|trial|tag)(?: ?[:=] ?| (?=\d+(?:\s|$)))"

# Each step rewrites the whole of what was typed. The first drops the quotes around all but JSON.
PHRASE_STEPS = (
    (rf"^(?!{_LIKE_JSON})[\s{_QUOTE}]*([^\s{_QUOTE}][\s\S]*?)[\s{_QUOTE}]*$", r"\1"),
    (r"^\s+|\s+$", ""),
)
# The first rule that fits the phrase's next piece gives its pattern. `§` is the piece itself.
PHRASE_PIECES = (
    # No gaps within a long row of signs: a browser would try each way to spread them.
    (rf"(?<={_TWO_SIGNS})\s+(?={_TWO_SIGNS})", f"[{_SPACE}]*"),
    (r"\s+", _GAP),
    (rf"(?<!{_TWO_SIGNS})[:,](?:\s+|(?!$))", rf"[\]}}{_QUOTE}]*§{_MARKUP}"),
    (f"[{_QUOTE}]+", f"[{_QUOTE}]+{_STYLE}"),
    (r"[*`~]|\d(?=\d)|.(?=[\s*`~])", "§"),
    (".", f"§{_STYLE}"),
)
# The run list's own search, to one term a line. See `searched` in queries/run_list/listed.sql.
TERM_STEPS = (
    ("[\u201c\u201d\u201e]", '"'),
    ("[\u2018\u2019]", "'"),
    (r"^\s+|\s+$", ""),
    (r"\s+", " "),
    (rf' ?(?:{_FIELD})?(?:"([^"]*)"?|([^ ]+))| ', "\\1:\\2\\3\n"),
    (rf"(?<![^\n]):{_FIELD}(?=.)", r"\1:"),
    (r"(?<![^\n])task:(?:task[ _-]?)?0*(\d+)\n", "task:\\1\n"),
    (r"(?<![^\n])(\w+:.+)", "\t\\1\t"),
    (r"(?<![^\n])\w*:'*|'+(?=\n)", ""),
    # At most 12 terms.
    (r"^((?:.*\n){12})[\s\S]*", r"\1"),
)


def phrase_pattern(typed: str) -> str:
    pieces = re.finditer(
        "|".join(f"({piece})" for piece, _ in PHRASE_PIECES), _rewritten(typed, PHRASE_STEPS)
    )
    return "".join(
        PHRASE_PIECES[(piece.lastindex or 0) - 1][1].replace("§", re.escape(piece[0].strip()))
        for piece in pieces
    )


def terms_of(typed: str) -> list[str]:
    """Texts that must all occur in a run's `searched`: words, "phrases", and names as `task 7`."""
    return list(filter(None, _rewritten(typed.lower(), TERM_STEPS).split("\n")))


def _rewritten(text: str, steps: tuple[tuple[str, str], ...]) -> str:
    for pattern, replacement in steps:
        text = re.sub(pattern, replacement, text)
    return text
