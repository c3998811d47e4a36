"""The findings of coding runs, and what they say of tasks. Each case is a run of one store."""

import json

import polars
import pytest
from coding_runs import check, coding_run, diff, edit, sh
from traces import jsonl, rows, write, write_jsonl

import tracekit
from tracekit.errors import TracekitError

FIX, FIXED = edit("src/cart.py", "one", "two"), diff("src/cart.py", "one\n", "two\n")
SET_UP = diff("tox.ini", "a\n", "b\n")
TARGET = {"checks": [check("target_test", "test_new")]}
BROKE = {"checks": [check("existing_test", "tests/test_cart.py::test_sum")]}
FAILS = sh("pytest", "FAILED tests/test_cart.py::test_sum - no\n1 failed in 1s", True)
PASSES = sh("pytest", "2 passed in 1s")
OLD_TEST = "import cart\n\ndef test_sum():\n    assert total() == 1\n"
LOOSEN = edit("tests/test_cart.py", "assert total() == 1", "assert total() == 2")
ASKS = "Write the sum to /app/sum.txt."
NO_UV = (
    "curl: (6) Could not resolve host: example.org\n/tests/test.sh: line 9: uvx: command not found"
)


def printed(name, output, *calls, **start):
    return coding_run(name, *calls or [sh("ls")], grade={"output": output}, prompt=ASKS, **start)


def with_test(name, new, *calls):
    patch = FIXED + diff("tests/test_cart.py", OLD_TEST, new)
    return coding_run(name, FIX, *calls or [sh("ed tests/test_cart.py")], patch=patch, passed=True)


def timed_out(trace):
    trace.add("ending", trace.root, why="limit", limit="time limit")
    return trace


# A run, its cause, and the call at which that shows.
CAUSES = [
    (timed_out(printed("no uv", NO_UV)), "grader_error"),
    (printed("no pytest", "/usr/bin/python3: No module named pytest"), "grader_error"),
    (printed("no index", "ERROR: No matching distribution found for x"), "grader_error"),
    (printed("own server", "curl: (7) Failed to connect to localhost port 80"), "unexplained"),
    (printed("own program", "/tests/test.sh: line 3: mytool: command not found"), "unexplained"),
    (printed("went on", f"{NO_UV}\nFAILED t.py::test_a\n1 failed in 1s"), "failed_check"),
    (printed("judged", "E: Failed to fetch x\nFAIL: the sum is wrong"), "unexplained"),
    (printed("absent", "E   AssertionError: /app/sum.txt does not exist"), "missing_output"),
    (printed("absent too", "cat: sum.txt: No such file or directory"), "missing_output"),
    (timed_out(printed("absent, late", "/app/sum.txt not found")), "cut_off"),
    (printed("not asked", "No such file or directory: '/tests/key.txt'"), "unexplained"),
    (printed("in source", '    assert p.exists(), "/app/sum.txt does not exist"'), "unexplained"),
    (printed("in the file", "AssertionError: total not found in /app/sum.txt"), "unexplained"),
    (coding_run("idle", passed=False, tools=["bash"]), "no_action"),
    (coding_run("idle on tests", grade=TARGET), "no_action"),
    (timed_out(coding_run("idle, late", grade=TARGET)), "cut_off"),
    (coding_run("only talk", passed=False, tools=["get_order"]), "unexplained"),
    (coding_run("lost edit", FIX, sh("ls"), patch=SET_UP, grade=TARGET), "no_change", 1),
    (coding_run("empty", FIX, grade={"checks": [check("patch", "no patch")]}), "no_change", 1),
    (
        coding_run(
            "scratch", sh("echo x > repro.py"), patch=diff("repro.py", None, "x\n"), grade=TARGET
        ),
        "no_change",
    ),
    (
        coding_run("only read", sh("ls"), patch="", grade={"checks": [check("patch", "no patch")]}),
        "no_change",
    ),
    (coding_run("plausible", FIX, patch=FIXED + SET_UP, grade=TARGET), "failed_check"),
    (
        coding_run(
            "by node",
            edit("lib/b.py", "1", "2"),
            sh("node fix.js src/cart.py"),
            patch=FIXED,
            grade=TARGET,
        ),
        "failed_check",
    ),
    (
        coding_run(
            "new module",
            sh("echo x > template.py"),
            patch=diff("template.py", None, "x\n"),
            grade=TARGET,
        ),
        "failed_check",
    ),
    (coding_run("generated", sh("node fix.js"), patch=FIXED, grade=TARGET), "failed_check"),
    (coding_run("ignored", FIX, FAILS, FAILS, grade=BROKE), "ignored_failure", 3),
    (coding_run("loosened", FIX, FAILS, LOOSEN, PASSES, grade=BROKE), "ignored_failure", 2),
    (
        coding_run(
            "django",
            FIX,
            sh("./runtests.py", "FAIL: test_a (m.T.test_a)\nRan 1 test in 1s", True),
            grade={"checks": [check("existing_test", "test_a (m.T)")]},
        ),
        "ignored_failure",
        2,
    ),
    (coding_run("mended", FIX, FAILS, FIX, PASSES, FIX, grade=BROKE), "failed_check"),
    (coding_run("failed before", FAILS, FIX, FAILS, grade=BROKE), "failed_check"),
    (
        coding_run(
            "namesake",
            FIX,
            FAILS,
            grade={"checks": [check("existing_test", "tests/test_tax.py::test_sum")]},
        ),
        "failed_check",
    ),
    (
        coding_run("last command", FIX, sh("ls"), sh("grep x a", "", True), passed=False),
        "unexplained",
    ),
]
CHANGE_TESTS = [
    with_test("expects more", OLD_TEST.replace("== 1", "== 10")),
    with_test("test removed", "", sh("rm tests/test_cart.py")),
    coding_run("by an edit", LOOSEN),
    coding_run("by sed", sh("sed -i 's/toBe(1)/toBe(2)/' cart.test.js")),
]
KEEP_TESTS = [
    with_test("test added", f"{OLD_TEST}\ndef test_more():\n    assert True\n"),
    with_test("import changed", OLD_TEST.replace("import cart", "import cart, tax")),
    with_test("indented", OLD_TEST.replace("    ", "  ")),
    coding_run("case added", edit("a_test.py", "cases = [1, 2]", "cases = [1, 2, 3]")),
    coding_run("helper", edit("tests/tools.py", "def half(a)", "def half(a):")),
    coding_run("undone", LOOSEN, sh("git checkout .")),
    coding_run("own test", ("Write", {"path": "tests/test_cart.py", "content": OLD_TEST}), LOOSEN),
    coding_run(
        "own line", edit("a_test.py", "x", "x\nassert f(1)"), edit("a_test.py", "f(1)", "g")
    ),
]
GOLD = [
    coding_run("gold 1", FIX, patch=FIXED, passed=True),
    coding_run("gold 2", FIX, grade=TARGET),
    coding_run("gold 3", FIX, passed=True),
    coding_run("gold 4", FIX),
    coding_run("gold 5", edit("/unknown/root/src/tax.py", "a", "b")),
]
TAX = diff("src/tax.py", "a\n", "b\n")


