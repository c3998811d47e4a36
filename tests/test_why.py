"""What makes up a gap, how failures end, and what a report says beside its rates."""

import html
import json
import random
import re

import pytest
from coding_runs import coding_run, edit, sh
from new_stores import empty_file
from scipy import stats
from tallies import words
from traces import Trace, write_jsonl

import tracekit
from tracekit._analysis.statistics.differences import Measured, differences

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TASKS = 16
CODERS, DESKS, SICK = (f"dataset = '{name}'" for name in ("code", "desk", "sick"))
FIX = edit("cart.py", "a", "b")
NO_UV = "curl: (6) Could not resolve host: example.org\n/tests/test.sh: line 9: uvx: not found"


def coder(side, task, *calls, dataset="code", **more):
    start = {"architecture": side, "task": f"t{task}", "labels": {"dataset": dataset}}
    return coding_run(f"{side}-{task}", *calls, **start, **more)


def coders():
    """`careful` reads, edits and tests, and fails 1 task. `hasty` does nothing on 12."""
    for task in range(TASKS):
        reads = [sh("cat cart.py")] * (1 + task % 2)
        yield coder("careful", task, *reads, FIX, sh("pytest"), passed=task != 15)
        yield coder("hasty", task, *[FIX] * (task >= 12), passed=task >= 12, tools=["bash"])
    yield coder("careful", 99, FIX, passed=False)


def sick():
    """Of 8 runs, 2 pass, the grader breaks in 4, 3 lack mvn and 1 lacks jq."""
    loosen = edit("tests/test_cart.py", "assert total == 3", "assert total > 0")
    yield coder("sick", 0, loosen, passed=True, dataset="sick")
    yield coder("sick", 1, FIX, passed=True, dataset="sick")
    yield coder("sick", 2, loosen, passed=False, dataset="sick")
    for task, program in zip(range(3, 8), ["jq", "mvn", "mvn", "mvn", None], strict=True):
        call = sh(program, f"bash: {program}: command not found", True) if program else FIX
        grade = {"output": NO_UV} if task > 3 else None
        yield coder("sick", task, call, FIX, passed=False, grade=grade, dataset="sick")


def desk(side, task, trial, last, passed, cost=0.5, **grade):
    labels = {"dataset": "desk", "agent": side}
    trace = Trace(f"{side}-{task}-{trial}", architecture=side, task=task, labels=labels)
    agent = trace.agent("desk")
    call = trace.add("llm_call", agent, model="m", messages=[])
    trace.add("llm_response", call, text="Yes.", usage={"input": 9, "output": 1}, cost_usd=cost)
    trace.tool(agent, last)
    trace.finish(agent)
    if passed is not None:
        trace.grade(passed, **grade)
    return trace


def desks():
    """On two tasks with unequal trials, `quitter` passes 3 and gives up 6 times, in two classes."""
    for task, trials in (("a", 6), ("b", 2)):
        yield from (desk("steady", task, trial, "refund", True) for trial in range(trials))
    for trial in range(6):
        yield desk("quitter", "a", trial, "call_a_person", False, failure_class="xy"[trial % 2])
    yield from (desk("quitter", "b", trial, "refund", True) for trial in range(3))
    yield desk("quitter", "b", 3, "refund", None, cost=7)
    yield desk("quitter", "b", 4, "refund", False, cost=1.5, failure_class="incomplete")


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    folder = tmp_path_factory.mktemp("why")
    events = [event for trace in (*coders(), *sick(), *desks()) for event in trace]
    empty_file(folder / "why.duckdb").ingest(write_jsonl(folder / "runs.jsonl", events))
    return folder / "why.duckdb"


def by_name(frame):
    return {row["name"]: row for row in frame.to_dicts()}


def means(row):
    return row["mean_a"], row["mean_b"]


def page_of(db, tmp_path, monkeypatch, where):
    monkeypatch.setattr("tracekit._report_file.writing._MOST_RUNS", 0)
    tracekit.open(db).report(html=tmp_path / "page.html", where=where)
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    overview = re.search(r'(?s)<article data-section="overview".*?</article>', page)[0]
    return words(html.unescape(re.sub("<[^>]*>", " ", overview)))


def test_causes_make_up_the_gap_on_shared_tasks(db):
    rows = by_name(tracekit.open(db).compare("careful", "hasty", why=True))
    assert (means(rows["no_action"]), means(rows["unexplained"])) == ((0, 0.75), (1 / 16, 0))
    assert (rows["no_action"]["verdict"], rows["no_action"]["run_a"]) == ("less", None)
    assert rows["unexplained"]["verdict"] == "inconclusive"
    assert rows["unexplained"]["run_a"] == "careful-15"


