"""Where the secrets in a text are."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import accumulate

from tracekit._secrets import named
from tracekit._secrets.values import is_random, is_stand_in

Span = tuple[int, int]
Finder = Callable[[str], Iterable[Span]]

# A terminal's colour code, as it is or spelled out. `grep --color` puts them inside a key.
_ESCAPE = r"(?:\x1b|\\(?:x1[bB]|u001[bB]|033|e)|\^\[)"
_COLOUR = re.compile(rf"({_ESCAPE}(?:\[[0-9;:?]{{0,40}}[A-Za-z]|\(B))")
# Not inside a word, though an escape such as \n, %20 or \u003d may stand before it.
_START = (
    r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})|(?<=%25[0-9A-Fa-f]{2})"
    r"|(?<=\\x[0-9A-Fa-f]{2})|(?<=\\u[0-9A-Fa-f]{4})|(?<=\[\dm)|(?<=[\[;]\d\dm))"
)
# Parts after a dot, unless they are a file's ending or the next sentence's first word.
_DOTTED = r"(?:\.(?![A-Z]?[a-z]{1,12}\d?(?![\w-]|\.[\w-]{16}))[\w-]++)*+"
_PEM_PART = re.compile(
    r"-----(?P<edge>BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----|[A-Za-z0-9+/=]{12,}"
)
# Room between a key's lines for a file's name, a line number and quotes.
_PEM_GAP = 160


def _matches(pattern: str, accept: Callable[[str], object] = bool) -> Finder:
    """Where the pattern has a group `secret`, only that is the secret."""

    def find(text: str) -> Iterator[Span]:
        return (span for span in spans_of(_compiled(pattern), text) if accept(text[slice(*span)]))

    return find


def spans_of(pattern: re.Pattern[str], text: str) -> Iterator[Span]:
    group = pattern.groupindex.get("secret", 0)
    return (found.span(group) for found in pattern.finditer(text) if found[group])


def _private_keys(text: str) -> Iterator[Span]:
    """Lines of base64 after a key's first line or before its last, whatever stands between them."""
    start = end = -_PEM_GAP - 1
    has_begun = has_body = False
    for part in _PEM_PART.finditer(text):
        if not (part["edge"] or len(part[0]) >= 60 or is_random(part[0])):
            continue
        if part["edge"] == "BEGIN" or part.start() - end > _PEM_GAP:
            if has_begun and has_body:
                yield start, end
            start, has_begun, has_body = part.start(), part["edge"] == "BEGIN", False
        end, has_body = part.end(), has_body or not part["edge"]
        if part["edge"] == "END":
            if has_body:
                yield start, end
            end, has_begun, has_body = -_PEM_GAP - 1, False, False
    if has_begun and has_body:
        yield start, end


def _cookies(text: str) -> Iterator[Span]:
    for start, end in spans_of(_compiled(r"""(?i:cookie)["']?: ?(?P<secret>[^\n]+)"""), text):
        for value in _compiled(r"(?<=\w=)[\w+/.%~:-]{16,}=*").finditer(text, start, end):
            if is_random(value[0]):
                yield value.span()


def _is_password(value: str) -> bool:
    return not is_stand_in(value) and not re.fullmatch(r"\d+:\d+", value)


def _is_sk_key(value: str) -> bool:
    return len(value) > 22 and all(re.search(each, value) for each in (r"[A-Z0-9]", r"\w{16}"))