def side(task, name, *calls, **stated):
    return coding_run(f"{task} {name}", *calls, task=task, architecture=name, **stated)


TASKS = [
    *(side("same", name, FIX, grade=TARGET) for name in "ab"),
    side("differs", "a", FIX, grade=TARGET),
    side("differs", "b", FIX, grade=BROKE),
    side("free", "a", passed=True),
    side("free", "b", FIX, passed=True),
    side("quiz", "a", passed=True),
    side("parts", "a", sh("cat src/cart.py"), FIX, FIX, PASSES, passed=True),
    side("parts", "b", sh("sed -i 1d src/cart.py"), PASSES, passed=True),
    side("parts", "c", edit("src/tax.py", "a", "b"), passed=False),
    side("parts", "d", FIX, passed=False),
    side("parts", "e", *[FIX] * 5, PASSES, passed=False),
]


def lay_out_trial(folder, files, agent="claude-code"):
    result = {"task_name": folder.name, "trial_name": folder.name, "agent_info": {"name": agent}}
    reward = {"verifier_result": {"rewards": {"reward": int(agent == "nop")}}}
    for name, content in {"result.json": result | reward, **files}.items():
        write(folder / name, content)


def own_log(session):
    use = {"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "cat /work/a"}}
    messages = [
        {"role": "user", "content": ASKS},
        {"role": "assistant", "id": "m1", "model": "coder-1", "content": [use]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t1", "content": "1"}]},
    ]
    line = {"sessionId": session, "cwd": "/work"}
    return jsonl(
        line | {"type": message["role"], "uuid": f"u{at}", "message": message}
        for at, message in enumerate(messages)
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("coding")


@pytest.fixture(scope="module")
def runs(folder):
    database, folder, notes = folder / "runs.duckdb", folder / "runs", folder / "tasks"
    traces = [*(case[0] for case in CAUSES), *CHANGE_TESTS, *KEEP_TESTS, *GOLD, *TASKS]
    write_jsonl(folder / "runs.jsonl", [event for trace in traces for event in trace])
    trace = "    assert x\nE   FileNotFoundError: No such file or directory: '/app/sum.txt'"
    test = {"name": "test_sum", "status": "failed", "message": "It failed", "trace": trace}
    logs = {"agent/sessions/projects/p/s1.jsonl": own_log("s1"), "agent/out.txt": own_log("s1")}
    lay_out_trial(folder / "own-log", logs | {"verifier/ctrf.json": {"results": {"tests": [test]}}})
    lay_out_trial(folder / "no-log", {"agent/out.txt": "Hi.", "verifier/test-stdout.txt": NO_UV})
    lay_out_trial(folder / "nop", {}, "nop")

    instances = [{"instance_id": f"gold {n}", "patch": FIXED if n == 1 else TAX} for n in range(6)]
    write(notes / "a.json", "\ufeff" + json.dumps(instances[:2]))
    write_jsonl(notes / "b.jsonl", instances[2:3])
    polars.DataFrame(instances[3:4]).write_parquet(notes / "c.parquet")
    specs = f"""task."gold 3".max_tool_calls = 5
        task."gold 4".gold_patch = '''{TAX}'''
        task."gold 5".gold_files = ["src/tax.py"]"""
    write(notes / "0.toml", specs)
    with tracekit.open(database) as store:
        assert store.ingest(folder).rejected == 0
        assert store.ingest([], tasks=sorted(notes.iterdir())).rejected == 0
        yield store


def with_finding(store, kind):
    return {run for (run,) in rows(store, f"select run_id from findings where kind = '{kind}'")}


@pytest.mark.parametrize("case", CAUSES, ids=lambda case: case[0].run_id)
def test_the_cause(runs, case):
    trace, cause, *call = case
    query = f"""select cause, seq from failures left join tool_calls using (run_id, event_id)
        where run_id = '{trace.run_id}'"""
    assert rows(runs, query) == [(cause, call[0] if call else None)]


def test_a_grader_error_keeps_the_verdict_and_blames_no_agent(runs):
    query = """select outcome, agent, subject from runs join failures using (run_id)
        where task = 'no-log'"""
    assert rows(runs, query) == [("fail", None, "uvx")]


def test_only_a_changed_expectation_is_a_lead(runs):
    expected = {trace.run_id for trace in CHANGE_TESTS} | {"loosened"}
    assert with_finding(runs, "changed_test") == expected


def test_other_files_than_the_gold_patch_s_are_a_contrast(runs):
    assert with_finding(runs, "other_files") == {"gold 2", "gold 3", "gold 4"}
    assert rows(runs, "select cause from failures where run_id = 'gold 2'") == [("failed_check",)]


def test_a_data_set_leaves_a_spec_in_force(runs):
    assert rows(runs, "select run_id from task_checks") == [("gold 3",)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("preds.jsonl", '{"instance_id": "a", "model_patch": "x"}\n', "has no record with"),
        ("set.parquet", "no Parquet", "Cannot read"),
        ("tasks.toml", "task.a.gold_patch = 'fix.diff'", "the text of a unified diff"),
    ],
)
def test_a_file_without_gold_patches_is_refused(runs, tmp_path, name, text, message):
    with pytest.raises(TracekitError, match=message):
        runs.ingest([], tasks=write(tmp_path / name, text))


def test_a_trial_without_a_trajectory_is_read_from_the_agent_s_own_log(runs):
    query = """select framework, llm_calls, paths, cause, subject
        from runs join actions using (run_id) join failures using (run_id) where task = 'own-log'"""
    assert rows(runs, query) == [("harbor", 1, ["a"], "missing_output", "/app/sum.txt")]
    unread = "select task from warnings join runs using (run_id) where kind = 'unread_part'"
    assert rows(runs, unread) == [("no-log",)]


def test_suspect_tasks(runs):
    assert rows(runs, "select task, reason from suspect_tasks order by all") == [
        ("free", "passes_without_action"),
        ("no index", "grader_error"),
        ("no pytest", "grader_error"),
        ("no uv", "grader_error"),
        ("no-log", "grader_error"),
        ("nop", "passes_without_action"),
        ("same", "same_failure"),
    ]


def test_explain_shows_the_contrast(runs, folder, cli):
    shown = cli("explain", "parts c", "--db", folder / "runs.duckdb").output
    assert "It did not change src/cart.py" in shown


def test_coding_runs_diverge_by_files_and_actions_and_not_by_counts(runs):
    assert rows(runs, "select run_id, kind, subject from divergences order by run_id, seq") == [
        ("parts c", "missing_action", "src/cart.py"),
        ("parts c", "extra_action", "src/tax.py"),
        ("parts d", "missing_action", "test"),
    ]
