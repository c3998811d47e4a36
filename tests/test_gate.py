"""`check`: what it leaves out, its baseline, its cost limits and its words."""

import pytest
from new_stores import empty_file
from shared_store import ingested
from tallies import side, trials, words
from traces import Trace, simple_run, write_jsonl

import tracekit


@ingested(trials({("a", "x"): (3, 3)}), Trace("cut"), simple_run("open", None))
def test_a_gate_that_passes_says_what_it_left_out(store):
    ((passed, detail),) = store.check(min_pass_rate=0.9).select("passed", "detail").rows()
    assert passed
    assert "leaves out 1 incomplete and 1 ungraded runs; with them, 3 of 5 passed (60.0%)" in detail
    assert "--max-incomplete" in detail
    assert store.check(max_incomplete=2)["detail"][0].endswith("incomplete; the limit is 2.")
    assert "--max-incomplete" not in store.check(min_pass_rate=0.9, max_incomplete=1)["detail"][0]


def version(name, passes, architecture="a"):
    return side(architecture, [passes] * 6, 3, labels={"version": name})


@pytest.mark.slow
@ingested(version("v1", 3), version("v2", 0), version("v3", 3))
def test_each_side_of_a_baseline_can_be_selected(store, tmp_path):
    def stored(name, events):
        path = tmp_path / f"{name}.duckdb"
        empty_file(path).ingest(write_jsonl(tmp_path / f"{name}.jsonl", events))
        return path

    def judged(**options):
        return store.check(**options).select("passed", "detail").row(0)

    old = stored("old", side("a", [3] * 7, 3))
    for name, holds in (("v2", False), ("v3", True)):
        where = f"version = '{name}'"
        passed, detail = judged(baseline=old, where=where)
        assert passed is holds
        assert "all of them count; --baseline-where" in detail
        assert "Not graded now: 1 of the baseline's 7 tasks" in detail
        assert judged(where=where, baseline_where="version = 'v1'")[0] is holds

    mixed = stored("mixed", version("v0", 3) + version("v0", 0, "b"))
    passed, detail = judged(baseline=mixed, where="version = 'v3'")
    assert not passed
    assert "Choose with --baseline-where" in detail
    assert judged(baseline=mixed, where="version = 'v2'", baseline_where="architecture = 'b'")[0]
    # A condition that fits both sides selects from both.
    assert "against 100%" in judged(baseline=mixed, where="architecture = 'a'")[1]
    with pytest.raises(tracekit.TracekitError, match="In the baseline: --baseline-where"):
        judged(baseline=mixed, baseline_where="nope = 1")


@ingested(side("a", [1, 1], 1, labels={"dataset": "shop"}))
def test_a_baseline_of_another_data_set_is_no_baseline(store, tmp_path):
    old = write_jsonl(tmp_path / "old.jsonl", side("a", [1, 1], 1, labels={"dataset": "air"}))
    assert store.check(baseline=old)["passed"].to_list() == [False]


@pytest.mark.slow
def test_cost_limits_fail_on_what_has_no_price(load, tmp_path):
    def spending(run_id, model, **call):
        trace = Trace(run_id, architecture=model)
        trace.llm(trace.agent(), 100_000, 0, model=model, **call)
        return trace

    (tmp_path / "prices.toml").write_text("[model.m]\ninput = 1.0\noutput = 1.0\n")
    traces = [spending(f"r{n}", "m") for n in range(3)]
    traces += [spending("refused", "m", error="429"), spending("odd", "homemade")]
    store = load([event for trace in traces for event in trace], prices=tmp_path / "prices.toml")

    def holds(**limits):
        return store.check(**limits, where="architecture = 'm'")["passed"].to_list()

    assert holds(max_mean_cost=0.1, max_total_cost=0.3) == [True, True]
    assert holds(max_mean_cost=0.09, max_total_cost=0.29) == [False, False]
    ((passed, detail),) = store.check(max_total_cost=100).select("passed", "detail").rows()
    assert not passed
    assert "1 of 5 runs have no price" in detail


@ingested(trials({("a", "x"): (9, 10), ("b|<i>", "x"): (4, 10)}))
def test_the_summary_and_the_raising_form(store, cli, tmp_path):
    (tmp_path / "summary.md").write_text("Earlier words.\n")
    gate = ("check", "--min-pass-rate", 0.9, "--by", "architecture", "--summary")
    assert "FAILED" in words(cli(*gate, "summary.md", status=1).stdout)
    earlier, heading, _, _, _, first, *rest = (
        (tmp_path / "summary.md").read_text("utf-8").splitlines()
    )
    assert (earlier, heading) == ("Earlier words.", "### ❌ tracekit: failed 1 of 2 checks")
    assert first.startswith(
        r"| ❌ FAILED | min-pass-rate | architecture=b\|&lt;i> | 4 of 10 passed"
    )
    assert any(line.startswith("| architecture=a | 9/10 | 90% |") for line in rest)
    assert cli(*gate, "-", status=1).stdout.startswith(heading)
    assert "Cannot write" in cli(*gate, "no/such/folder.md", status=2).stderr

    assert store.check(min_pass_rate=0.5, raises=True).height == 1
    with pytest.raises(AssertionError) as raised:
        store.check(min_pass_rate=0.9, by="architecture", raises=True)
    assert str(raised.value) == (
        "Failed 1 of 2 checks:\n"
        "  min-pass-rate for architecture=b|<i>: 4 of 10 passed (40.0%); the bar is 90.0%."
    )