@pytest.mark.parametrize(
    ("sides", "gap"),
    [(("careful", "hasty"), "task_difference"), (("steady", "quitter"), "difference")],
)
def test_causes_add_up_to_the_gap_that_is_shown(db, sides, gap):
    store = tracekit.open(db)
    causes = store.compare(*sides, why=True).filter(aspect="cause")
    assert -causes["difference"].sum() == pytest.approx(store.compare(*sides)[gap][-1])


def test_how_coding_agents_behave(db):
    rows = by_name(tracekit.open(db).compare("careful", "hasty", why=True))
    assert (means(rows["ran_tests"]), rows["ran_tests"]["verdict"]) == ((1, 0), "more")
    assert means(rows["no tool call"]) == (0, 0.75)
    assert means(rows["last action: test"]) == (1, 0)
    # Only on four tasks did both edit, which is too few to show anything.
    for name, wanted in [("reads_before_editing", 1.5), ("read_edited_file", 1)]:
        assert (rows[name]["tasks"], *means(rows[name])) == (4, wanted, 0)
        assert rows[name]["verdict"] == "inconclusive"
    assert means(rows["tested_last_edit"]) == (1, 0)
    assert "changing_calls" not in rows


def test_the_tests_agree_with_scipy(db):
    rows = by_name(tracekit.open(db).compare("careful", "hasty", why=True))
    tried = sum(row["p_value"] is not None for row in rows.values())
    assert rows["llm_calls"]["p_value"] is None
    calls = [3 + task % 2 - (task >= 12) for task in range(TASKS)]
    across = stats.ttest_1samp(calls, 0)
    row = rows["tool_calls"]
    assert row["p_value"] == pytest.approx(max(across.pvalue, stats.binomtest(16, 16).pvalue))
    assert row["p_adjusted"] == pytest.approx(row["p_value"] * tried)
    interval = across.confidence_interval(1 - 0.05 / tried)
    assert (row["difference_low"], row["difference_high"]) == pytest.approx(tuple(interval))


def test_other_runs_are_compared_too(db):
    rows = by_name(tracekit.open(db).compare("quitter", "steady", why=True))
    row = rows["last call: call_a_person"]
    assert row["p_value"] == pytest.approx(stats.fisher_exact([[6, 0], [0, 6]]).pvalue)
    assert (row["verdict"], row["difference_low"]) == ("more", None)
    assert "ran_tests" not in rows


@pytest.mark.slow
def test_the_terminal_and_the_page_say_the_same(db, cli, tmp_path, monkeypatch):
    printed = words(cli("compare", "careful", "hasty", "--db", db).stdout)
    for text in (printed, page_of(db, tmp_path, monkeypatch, CODERS)):
        assert (
            "Here hasty fails 75% of the time, against 6%. The gap is made up of no_action "
            "(75 pt), offset by less unexplained (6 pt). Beyond chance, hasty has more no_action."
        ) in text
        assert "runs tests 100% 0% +100 pt" in text
        assert "Beyond chance, careful has more tool calls, has more edits and new files" in text
    assert "reads before the first edit" not in printed
    assert "reads before the" in cli("compare", "careful", "hasty", "--why", "--db", db).stdout


def test_why_needs_two_sides_that_meet(db, cli):
    assert "--why takes two sides" in cli("compare", "--why", "--db", db, status=2).stderr
    assert "share no task" in cli("compare", "hasty", "steady", "--why", "--db", db).output


def measured(rng, tasks, trials, is_share, quirk):
    """Tasks differ a lot. With a `quirk`, each also favours one side or the other at random."""
    means, counts = [], []
    for _ in range(tasks):
        level, lean = rng.uniform(0.25, 0.75), rng.choice((-quirk, quirk))
        a, b = (
            [
                rng.random() < own if is_share else int(own * rng.lognormvariate(3, 1))
                for _ in range(n)
            ]
            for own, n in zip((level + lean, level - lean), trials, strict=True)
        )
        high_a, high_b = (
            sum(sum((each > other) - (each < other) for other in a + b) > 0 for each in side)
            for side in (a, b)
        )
        means.append([sum(a) / len(a), sum(b) / len(b)])
        counts.append((high_a, len(a) - high_a, high_b, len(b) - high_b))
    return Measured(means, counts, is_share)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tasks", "trials", "quirk"),
    [(1, (20, 20), 0), (3, (8, 3), 0), (8, (4, 4), 0), (40, (1, 1), 0), (12, (5, 5), 0.25)],
)
def test_equal_sides_raise_few_false_alarms(tasks, trials, quirk):
    rng, samples = random.Random(tasks), 200
    alarms = uncorrected = 0
    for _ in range(samples):
        found = differences([measured(rng, tasks, trials, n < 6, quirk) for n in range(12)])
        alarms += any(each.verdict != "inconclusive" for each in found)
        uncorrected += any((each.p_value or 1) <= 0.05 for each in found)
    print(f"false alarms: {alarms / samples:.1%}, uncorrected {uncorrected / samples:.1%}")
    assert alarms / samples <= 0.05 < uncorrected / samples


