"""Selected runs as an export, as transcripts to fine-tune on, and as tasks to test with."""

import json

import pytest
from new_stores import empty_store
from traces import Trace, rows

import tracekit
from tracekit import TracekitError

KEY = "sk-proj-" + "Zq7Xw4Lm9Pd2Kc8Vb5Nt3Hy6Rf1Gs0Ja"
CALLS = "select tool_name, json(arguments)::varchar, failed from tool_calls {} order by all"


def refund(run_id, passed, task="refund"):
    trace = Trace(run_id, f"Do the {task}.", task=task)
    trace.add("reference", trace.root, target=["42"], actions=[{"tool": "pay"}])
    lead = trace.agent("lead", prompt=f"Do the {task}.")
    trace.llm(lead)
    trace.tool(lead, "look", {"order": 1}, {"key": KEY})
    trace.tool(lead, "look", {"order": 2}, "no such order", error=True)
    trace.llm(lead, text="Over to you.")
    worker = trace.worker(lead, "payer")
    trace.llm(worker)
    trace.tool(worker, "pay", {"sum": 42})
    trace.report_back(worker, "Paid.")
    trace.llm(lead, text="It is paid.")
    trace.finish(lead, "It is paid.")
    trace.grade(passed)
    return trace


@pytest.fixture(scope="module")
def store():
    silent = Trace("silent", None, task="unknown")
    with empty_store() as store:
        runs = [*refund("r1", False), *refund("r2", False), *refund("r3", True, "swap"), *silent]
        store.ingest(runs, grades={"r1": {"shift": "night"}, "r3": {"shift": "dawn"}})
        store.note("r1", "It paid twice.", "money")
        yield store


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.slow
def test_an_export_holds_the_selected_runs_and_nothing_of_the_others(store, tmp_path):
    with pytest.warns(UserWarning, match="seem to hold secrets"):
        store.export(tmp_path, format="jsonl", where="task = 'refund'")
    assert tracekit.open(tmp_path).runs().equals(store.runs(where="task = 'refund'"))
    written = "".join(path.read_text() for path in tmp_path.iterdir())
    assert "It paid twice." in written
    assert "swap" not in written
    assert "dawn" not in written


@pytest.mark.slow
def test_transcripts_ingest_back_with_the_same_calls(store, tmp_path):
    with pytest.warns(UserWarning, match="no reply of a model: 1"):
        store.export(tmp_path, format="chat", where="run_id in ('r1', 'silent')", redact=True)
    (line,) = lines(tmp_path / "chat.jsonl")
    asked = [call["id"] for message in line["messages"] for call in message.get("tool_calls", ())]
    assert asked == [each["tool_call_id"] for each in line["messages"] if each["role"] == "tool"]
    assert KEY not in str(line)
    with empty_store() as again:
        again.ingest(tmp_path)
        assert rows(again, CALLS.format("")) == rows(store, CALLS.format("where run_id = 'r1'"))
        assert rows(again, "select llm_calls, prompt, final_output from runs") == [
            (4, "Do the refund.", "It is paid.")
        ]


@pytest.mark.filterwarnings("ignore:These traces")
def test_tasks_are_samples_with_their_reference_tags_and_notes(store, tmp_path):
    with pytest.warns(UserWarning, match="hold no prompt: 1"):
        store.export(tmp_path, format="inspect")
    first, second = lines(tmp_path / "tasks.jsonl")
    assert first == {
        "id": "refund",
        "input": "Do the refund.",
        "target": ["42"],
        "metadata": {
            "tags": ["money"],
            "notes": ["It paid twice."],
            "run_ids": ["r1", "r2"],
            "reference": {"target": ["42"], "actions": [{"tool": "pay"}]},
        },
    }
    assert second["id"] == "swap"


@pytest.mark.slow
def test_the_command_says_what_it_wrote(samples, cli):
    said = cli("export", "out", "--format", "inspect", "--where", "task like 'task_%'").stdout
    assert said == "Exported 2 tasks to out.\n"


def test_a_data_set_replaces_nothing_else_and_needs_a_run(store, tmp_path):
    (tmp_path / "thesis.txt").touch()
    with pytest.raises(TracekitError, match=r"holds thesis\.txt"):
        store.export(tmp_path, format="chat")
    with pytest.raises(TracekitError, match="No run is selected"):
        store.export(tmp_path / "new", format="chat", where="false")


def test_real_transcripts_keep_their_calls(from_corpus, cli):
    source = from_corpus("tau-bench")
    source.export("out", format="chat")
    cli("ingest", "out", "--db", "again.duckdb")
    again = tracekit.open("again.duckdb")
    assert rows(again, CALLS.format("")) == rows(source, CALLS.format(""))
    assert rows(again, "select count(*), sum(llm_calls)::int from runs") == [(200, 2454)]


def test_tasks_that_share_an_id_stay_apart_in_an_ordinary_file(load, tmp_path):
    store = load(Trace("a"), Trace("b", labels={"dataset": "shop"}))
    store.export(tmp_path / "out", format="inspect")
    written, ordinary = tmp_path / "out" / "tasks.jsonl", tmp_path / "ordinary"
    assert [sample["id"] for sample in lines(written)] == ["shop/t1", "t1"]
    ordinary.touch()
    assert written.stat().st_mode == ordinary.stat().st_mode


def test_an_id_that_already_names_its_data_set_does_not_get_it_twice(load, tmp_path):
    store = load(*(Trace(name, task="shop/1", labels={"dataset": name}) for name in ("shop", "b")))
    store.export(tmp_path / "out", format="inspect")
    ids = [sample["id"] for sample in lines(tmp_path / "out" / "tasks.jsonl")]
    assert ids == ["b/shop/1", "shop/1"]
