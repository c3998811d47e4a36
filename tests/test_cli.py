import csv
import io
import json
import re
import shutil

import pytest
from new_stores import empty_file
from tallies import words
from traces import SAMPLES, Trace, simple_run, write_jsonl

import tracekit

HOSTILE = "=1+1 \x1b[31m\x9b[bold]red[/bold] | <b>*x*</b>\n[a](http://x) \u202e"


def shipping(run_id, summary, action, architecture="team"):
    trace = Trace(
        run_id, "Ship it unless it is fragile.", architecture=architecture, labels={"v": 2}
    )
    boss = trace.add("supervisor_start", trace.root)
    scout = trace.worker(boss, "scout")
    trace.llm(scout, 1000, 234)
    trace.tool(scout, "get_parcel", {"id": 9}, {"colour": "red", "fragile": True})
    trace.report_back(scout, summary)
    trace.tool(boss, action, {"id": 9.0})
    trace.add("supervisor_finish", boss, final_output="That is all.")
    trace.grade(action == "hold")
    return trace


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    write_jsonl(folder / "in" / "bad.jsonl", shipping("aa11", "It is red.", "ship"))
    write_jsonl(folder / "in" / "good.jsonl", shipping("aa22", "It is fragile.", "hold"))
    write_jsonl(folder / "in" / "solo.jsonl", [*simple_run("bb"), *simple_run("cc", None)])
    empty_file(folder / "tracekit.duckdb").ingest(folder / "in")
    return folder


@pytest.fixture
def cli(cli, original, tmp_path):
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    return cli


def test_report_shows_every_outcome_beside_the_rate(cli):
    text = words(cli("report").stdout)
    assert "passed rate 95% interval ungraded" in text
    assert "solo t1 1/1 100% 21–100% 1 team t1 1/2 50% 9–91% 0" in text  # noqa: RUF001
    assert "team t1 1.0 2.0 0.0% 1,234.0" in text
    assert "team t1 coordination_failure 1" in text


def test_report_by_label_with_a_condition_in_each_format(cli):
    arguments = ("report", "--by", "v,outcome", "--where", "v = '2'", "--format")
    found = json.loads(cli(*arguments, "json").stdout)
    assert [list(row.items())[:4] for row in found] == [
        [("v", "2"), ("outcome", "fail"), ("runs", 1), ("passed", 0)],
        [("v", "2"), ("outcome", "pass"), ("runs", 1), ("passed", 1)],
    ]
    assert found[0]["failure_classes"] == {"coordination_failure": 1}
    frame = tracekit.open().report(by=["v", "outcome"], where="v = '2'")
    assert frame.columns == list(found[0])
    as_csv = list(csv.DictReader(io.StringIO(cli(*arguments, "csv").stdout)))
    assert [float(row["ci_high"]) for row in as_csv] == frame["ci_high"].to_list()
    assert cli(*arguments, "markdown").stdout.splitlines()[2].startswith("| 2 | fail | 1 | 0 |")


@pytest.mark.slow
def test_report_on_paths_leaves_no_store(cli, tmp_path):
    (tmp_path / "tracekit.duckdb").unlink()
    assert "1/2" in cli("report", "in").stdout
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_tree_marks_findings(cli):
    assert cli("tree", "bad.jsonl").stdout.splitlines()[3:] == [
        "supervisor  0 model + 1 tool call, 0 tokens (1,234 in all), 11.0 s",
        "├─ scout  1 model + 1 tool call, 1,234 tokens, 5.0 s",
        "│  ! lost_fact fragile",
        "│  ├─ model m  1,234 tokens, 1.0 s",
        "│  └─ tool get_parcel  1.0 s",
        "└─ tool ship  1.0 s",
    ]
    events = json.loads(cli("tree", "aa1", "--events", "--format", "json").stdout)
    assert [row["depth"] for row in events] == [0, 1, 2, 3, 4, 5, 4, 5, 4, 3, 2, 3, 2, 1]


@pytest.mark.slow
def test_failures_explain_and_diff_tell_the_story(cli):
    assert "coordination_failure lost_fact 1" in words(cli("failures").stdout)
    story = cli("explain", "aa1").stdout
    assert len(story.splitlines()) <= 24
    for part in (
        "fail (coordination_failure)",
        "Cause lost_fact: fragile",
        'Tool result {"colour":"red","fragile":true}',
        'Handed on "It is red."',
        "Where supervisor → scout → event e8",
        'at tool call 2: this run ship {"id":9.0} passing hold {"id":9.0}',
        "tracekit diff aa11 aa22",
    ):
        assert part in words(story)
    assert tracekit.open().diff("aa11", "aa22")["change"].to_list() == ["same", "only_a", "only_b"]
    assert "differ in 2 of 3 tool calls" in cli("diff", "aa11", "aa22").stdout
    assert "None." in cli("explain", "good").stdout


