"""Arguments that are not UTF-8, and labels in another letter case."""

import sys

import pytest
from new_stores import empty_store
from traces import rows, simple_run, write_jsonl

import tracekit

LATIN = "caf\udce9"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Other systems allow no such file name")
def test_an_argument_that_is_not_utf8_is_refused_unless_it_names_a_file(cli, tmp_path):
    trace = write_jsonl(tmp_path / f"{LATIN}.jsonl", simple_run())
    cli("ingest", trace)
    assert "r1" in cli("explain", trace).stdout
    (tmp_path / f"{LATIN}.sql").write_text("select 1")
    for arguments in (
        ("show", LATIN),
        ("runs", "--where", f"task = '{LATIN}'"),
        ("ingest", trace, "--label", f"shop={LATIN}"),
        ("ingest", trace, "--db", LATIN),
        ("export", LATIN),
        ("detect", f"{LATIN}.sql"),
        ("note", "r1", LATIN),
        ("forget", LATIN),
    ):
        assert "is not valid UTF-8" in cli(*arguments, status=2).stderr
    store = tracekit.open()
    for call in (
        lambda: store.show(LATIN),
        lambda: store.forget(LATIN),
        lambda: store.runs(where=LATIN),
        lambda: store.ingest(trace, labels={LATIN: 1}),
        lambda: store.export(LATIN),
        lambda: tracekit.open(LATIN),
    ):
        with pytest.raises(tracekit.TracekitError, match="caf"):
            call()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.* is the label here")
def test_names_that_differ_in_letter_case_are_one_label(tmp_path):
    write_jsonl(tmp_path / "t.jsonl", [event for run in "abcd" for event in simple_run(run)])
    tables = {
        "1.csv": "run_id,prompt\na,v1\nb,v1\n",
        "2.csv": "Run_ID,Prompt,Model\nb,v2,big\nc,v2,big\n",
        "3.csv": "run_id,PROMPT,prompt\nd,v1,\na,v3,v4\n",
    }
    for name, text in tables.items():
        (tmp_path / name).write_text(text)
    with empty_store() as store:
        result = store.ingest(tmp_path / "t.jsonl", grades=[tmp_path / name for name in tables])
        assert result.rejected == 1
        assert "two values for the label `PROMPT`" in result.messages[0]
        regraded = "select labels::varchar, model from runs where run_id = 'b'"
        assert rows(store, regraded) == [('{"model":"big","prompt":"v2"}', "big")]
        for name in ("prompt", "Prompt"):
            assert store.report(by=name).select(name, "runs").rows() == [("v1", 2), ("v2", 2)]
        # A column has this name too.
        assert store.report(by="prompt", where="run_id = 'c'")["prompt"].to_list() == ["v2"]
