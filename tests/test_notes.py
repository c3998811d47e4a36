"""Readers' notes, and grades that name their run by a prefix or by task and trial."""

import json

import pytest
from new_stores import empty_file
from shared_store import ingested
from traces import rows, simple_run, write_jsonl

import tracekit
from tracekit import TracekitError

NOTES = "select run_id, tag, text, event_id, verdict from notes order by run_id, seq"
OUTCOMES = "select run_id, outcome from runs order by run_id"
HEX = "3f2a9c41d07b5e68"


@pytest.mark.slow
@ingested(simple_run(HEX))
def test_a_note_is_written_listed_and_withdrawn(store, cli):
    assert cli("note", "3f2a").stdout == "The run has no notes.\n"
    cli("note", "3f2a", "Slow start.")
    printed = cli("note", "3f2a", "Why?", "--tag", "odd", "--event", "e4", "--format", "json")
    first, second = json.loads(printed.stdout)
    assert rows(store, NOTES) == [
        (HEX, None, "Slow start.", None, None),
        (HEX, "odd", "Why?", "e4", None),
    ]
    assert store.show(HEX).filter(tool_name="lookup")["notes"].to_list() == [["odd: Why?"]]
    assert "Slow start." in cli("show", "3f2a").stdout
    cli("note", "3f2a", "--withdraw", first["note_id"])
    assert store.note(HEX)["note_id"].to_list() == [second["note_id"]]


@ingested(simple_run("r1", True), simple_run("r2", False))
def test_a_corrected_verdict_outranks_a_later_grades_file_until_it_is_withdrawn(store, tmp_path):
    (note_id,) = store.note("r1", "It refunded twice.", verdict="fail")["note_id"]
    store.note("r1", "A plain remark changes nothing.")
    store.note("r2", verdict="pass")
    (tmp_path / "g.csv").write_text("run_id,passed\nr1,true\n")
    store.ingest(grades=tmp_path / "g.csv")
    assert rows(store, OUTCOMES) == [("r1", "fail"), ("r2", "pass")]
    assert "It refunded twice." in store.explain("r1")["reason"][0]
    store.note("r1", withdraw=note_id)
    assert rows(store, OUTCOMES) == [("r1", "pass"), ("r2", "pass")]


@pytest.mark.slow
def test_notes_survive_an_export_and_a_second_reading(empty, tmp_path):
    said = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hello."}]
    record = {"id": "c1", "messages": said, "reward": 1}
    path = write_jsonl(tmp_path / "chat.jsonl", [record])
    store = empty_file(tmp_path / "a.duckdb")
    store.ingest(path)
    store.note("chat.jsonl", "Curt.", "tone", verdict="fail")
    store.note("chat.jsonl", withdraw=store.note("chat.jsonl", "A slip.")["note_id"][-1])
    written = rows(store, "from notes")
    assert len(written) == 1

    write_jsonl(path, [record, {"id": "c2", "messages": said * 2, "reward": 1}])
    store.ingest(path)
    assert rows(store, "select llm_calls, outcome from runs order by 1") == [
        (1, "fail"),
        (2, "pass"),
    ]
    store.export(tmp_path / "out")
    for _ in range(2):
        empty.ingest(tmp_path / "out")
    for each in (store, empty, tracekit.open(tmp_path / "out")):
        assert rows(each, "from notes") == written


@ingested(*(simple_run(f"r{number}", number == 0) for number in range(4)))
def test_runs_are_filtered_and_grouped_by_tag(store):
    for run, tag in (
        ("r0", "slow"),
        ("r1", "slow"),
        ("r2", "slow"),
        ("r2", "rude"),
        ("r1", "slow"),
    ):
        store.note(run, tag=tag)
    assert sorted(store.runs(where="tag = 'slow'")["run_id"]) == ["r0", "r1", "r2"]
    assert store.runs(where="tag is null")["run_id"].to_list() == ["r3"]
    groups = store.report(by="tag").select("tag", "runs", "passed").rows()
    assert set(groups) == {("slow", 2, 1), ("rude, slow", 1, 0), (None, 1, 0)}


@ingested(simple_run())
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"text": "  "}, "The note is empty"),
        ({"text": "x", "event": "e99"}, "has no event 'e99'"),
        ({"verdict": "maybe"}, "is pass or fail"),
        ({"text": "x" * 20_001}, "at most 20,000 characters"),
        ({"withdraw": "nope"}, "has no note 'nope'"),
        ({"text": "x", "withdraw": "nope"}, "takes only the note's id"),
    ],
)
def test_a_faulty_note_is_refused(store, arguments, message):
    with pytest.raises(TracekitError, match=message):
        store.note("r1", **arguments)
    assert rows(store, NOTES) == []


def grades(tmp_path, text, name="g.csv"):
    (tmp_path / name).write_text(text)
    return tmp_path / name


def random_ids():
    twins = ("aaaa0000111122223333", "aaaa0000999988887777")
    return [*(simple_run(run_id) for run_id in (HEX, "run-10", *twins))]


@ingested(*random_ids())
def test_a_grade_names_its_run_by_the_start_of_a_random_id(store, tmp_path):
    result = store.ingest(
        grades=grades(tmp_path, "run_id,passed\n3F2A9C41,0\nrun-1,0\naaaa0000,0\n")
    )
    assert [run_id for run_id, outcome in rows(store, OUTCOMES) if outcome == "fail"] == [HEX]
    assert (result.unmatched_grades, result.rejected) == (1, 1)
    assert "could mean 2 runs" in " ".join(result.messages)


@pytest.mark.slow
@ingested(
    simple_run("a1", task="7", trial=1),
    simple_run("a2", task="7", trial=2),
    simple_run("b2", task="7", trial=2, architecture="team"),
)
def test_a_grade_names_its_run_by_task_and_trial(store, tmp_path):
    vague = store.ingest(grades=grades(tmp_path, "Task;Trial;Passed\n7;1;no\n7;2;no\n8;1;no\n"))
    assert (vague.unmatched_grades, vague.rejected) == (1, 1)
    assert rows(store, OUTCOMES) == [("a1", "fail"), ("a2", "pass"), ("b2", "pass")]
    store.ingest(grades=grades(tmp_path, "task,trial,architecture,passed\n7,2,team,no\n", "h.csv"))
    late = simple_run("c1", task="8", trial=1) + simple_run("d1", task="7", trial=1)
    store.ingest(write_jsonl(tmp_path / "late.jsonl", late))
    failed = [run_id for run_id, outcome in rows(store, OUTCOMES) if outcome == "fail"]
    assert failed == ["a1", "b2", "c1"]


def test_sweeps_with_the_same_tasks_keep_the_grades_of_their_own_folders(load, tmp_path):
    for name, passed in (("a", "yes"), ("b", "no")):
        write_jsonl(tmp_path / "all" / name / "t.jsonl", simple_run(name, None, trial=1))
        grades(tmp_path / "all" / name, f"task,trial,passed\nt1,1,{passed}\n", "grades.csv")
    assert rows(load(tmp_path / "all"), OUTCOMES) == [("a", "pass"), ("b", "fail")]
