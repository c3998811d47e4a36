import json
import subprocess

import pytest
from processes import finish, start
from shared_store import ingested
from traces import rows, simple_run, write_jsonl

from tracekit import TracekitError

VERDICTS = "select run_id, outcome, failure_class from runs order by 1"


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding=encoding, newline="")
    return path


def test_tables_as_people_save_them(load, tmp_path):
    forms = [
        ("run_id,passed,score,note\n@,false,0.5,café\n", "utf-8"),
        ("Run ID;Passed;Score;note\r\n@;FALSE;0,5;café\r\n;;;\r\n", "utf-8-sig"),
        ("Grades, July\n\nrun_id\tpassed\tscore\tnote\n\n@\tno\t50%\tcafé\n", "utf-16"),
        ('sep=;\n"RUN_ID"; "PASSED"; "score"; "note"\n"@"; "0"; ".5"; "café"', "cp1252"),
        (",run_id,passed,score,note\n0, @ ,0.0,5e-1,café,\n", "utf-8"),
        ('{"run_id": "@", "passed": false, "score": 0.5, "note": "café"}\n', "utf-8"),
        ('[\n {"run_id": "@", "passed": "fail", "score": "0.5", "note": "café"}\n]', "utf-8-sig"),
    ]
    files = [
        write(tmp_path / f"g{number}.txt", text.replace("@", f"r{number}"), encoding)
        for number, (text, encoding) in enumerate(forms)
    ]
    store = load(*(simple_run(f"r{number}") for number in range(len(forms))), grades=files)
    query = "select outcome, score, labels ->> 'note' from runs"
    assert rows(store, query) == [("fail", 0.5, "café")] * len(forms)


@pytest.mark.slow
def test_the_last_grades_file_wins_and_a_repeat_changes_nothing(load, tmp_path):
    folder = write_jsonl(tmp_path / "sweep" / "t.jsonl", simple_run(passed=True)).parent
    found = write(folder / "grades.csv", "run_id,passed,failure_class\nr1,false,slow\n")
    later = write(tmp_path / "later.csv", "run_id,passed\nr1,true\n")
    store = load(folder)
    assert rows(store, VERDICTS) == [("r1", "fail", "slow")]
    store.ingest(grades=later)
    assert store.ingest(folder).grades == 0
    assert rows(store, VERDICTS) == [("r1", "pass", None)]
    assert [store.ingest(grades=found).grades for _ in range(2)] == [1, 0]
    assert rows(store, VERDICTS) == [("r1", "fail", "slow")]
    assert rows(store, "select events, duration_s from runs") == [(8, 6)]


@ingested(simple_run("other"))
def test_a_grade_waits_for_its_run(store, tmp_path):
    grades = write(tmp_path / "g.csv", "run_id,trace_file,passed\nr1,,0\n,old\\b.jsonl,0\n")
    result = store.ingest(grades=grades)
    assert result.unmatched_grades == 2
    assert "r1 matches no run" in result.messages[1]
    store.ingest(
        write_jsonl(tmp_path / "new" / "a.jsonl", simple_run("r1")),
        write_jsonl(tmp_path / "new" / "b.jsonl", simple_run("r2")),
    )
    assert [outcome for _, outcome, _ in rows(store, VERDICTS)] == ["pass", "fail", "fail"]


def test_sweeps_that_use_the_same_file_names_keep_their_own_grades(load, tmp_path):
    for name, passed in (("a", True), ("b", False)):
        write_jsonl(tmp_path / name / "trial.jsonl", simple_run(name, None, task=None))
        grade = {"passed": passed, "failure_category": None if passed else "slow", "metrics": {}}
        run = {"trace_file": "./trial.jsonl", "task": "t9", "success": True, "grade": grade}
        write(tmp_path / name / "summary.json", json.dumps({"runs": [run]}, indent=2))
    store = load(tmp_path)
    assert rows(store, VERDICTS) == [("a", "pass", None), ("b", "fail", "slow")]
    assert rows(store, "select distinct task, labels from runs") == [("t9", "{}")]

    vague = write(tmp_path / "c" / "g.csv", "trace_file,passed\ntrial.jsonl,false\n")
    assert "could mean" in store.ingest(grades=vague).messages[0]
    assert rows(store, VERDICTS)[0] == ("a", "pass", None)


@ingested(simple_run())
def test_a_grade_finds_a_run_through_a_copy_of_its_file(store, tmp_path):
    write_jsonl(tmp_path / "copy" / "t.jsonl", simple_run())
    write(tmp_path / "copy" / "grades.csv", "trace_file,passed\nt.jsonl,false\n")
    assert store.ingest(tmp_path / "copy").unmatched_grades == 0
    assert rows(store, "select outcome from runs") == [("fail",)]


def test_labels_name_runs_also_after_they_are_stored(load, tmp_path):
    path = write_jsonl(tmp_path / "t.jsonl", simple_run(passed=None, labels={"a": 1, "b": 1}))
    store = load(path, simple_run("untouched"))
    store.ingest(path, labels={"architecture": "swarm", "b": "2", "passed": "no", "model": "big"})
    query = "select architecture, model, labels, outcome from runs order by run_id"
    assert rows(store, query) == [
        ("swarm", "big", '{"a":1,"b":"2","model":"big"}', "fail"),
        ("solo", "m", "{}", "pass"),
    ]


@ingested(simple_run("r1", None), simple_run("r2"))
def test_bad_rows_are_rejected_and_the_rest_applies(store, tmp_path):
    text = 'run_id,passed,score\nr1,maybe,1\n,true,1\nr1,true,"1,234"\nr1,true,0,5\nr2,false,\n'
    assert store.ingest(grades=write(tmp_path / "g.csv", text)).rejected == 4
    reasons = rows(store, "select line, reason from rejects order by 1")
    causes = ["Write true or false", "names no run", "comma could mean", "more cells"]
    assert [line for line, _ in reasons] == [2, 3, 4, 5]
    assert all(cause in reason for cause, (_, reason) in zip(causes, reasons, strict=True))
    assert [outcome for _, outcome, _ in rows(store, VERDICTS)] == ["ungraded", "fail"]
    with pytest.raises(TracekitError, match="no `run_id` or `trace_file` column"):
        store.ingest(grades=write(tmp_path / "h.csv", "name,passed\nr1,true\n"))


def test_a_name_outside_the_locale_is_reported(tmp_path):
    grades = write(tmp_path / "g.csv", "run_id,passed\nZoë,true\n")
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = ("ingest", "--grades", grades, "--db", tmp_path / "s.duckdb")
    status, warnings = finish(start(*command, env=locale, stdout=subprocess.DEVNULL))
    assert status == 0
    assert "The grade for Zo? matches no run" in warnings
