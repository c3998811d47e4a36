"""The quick parser of records gives what the standard one gives."""

import json

import pytest

from tracekit.formats.fields import parse_record


@pytest.mark.parametrize(
    "text",
    [
        '{"n": 18446744073709551617}',
        '{"n": -9223372036854775809}',
        '{"n": 18446744073709551615, "m": -9223372036854775807, "zero": -0, "x": 0.1}',
        "[NaN, Infinity, 1e400]",
        r'"half \ud83d of a pair"',
        '"half \ud83d of a pair"',
        '{"twice": 1, "between": 2, "twice": 3}',
    ],
    ids=ascii,
)
def test_unusual_values_are_read_exactly(text):
    expected = repr(json.loads(text))
    assert repr(parse_record(text)) == expected
    assert repr(parse_record(text.encode(errors="surrogatepass"))) == expected


@pytest.mark.parametrize("text", ["", "{", "words", b"\xff{}", "[" * 100_000], ids=len)
def test_what_is_not_json_is_none(text):
    assert parse_record(text) is None
