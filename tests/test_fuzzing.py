"""Damaged files: the damage costs only its record, and the reason is in plain words."""

import json
import random

import pytest
from fuzzing import MARKS, SAMPLES, as_file, faults, places, read, with_odd_text
from new_stores import empty_store
from traces import rows

from tracekit.formats._io.json_stream import JsonStream
from tracekit.formats._readers.registry import BUILT_IN, known_formats

FORMATS = [each.name for each in known_formats() if each.package == BUILT_IN]


def whole(name):
    return SAMPLES[name].whole(list(map(SAMPLES[name].record, MARKS)))


@pytest.mark.parametrize("name", FORMATS)
def test_damage_costs_only_its_record_and_is_named_plainly(name, tmp_path):
    assert name in SAMPLES, "Add a sample of this format to tests/fuzzing.py."
    sound = read(tmp_path / SAMPLES[name].file, as_file(whole(name)))
    assert (sound.format, sound.rejects) == (name, [])

    assert next(faults(name, tmp_path, rounds=40), None) is None


@pytest.mark.slow
def test_numbers_written_as_text_give_the_same_runs(tmp_path):
    names = ("inspect", "tau2", "harbor", "chat")
    figures = """select framework, task, trial, outcome, score, llm_calls, input_tokens, cost_usd
        from runs order by all"""
    found = []
    for spell in (lambda number: number, str):
        for name in names:
            content = json.loads(json.dumps(whole(name)))
            for holder, key in places(content):
                if type(holder[key]) in (int, float):
                    holder[key] = spell(holder[key])
            (tmp_path / name).mkdir(exist_ok=True)
            (tmp_path / name / SAMPLES[name].file).write_text(as_file(content))
        with empty_store() as store:
            assert store.ingest(tmp_path).rejected == 0
            found.append(rows(store, figures))
    assert len(found[0]) == 10
    assert set(found[1]) ^ set(found[0]) == set()


def test_the_scanner_reads_what_json_does_wherever_the_text_is_cut_into_chunks():
    chance = random.Random(1)
    sound = json.dumps(
        [{"a": [1.5e3, 'q"}\\', None]}, -120, "é]", True, {"b": {"c": []}}], indent=1
    )
    for _ in range(1500):
        text, size = with_odd_text(sound, chance), chance.choice((1, 3, 16, 10**6))
        size = size if len(text) < 1000 else 500
        stream = JsonStream(text[at : at + size] for at in range(0, len(text), size))
        values = []
        while stream.peek():
            values += stream.items() if stream.take("[") else [stream.value()]
            assert len(values) <= len(text), text
        try:
            expected = json.loads(text, strict=False)
        except (ValueError, RecursionError):
            continue
        assert [each.value for each in values] == expected, text


@pytest.mark.parametrize("damaged", ['"mark-2', '"mark"-2"', '{"mark-2"', '["mark-2"', "mark-2"])
@pytest.mark.parametrize("name", ["inspect", "tau2", "langfuse", "atif"])
def test_a_stray_quote_or_bracket_in_an_indented_file_costs_one_record(name, damaged, tmp_path):
    text = as_file(whole(name), indent=2).replace('"mark-2"', damaged, 1)

    found = read(tmp_path / SAMPLES[name].file, text)

    assert [mark.encode() in found.events for mark in MARKS] == [True, False, True]
    assert len(found.rejects) == 1