# Each kind has a hint, which both Python and DuckDB can search raw JSON for.
_KINDS: tuple[tuple[str, Finder], ...] = (
    ("PRIVATE KEY", _private_keys),
    (
        r":\\*/\\*/[^\s/]{1,400}@",
        _matches(
            # Not a port before a query, nor an image's tag before its digest.
            r"""://[^\s/:"'<>\[?]{0,200}+:(?!\d+[?#])(?P<secret>[^\s/"<>]{1,200})@(?!sha256:)""",
            _is_password,
        ),
    ),
    (r":\\*/\\*/[^\s/]{1,400}@", _matches(r"://(?P<secret>[\w-]{20,200}+):?@", is_random)),
    (
        "curl ",
        _matches(
            r"""curl [^\n|;]{0,400}?(?:-u|--user)[ =]["']?[^\s:"']*+:(?P<secret>[^\s"']+)""",
            _is_password,
        ),
    ),
    (
        "mysql",
        _matches(
            r"""mysql\w* [^\n|;&]{0,200}?(?<= )-p["']?(?P<secret>[^\s"']{4,})""", _is_password
        ),
    ),
    ("sk-", _matches(rf"{_START}sk-[\w-]++{_DOTTED}", _is_sk_key)),
    ("sk-lf-", _matches(_START + r"sk-lf-[0-9a-f-]{36}")),
    ("k_live_|k_test_|whsec_", _matches(_START + r"(?:[sr]k_(?:live|test)|whsec)_\w{16,}")),
    (
        "AIza|GOCSPX-|ya29",
        _matches(_START + r"(?:AIza[\w-]{35,}|GOCSPX-[\w-]{24,}|ya29\.[\w.-]{24,}\w)"),
    ),
    ("AKIA|ASIA", _matches(_START + r"A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])")),
    (
        r"hf_|gsk_|r8_|xai-|pplx-|nvapi-|tvly-|lsv2_|npm_|dapi|shpat_|pypi-AgE|hv[sb]\.",
        _matches(
            _START + r"(?:(?:hf|gsk|r8|npm|shpat)_[A-Za-z0-9]{30,}|(?:xai|pplx)-[A-Za-z0-9]{30,}"
            r"|(?:nvapi-|tvly-|lsv2_|pypi-AgE|hv[sb]\.)[\w-]{24,}|dapi[0-9a-f]{32})"
        ),
    ),
    (r"SG\.", _matches(_START + r"SG\.[\w-]{20,}+\.[\w-]{30,}")),
    (
        "gh[pousr]_|github_pat_|glpat-",
        _matches(
            _START
            + rf"(?:gh[pousr]_[A-Za-z0-9]{{30,}}|(?:github_pat_|glpat-)[\w-]{{20,}}{_DOTTED})"
        ),
    ),
    ("xox[a-z]-|xapp-", _matches(_START + r"(?:xox[a-z]|xapp)-\d[\w-]{10,}")),
    (r"hooks\.slack", _matches(r"hooks\.slack\.com/services/(?P<secret>[\w/]{20,})")),
    ("eyJ", _matches(rf"(?<![_-]){_START}eyJ[\w-]{{8,}}+\.eyJ[\w-]{{8,}}+\.[\w-]*")),
    (
        "[Bb]earer[ %+]",
        _matches(r"[Bb]earer(?: |%20|\+)(?P<secret>[\w+/=.~|-]{15,}[\w+/=~-])", is_random),
    ),
    (
        "Basic ",
        _matches(
            r"""(?:^|(?i:authorization)[\\"'\s:=\[]{1,12})Basic """
            r"(?P<secret>[A-Za-z0-9+/]{7,}+=*)(?![^\s\"'\\,;])",
            lambda value: value.endswith("=") or is_random(value),
        ),
    ),
    ("(?i:cookie)", _cookies),
    (named.HINT, named.named_secrets),
)
HINTS = "|".join([*dict.fromkeys(hint for hint, _ in _KINDS), rf"{_ESCAPE}\["])


def may_hold_secrets(text: str) -> bool:
    return bool(_compiled(HINTS).search(text))


def built_in_secrets(text: str) -> Iterator[Span]:
    for hint, find in _KINDS:
        if _compiled(hint).search(text):
            yield from find(text)


def as_shown(text: str, finders: Iterable[Finder]) -> Iterator[tuple[Span, str]]:
    """Each secret's place in the text, and the secret without the colour codes inside it."""
    parts = _COLOUR.split(text)
    shown = "".join(parts[::2])
    ends = list(accumulate(map(len, parts[::2])))
    skipped = [0, *accumulate(map(len, parts[1::2]))]
    for start, end in _merged(span for find in finders for span in find(shown)):
        place = start + skipped[bisect_right(ends, start)], end + skipped[bisect_left(ends, end)]
        yield place, shown[start:end]


def _merged(spans: Iterable[Span]) -> list[Span]:
    """Where two rules see different lengths, the longer wins, so that no tail is left."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((start, end))
    return merged


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compiled on first use, since most commands look for no secrets."""
    return re.compile(pattern)
