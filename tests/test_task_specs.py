import json

import pytest
from shared_store import ingested
from traces import Trace, rows, write_jsonl

import tracekit

SPEC = """
[task.refund]
prompt_contains = "order 62"
output = { contains = "Refunded", not_contains = ["sorry", "unable"] }
max_tool_calls = 2

[[task.refund.expect]]
tool = "refund"
arguments = { order = 62, note = { contains = "[OK]" }, to = { kind = "card" }, items = [1, 2] }

[[task.refund.forbid]]
tool = "cancel"

[task.bigger]
prompt_contains = "order 623"
"""
GOOD = {"order": 62.0, "note": "x [OK] y", "to": {"kind": "card", "n": 4}, "items": [1.0, 2]}


def attempt(name, *calls, output="Refunded.", prompt="Refund order 62."):
    trace = Trace(name, prompt, task=None)
    agent = trace.agent("a")
    for tool, arguments, *failed in calls:
        trace.tool(agent, tool, arguments, error=bool(failed))
    trace.finish(agent, output)
    return trace


@pytest.fixture
def spec(tmp_path):
    (tmp_path / "tasks.toml").write_text(SPEC)
    return tmp_path / "tasks.toml"


def test_checks_say_what_was_expected_and_what_happened(load, spec):
    hidden = attempt("hidden", ("refund", GOOD))
    del hidden[2]["payload"]["arguments"]
    overruled = attempt("overruled")
    overruled.grade(True)
    store = load(
        attempt("good", ("cancel", {}, "failed"), ("refund", GOOD)),
        attempt("never"),
        attempt("failed", ("refund", GOOD, "failed")),
        attempt("wrong", ("refund", GOOD | {"order": 63})),
        attempt("longer list", ("refund", GOOD | {"items": [1, 2, 3]})),
        attempt("forbidden", ("refund", GOOD), ("cancel", {})),
        attempt("rude", ("refund", GOOD), output="Refunded, sorry."),
        attempt("wasteful", ("refund", GOOD), ("look", {}), ("look", {})),
        attempt("bigger", prompt="Refund order 623."),
        *(hidden, overruled),
        tasks=spec,
    )
    results = {
        name: rest for name, *rest in rows(store, "select run_id, task, outcome, reason from runs")
    }
    assert results["good"] == results["overruled"] == ["refund", "pass", None]
    assert results["hidden"] == ["refund", "ungraded", None]
    assert results["bigger"] == ["bigger", "ungraded", None]
    endings = {
        "never": "items = [1, 2], but refund was never called.",
        "failed": "and did not succeed.",
        "wrong": 'but refund was called with {"order":63,',
        "longer list": '"items":[1,2,3]}.',
        "forbidden": "Expected no successful call of cancel, but cancel was called with {}.",
        "rude": 'not containing "unable", but the output was "Refunded, sorry.".',
        "wasteful": "Expected at most 2 tool calls, but the run used 3.",
    }
    for name, ending in endings.items():
        assert results[name][1] == "fail"
        assert ending in results[name][2]
    causes = rows(store, "select run_id, cause, subject, event_id, basis from failures")
    assert sorted(causes) == [
        ("failed", "unrecovered_tool_error", "refund", "e2", "trace"),
        ("forbidden", "extra_action", "cancel", "e4", "reference"),
        ("longer list", "wrong_argument", "refund.items", "e2", "reference"),
        ("never", "missing_action", "refund", "e2", "reference"),
        ("rude", "failed_check", "output", "e4", "reference"),
        ("wasteful", "failed_check", "max_tool_calls", "e8", "reference"),
        ("wrong", "wrong_argument", "refund.order", "e2", "reference"),
    ]
    query = """select evidence, path, expected, actual, expected_arguments
        from findings where run_id = 'wrong'"""
    ((evidence, *values, repaired),) = rows(store, query)
    assert values == ["$.order", "62", "63"]
    assert json.loads(repaired) == GOOD
    assert evidence == (
        "a called refund with order = 63, but the spec expects 62. The expected value had first "
        "appeared in the task (event e0). The value used had not appeared under that name."
    )


@pytest.mark.slow
@ingested(attempt("r1", ("refund", GOOD)))
def test_each_folder_may_bring_its_own_copy_of_a_spec(store, tmp_path):
    strict = SPEC.replace("max_tool_calls = 2", "max_tool_calls = 0")
    outcomes = []
    for number, text in enumerate((SPEC, SPEC, strict, strict, SPEC)):
        (copy := tmp_path / f"{number}.toml").write_text(text)
        store.ingest(tasks=copy)
        outcomes.append(store.runs()["outcome"].item())
    assert outcomes == ["pass", "pass", "fail", "fail", "pass"]


@pytest.mark.slow
@ingested(attempt("earlier", ("refund", GOOD)))
def test_a_spec_covers_earlier_and_later_runs_and_can_be_replaced(store, spec, tmp_path):
    store.ingest(spec)
    store.ingest(write_jsonl(tmp_path / "later.jsonl", attempt("later")))
    outcomes = "select outcome from runs order by run_id"
    assert rows(store, outcomes) == [("pass",), ("fail",)]
    spec.write_text('[task.refund]\nprompt_contains = "order 62"\nmax_tool_calls = 0\n')
    store.ingest(spec)
    assert rows(store, outcomes) == [("fail",), ("pass",)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[tasks.a]", "`tasks`. Did you mean `task`"),
        ("[task.a]\nprompt_contain = 'x'", "task.a has the unknown key `prompt_contain`"),
        ("[[task.a.expect]]\ntool = 't'\nargs = {}", "task.a.expect has the unknown key `args`"),
        ("[[task.a.expect]]\ntool = 't'\narguments.x.contain = 'y'", "`contain`. Did you mean"),
        ("[[task.a.forbid]]\narguments = {}", "task.a.forbid.tool must be text"),
        ("[task.a]\nmax_llm_calls = 'few'", "max_llm_calls must be a whole number"),
        ("[task.a]\noutput.matches = '('", "not an RE2 regular expression"),
        ("changing_tools = ['t']\nlookup_tools = 't'", "both name t. Keep it in one"),
        ("[task.a]\nlookup_tools = [1]", "task.a.lookup_tools must be text"),
        ("[task.a", "not valid TOML"),
    ],
)
def test_a_typo_is_an_error_that_names_the_key(tmp_path, spec, text, message):
    spec.write_text(text)
    with pytest.raises(tracekit.TracekitError, match=message):
        tracekit.open(tmp_path / "s.duckdb").ingest(tasks=spec)
    assert not (tmp_path / "s.duckdb").exists()
