"""Secrets that have no shape of their own, and are known by the name that they stand under."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from tracekit._secrets.values import is_random, is_stand_in, words_of

_QUOTE = r"""\\*["'`]"""
_SEPARATORS = (
    # Two fields, as in {"name": "API_KEY", "value": …}, in YAML and in XML.
    rf"(?:{_QUOTE})?,?(?:\s|\\n){{1,40}}+(?:{_QUOTE})?(?i:value)(?:{_QUOTE})?\s*[:=]\s*",
    # An assignment, perhaps to an item or with a type.
    rf"(?:{_QUOTE}\]?)?(?:(?:: ?| )[A-Za-z&][\w\[\]|. ]{{1,24}} =|[ \t]{{0,40}}+"
    r"(?:=>|:=|\?=|[:=](?![:=])|%3[DdAa]))[ \t]{0,40}+\[?(?:SecretStr\()?",
    # An XML element.
    r">",
    # Mere neighbours: in a sentence, a table, a call or a list.
    rf"(?P<loose>[ \t]{{1,40}}+(?:is:? |[|│][ \t]+)?|{_QUOTE}, ?(?={_QUOTE}))",
)
_SCHEME = r"(?:(?:Bearer|bearer|Token|token|Basic|Api-?Key|Key|Bot|OAuth|SSWS)(?: |%20))?"
# So much of a value is judged.
_LONGEST_VALUE = 256
_ASSIGNMENT = re.compile(
    r"(?P<name>(?:(?i:secret|token|key|pass|pwd|credential|auth|sig)|PAT)[\w.-]{0,40}+)"
    rf"(?=(?P<separator>{'|'.join(_SEPARATORS)})(?P<quote>{_QUOTE})?{_SCHEME}"
    rf"""(?P<value>[^\s"'`\\]{{6,{_LONGEST_VALUE}}}+))"""
)
_NAME_START = re.compile(r"[?&]?[\w.-]*\Z")
_LONGEST_NAME = 60
_KEY = re.compile(r"[\w+/~-][\w+/.~:%|-]*(?<![.:])=*")
_UNQUOTED_PASSWORD = re.compile(r"[^,;()\[\]{}<>&]+")
_EXPRESSION = re.compile(r"[A-Za-z_]\w*[._]\w[\w.]*|\w*(?i:pass|pwd)\w*")

_PASSWORDS = {"password", "passwd", "passphrase", "pwd"}
_CREDENTIALS = {"secret", "token", "apikey", "accountkey", "secretkey", "authtoken", "accesstoken"}
_CREDENTIALS |= {"authorization", "credential", "credentials", "pat"}
_SECRET_KEYS = {"api", "secret", "access", "private", "account", "auth", "master", "admin", "app"}
_SECRET_KEYS |= {"encryption", "signing", "license", "subscription", "client", "service", "shared"}
# Before `key` or `token`, these make it something that opens nothing.
_HARMLESS_KINDS = {"public", "pub", "publishable", "primary", "foreign", "cache", "sort", "gpg"}
_HARMLESS_KINDS |= {"partition", "idempotency", "host", "object", "row", "page", "next", "sync"}
_HARMLESS_KINDS |= {"continuation", "pagination", "cursor", "resume", "progress", "to"}
# After it, these speak about the secret without holding it.
_ABOUT_IT = {"id", "ids", "name", "file", "path", "dir", "url", "uri", "endpoint", "env", "var"}
_ABOUT_IT |= {"type", "hash", "sha", "digest", "fingerprint", "arn", "ref", "prefix", "address"}
_ABOUT_IT |= {"field", "header", "version", "at", "expiry", "count", "length", "regex", "pattern"}
_HINTS_IN_ANY_CASE = (
    *(f"{kind}[_.-]?key" for kind in sorted(_SECRET_KEYS)),
    *("secret", "token(?:[^si]|$)", "passw", "passphrase", "pwd", "credential", "authorization"),
    *("auth(?:[^a-z]|$)", "sig="),
)
_CASES = (str.lower, str.upper)
# What every such name has, for a quick search in Python or DuckDB. Python passes over an
# alternative quickly only if its first letter is spelled out.
HINT = "|".join(
    [
        *(f"{case(hint[0])}(?i:{hint[1:]})" for hint in _HINTS_IN_ANY_CASE for case in _CASES),
        *(rf"\{sign}(?i:(?:[a-z]*[_.-])?key)" for sign in "?&-"),
        r"_KEY|_SIG|_PASS|PASS=|PAT(?:_|\b)|oken[SI][a-z]",
    ]
)
# In JSON, a field such as "token_count" names no secret if it holds a number, null or an object.
# But its name passes on to a next field such as "value", "default", "stringValue" or "arrayValue".
COUNT_OF_TOKENS = (
    r"""token(_[a-z_.]*\\*": ?(?:\{|(?:\d+|\\*"\d+\\*"|null),?) ?"""
    r"""(?:\}|\\*"(?i:[^vdsa\\]|\w[^aetr\\])))"""
)


class _Holds(Enum):
    PASSWORD = auto()
    CREDENTIAL = auto()
    # Only if the value is plainly random.
    PERHAPS_A_KEY = auto()


def named_secrets(text: str) -> Iterator[tuple[int, int]]:
    done = 0
    while found := _ASSIGNMENT.search(text, done):
        done = found.end()
        before = _NAME_START.search(text, max(0, found.start() - _LONGEST_NAME), found.start())
        name = (before[0] if before else "") + found["name"]
        if (holds := what_it_holds(name)) and (secret := _secret(found, name, holds)):
            done = found.start("value") + len(secret)
            if len(secret) >= _LONGEST_VALUE - 1 and (
                key := _KEY.match(text, found.start("value"))
            ):
                done = max(done, key.end())
            yield found.start("value"), done


def what_it_holds(name: str) -> _Holds | None:
    words = [word for word in words_of(name) if not word.isdigit()]
    if not words or words[-1] in _ABOUT_IT:
        return None
    for before, word in zip(["", *words], words, strict=False):
        if before in _HARMLESS_KINDS and word != "secret":
            continue
        is_password = word.endswith(tuple(_PASSWORDS)) or (word == "pass" and name.isupper())
        if is_password and word == words[-1]:
            return _Holds.PASSWORD
        if word in _CREDENTIALS or (word in ("key", "keys") and before in _SECRET_KEYS):
            return _Holds.CREDENTIAL
    is_setting = name.startswith(("?", "&", "--")) or (name.isupper() and len(words) > 1)
    if words[-1] == "auth" or (is_setting and words[-1] in ("key", "sig")):
        return None if set(words) & _HARMLESS_KINDS else _Holds.PERHAPS_A_KEY
    return None


def _secret(found: re.Match[str], name: str, holds: _Holds) -> str | None:
    """The part of the value that is a secret, if any is."""
    is_quoted, is_flag = bool(found["quote"]), name.startswith("--")
    is_variable = name.isupper() and found["separator"] == "="
    is_literal = is_quoted or is_flag or is_variable
    is_loose = bool(found["loose"]) and not is_flag
    # A secret that a person chose may hold any sign.
    is_chosen = not is_loose and (holds is _Holds.PASSWORD or (is_variable and "SECRET" in name))
    written = found["value"]
    if is_chosen and (is_quoted or is_variable):
        value = written
    elif start := (_UNQUOTED_PASSWORD if is_chosen else _KEY).match(written):
        value = written if is_quoted and _is_generated(written) else start[0]
    else:
        value = written if is_quoted and _is_generated(written) else ""
    is_called = not is_quoted and written[len(value) :].startswith(("(", "["))
    if len(value) < 6 or is_called or is_stand_in(value):
        return None
    if is_random(value):
        return value
    if is_loose or holds is _Holds.PERHAPS_A_KEY:
        return None
    if not is_literal and _EXPRESSION.fullmatch(value):
        return None
    has_digit, has_letter = bool(re.search(r"\d", value)), bool(re.search("[A-Za-z]", value))
    if is_chosen and is_variable:
        return None if re.search(r"[(\[]", value) or _ABOUT_IT & set(words_of(name)) else value
    if is_chosen:
        return value if has_digit or re.search(r"\w[!@#$%^&*]", value) else None
    is_long = len(value) >= 16 and has_digit and has_letter
    return value if is_long and (is_literal or "-" in value) else None


def _is_generated(literal: str) -> bool:
    """Some frameworks' keys are random signs, letters and digits."""
    return len(literal) >= 32 and "://" not in literal and is_random(re.sub(r"\W", "", literal))