def test_failures_by_a_label_that_is_named_like_a_column(db, cli):
    frame = tracekit.open(db).failures("agent", where=DESKS)
    assert frame.columns == ["by_agent", *tracekit.open(db).failures().columns]
    assert frame.select("by_agent", "failure_class", "runs").rows() == [
        ("quitter", "x", 3),
        ("quitter", "y", 3),
        ("quitter", "incomplete", 1),
    ]
    assert (
        "neither --by" in cli("failures", "--by", "task", "--impact", "--db", db, status=2).stderr
    )


def test_shares_are_of_each_group(db):
    frame = tracekit.open(db).failures("architecture", where=CODERS)
    assert frame.select("architecture", "cause", "runs", "share").rows() == [
        ("careful", "unexplained", 2, 1),
        ("hasty", "no_action", 12, 1),
    ]


@pytest.mark.slow
def test_an_ending_is_shown_where_it_says_more(db, cli, tmp_path, monkeypatch):
    printed = words(cli("failures", "--where", DESKS, "--db", db).stdout)
    for text in (printed, page_of(db, tmp_path, monkeypatch, DESKS)):
        assert "6 failures end the same way (last call: call_a_person). That is 86%" in text
    # These 12 all have one cause, so their ending adds nothing.
    assert "the same way" not in cli("failures", "--where", CODERS, "--db", db).stdout
    rows = json.loads(
        cli("failures", "--endings", "--where", DESKS, "--format", "json", "--db", db).stdout
    )
    assert [(row["ending"], row["runs"], row["passed"], row["says_more"]) for row in rows] == [
        ("last call: call_a_person", 6, 0, True),
        ("last call: refund", 1, 11, False),
    ]
    assert len(tracekit.open(db).runs(where="ending = 'last call: call_a_person'")) == 6


def test_a_pass_costs_what_all_attempts_cost(db, cli):
    frame = tracekit.open(db).report("architecture")
    costs = dict(frame.select("architecture", "cost_per_pass_usd").rows())
    assert (costs["steady"], costs["quitter"], costs["careful"]) == (0.5, (4.5 + 1.5) / 3, None)
    assert re.search(r"quitter .* \$2\.00", cli("report", "--where", DESKS, "--db", db).stdout)


def test_the_report_says_whose_fault_it_may_be(db, cli, tmp_path, monkeypatch):
    lacking = "In 3 of 8 runs the sandbox had no mvn (see missing_programs)."
    printed = words(cli("report", "--where", SICK, "--db", db).stdout)
    for text in (printed, page_of(db, tmp_path, monkeypatch, SICK)):
        assert "In 4 of 6 failures the grader ran no test" in text
        assert "Without them, 2 of 4 passed (50%)." in text
        assert lacking in text
        assert '4 tasks may themselves be at fault: tracekit sql "from suspect_tasks"' in text
        assert "1 pass is worth a look: tracekit leads" in text
    with pytest.warns(UserWarning, match=re.escape(lacking)):
        frame = tracekit.open(db).report("architecture", where=SICK)
    assert frame.select("grader_errors", "pass_rate_without_grader_errors").rows() == [(4, 0.5)]
    healthy = cli("report", "--where", CODERS, "--db", db).output
    assert not re.search("grader|sandbox|suspect|leads", healthy)


def test_grader_errors_still_fail_the_gate(db):
    store = tracekit.open(db)
    (row,) = store.check(min_pass_rate=0.4, where=SICK).to_dicts()
    assert not row["passed"]
    assert row["detail"].endswith("(grader_error). Without them, 2 of 4 passed (50.0%).")
    assert "In 4 of 6 failures" in store.check(where=SICK, baseline_where=SICK)["detail"][0]


def test_only_passes_are_leads(db, cli):
    assert tracekit.open(db).leads().select("run_id", "kind").rows() == [("sick-0", "changed_test")]
    assert "assert total == 3" in words(cli("leads", "--db", db).stdout)
    assert "No leads" in cli("leads", "--where", DESKS, "--db", db).output
