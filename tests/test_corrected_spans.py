"""A span that is read again from its own file, and one that another file contradicts."""

import pytest
from span_traces import Spans
from traces import rows, write_jsonl


def export(path, input_tokens):
    spans = Spans("corrected")
    spans.chat(input_tokens)
    return write_jsonl(path, spans.requests)


@pytest.mark.slow
def test_only_its_own_file_corrects_a_stored_span(load, tmp_path):
    store = load(export(tmp_path / "spans.jsonl", 100))
    assert store.ingest(export(tmp_path / "spans.jsonl", 2500)).rejected == 0
    assert store.ingest(export(tmp_path / "other.jsonl", 7)).rejected == 1
    assert rows(store, "select events, llm_calls, input_tokens from runs") == [(2, 1, 2500)]
