"""Tells a secret from the code, names and stand-ins that are written in the same places."""

import re

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_PIECE = re.compile(r"[A-Za-z0-9+/]{12,}")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
# Words average four letters or more, and random letters change their case after about two.
_SHORTEST_MEAN_WORD = 2.6
_LONGEST_WORD = 24
_STAND_IN = re.compile(
    r"""^(?:[<{(\[%#!@*]\W*[A-Za-z_(*]+\W*$|\$(?!2[aby]\$)[\w{(]|[<{%]|[~.]*/[\w.-]*/|\w+://)
    |^(?:none|null|true|false|undefined|required|optional|string|secret|pass(?:wo?r?d)?)$
    |(?<![a-z])(?:your|example|placeholder|changeme|redacted|here)(?![a-z])|x{5}|\*{3}|\.{3}|…""",
    re.I | re.X,
)
_CONSTANT = re.compile(r"[A-Z]+\d?(?:_[A-Z]*\d{0,3})+")


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def is_random(value: str) -> bool:
    """Whether a generator made it, as opposed to a person who joined words."""
    if _UUID.search(value):
        return True
    pieces = _PIECE.findall(value)
    return any(map(_is_no_words, [*pieces, value] if len(value) >= 20 else pieces))


def is_stand_in(value: str) -> bool:
    """Such as `$TOKEN`, `<your key>`, a path, or the name of the variable that holds the secret."""
    if _CONSTANT.fullmatch(value):
        return True
    return bool(_STAND_IN.search(value)) and not is_random(value)


def _is_no_words(piece: str) -> bool:
    words = _WORD.findall(piece)
    numbers = [word for word in words if word.isdigit()]
    if len(numbers) == len(words):
        return False
    if sum(map(len, words)) / len(words) < _SHORTEST_MEAN_WORD:
        return True
    # Longer names have versions and dates in them, so only a single piece is judged by its digits.
    return bool(_PIECE.fullmatch(piece)) and (
        len(numbers) >= 3
        or any(len(number) >= 5 for number in numbers)
        or any(len(word) >= _LONGEST_WORD for word in words)
    )