def test_compare_ends_with_a_sentence(cli):
    assert words(cli("compare", "team", "solo").stdout).endswith(
        "The trials do not show that team and solo differ: 50% against 100% (p = 1). "
        "A gap of that size takes about 12 trials a side."
    )


@pytest.mark.slow
def test_mistakes_get_a_helpful_line(cli, tmp_path):
    (tmp_path / "text.duckdb").write_text("hello" * 5000)
    for arguments, message in [
        (
            ("runs", "--db", "none.duckdb"),
            "no store at none.duckdb. Make one with `tracekit ingest",
        ),
        (("runs", "--db", "text.duckdb"), "Cannot open text.duckdb as a store"),
        (("runs", "--db", "in"), "tracekit ingest"),
        (("report", "--by", "architectur"), "Did you mean architecture?"),
        (("report", "--where", "task = t1"), "no column or label 't1'"),
        (("runs", "--where", "task >"), "--where: Parser Error"),
        (("sql", "selec 1"), "SQL: Parser Error"),
        (("sql", "select nope from runs"), '"nope"'),
        (("sql", "select task::int from runs"), "Conversion Error"),
        (("sql", "delete from _log"), "read-only"),
        (("tree", "aa"), "matches 2 runs: aa11, aa22"),
        (("explain", "zz"), "No run's id or file matches 'zz'"),
        (("compare", "team", "nobody"), "The values are solo, team"),
    ]:
        assert message in cli(*arguments, status=2).stderr
    assert not (tmp_path / "none.duckdb").exists()
    (tmp_path / "empty.jsonl").touch()
    cli("ingest", "empty.jsonl", "--db", "empty.duckdb")
    assert "holds no runs yet" in cli("report", "--db", "empty.duckdb").stderr


@pytest.mark.slow
def test_trace_text_stays_text(cli, tmp_path):
    trace = shipping("dd" + HOSTILE, HOSTILE, HOSTILE, architecture=HOSTILE)
    trace[0]["payload"]["limits"] = {"pool_tokens": 1}
    trace[3]["payload"]["worker"] = HOSTILE
    cli("ingest", write_jsonl(tmp_path / "hostile.jsonl", trace))
    commands = [
        *(
            ["report"],
            ["runs"],
            ["failures"],
            ["failures", "--impact"],
            ["ledger"],
            ["ledger", "dd"],
        ),
        *(["tree", "dd"], ["tree", "dd", "--events"], ["explain", "dd"], ["diff", "dd", "aa22"]),
        *(["sql", "from handoffs"], ["compare", HOSTILE, "team"]),
    ]
    for command in commands:
        for shape in ("table", "json", "csv", "markdown"):
            assert not re.search("[\x1b\x9b\u202e]", cli(*command, "--format", shape).stdout)
    assert "[bold]red[/bold]" in cli("audit", status=1).stdout
    query = ("sql", "select architecture, -1 from runs where run_id like 'dd%'", "--format")
    assert json.loads(cli(*query, "json").stdout)[0]["architecture"] == HOSTILE
    _, (cell, number) = csv.reader(io.StringIO(cli(*query, "csv").stdout))
    assert (cell[:5], number) == ("'=1+1", "-1")
    assert cli(*query, "markdown").stdout.splitlines()[2] == (
        r"| =1+1 \\x1b\[31m\\x9b\[bold\]red\[/bold\] \| "
        r"&lt;b>\*x\*&lt;/b> \[a\](http\://x) \\u202e | -1 |"
    )


@pytest.mark.slow
def test_tables_fit_80_columns_with_no_figure_cut(cli):
    cli("ingest", SAMPLES)
    for command in (
        *(["report", "--pass-k", 3], ["runs"], ["failures"], ["failures", "--impact"], ["ledger"]),
        *(["compare", "supervisor_worker", "peer_to_peer"], ["ledger", "--pool", 3000]),
        ["sql", "from call_counts"],
    ):
        text = cli(*command).stdout
        assert max(map(len, text.splitlines())) <= 80
        assert "…" not in text
    means = tracekit.open().sql("select mean_duration_s from call_counts")["mean_duration_s"]
    assert all(str(mean) in text.split() for mean in means)
    assert "simulated" in cli("report").stdout
