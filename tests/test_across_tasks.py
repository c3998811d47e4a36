"""The figures that answer "on tasks like these", against SciPy, statsmodels and simulation."""

import json
import random

import duckdb
import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from new_stores import empty_store
from scipy import stats
from shared_store import ingested
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import TTestPower
from statsmodels.stats.proportion import proportion_confint
from tallies import side, trials, words
from traces import Trace, write_jsonl

from tracekit._analysis.compare.comparison import over_all_tasks
from tracekit._analysis.statistics import student
from tracekit._sql import queries

SIDES = {
    "strong": [4, 4, 3, 4, 2, 4, 3, 4, 4, 3, 4, 2],
    "weak": [1, 2, 0, 3, 1, 2, 0, 4, 1, 0, 2, 1],
    "near": [4, 3, 3, 4, 1, 4, 4, 3, 4, 2, 3, 2],
    "narrow": [4, 0, 4, 0, 0, 4, 0, 4, 4, 0, 4, 0],
}


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    rng = random.Random(3)
    events = [event for name, passes in SIDES.items() for event in side(name, passes, 4)]
    sizes = [rng.randint(1, 9) for _ in range(20)]
    events += trials({("uneven", f"u{n}"): (rng.randint(0, k), k) for n, k in enumerate(sizes)})
    events += trials({("few", f"f{n}"): (n, 4) for n in range(4)})
    path = write_jsonl(tmp_path_factory.mktemp("across") / "runs.jsonl", events)
    with empty_store() as sweep:
        sweep.ingest(path)
        yield sweep


def rates(name):
    return np.array(SIDES[name]) / 4


def by_side(sweep):
    return {row["architecture"]: row for row in sweep.report("architecture").to_dicts()}


def figures_of(passed, graded):
    """The product's SQL on simulated counts, a row a sample: far more runs than an ingest takes."""
    sample, task = np.indices(passed.shape)
    counts = pl.DataFrame(
        {"sample": sample.ravel(), "task": task.ravel()}
        | {"passed": passed.ravel(), "graded": graded.ravel()}
    )
    with duckdb.connect() as connection:
        connection.execute("create table failures (run_id varchar, cause varchar)")
        connection.register("counts", counts)
        connection.execute("""create view _grouped_runs as
            select sample as group_key, '' as run_id, null as dataset, task, false as simulated,
                if(trial < passed, 'pass', 'fail') as outcome,
                unnest({llm_calls: 0, tool_calls: 0, tool_errors: 0, delegations: 0, tokens: 0,
                    input_tokens: 0, output_tokens: 0, duration_s: 0, cost_usd: 0, score: 0})
            from (select *, unnest(range(graded)) as trial from counts)""")
        for view in ("_task_sums", "_group_figures"):
            connection.execute(queries.text(f"across_runs/{view}"))
        return connection.sql("from _group_figures order by group_key").pl()


@pytest.mark.parametrize("name", ["strong", "narrow"])
def test_the_standard_error_is_the_cluster_robust_one(sweep, name):
    outcomes = [float(trial < passed) for passed in SIDES[name] for trial in range(4)]
    tasks = np.repeat(np.arange(12), 4)
    fit = sm.OLS(outcomes, np.ones(48)).fit(cov_type="cluster", cov_kwds={"groups": tasks})
    row = by_side(sweep)[name]
    assert (row["tasks"], row["task_se"]) == (12, pytest.approx(fit.bse[0]))


@pytest.mark.parametrize("name", ["strong", "weak", "narrow", "uneven"])
def test_the_interval_is_wilsons_at_the_effective_size_with_students_t(sweep, name):
    query = "select passed, passed + failed from pass_rates where architecture = ?"
    passed, graded = np.array(sweep.sql(query, [name]).rows()).T
    total, rate = graded.sum(), passed.sum() / graded.sum()
    variance = ((passed - rate * graded) ** 2 / (1 - graded / total)).sum() / total**2
    tasks = total**2 / (graded**2).sum()
    weight = 16 * tasks * rate * (1 - rate)
    seen = min(total, rate * (1 - rate) / variance)
    size = stats.hmean([seen, tasks], weights=[weight, 1])
    alpha = 2 * stats.norm.sf(stats.t.ppf(0.975, round(tasks) - 1))
    row = by_side(sweep)[name]
    expected = proportion_confint(rate * size, size, alpha, method="wilson")
    assert (row["task_ci_low"], row["task_ci_high"]) == pytest.approx(expected, abs=1e-6)
    assert row["task_ci_low"] < row["ci_low"] < row["ci_high"] < row["task_ci_high"]


@pytest.mark.parametrize("tasks", [5, 13, 14, 30, 400])
def test_with_no_failure_a_task_is_worth_one_trial(tasks):
    (row,) = figures_of(np.full((1, tasks), 3), np.full((1, tasks), 3)).to_dicts()
    alpha = 2 * stats.norm.sf(stats.t.ppf(0.975, tasks - 1))
    low, _ = proportion_confint(tasks, tasks, alpha, method="wilson")
    assert (row["task_ci_low"], row["task_ci_high"]) == (pytest.approx(low, abs=1e-6), 1)


def test_too_few_tasks_give_no_interval_and_a_reason(sweep):
    row = by_side(sweep)["few"]
    assert (row["tasks"], row["task_ci_low"], row["task_ci_high"]) == (4, None, None)
    assert row["task_ci_note"] == "it takes 5 graded tasks, not 4"


@pytest.mark.slow
@pytest.mark.parametrize("tasks", [5, 10, 50])
@pytest.mark.parametrize("trial_counts", [[4], range(1, 11), [1, 1, 1, 2, 30]], ids=str)
def test_the_interval_covers_the_true_rate(tasks, trial_counts):
    """Tasks' rates come from beta distributions, by their mean and how alike trials are."""
    rng, samples = np.random.default_rng(tasks), 600
    worlds = [(0.5, 0.1), (0.42, 0.5), (0.9, 0.5), (0.03, 0.3), (0.97, 0.3)]
    mean, alike = np.repeat(worlds, samples, axis=0).T[:, :, None]
    shape = (len(mean), tasks)
    true = rng.beta(mean * (1 / alike - 1), (1 - mean) * (1 / alike - 1), shape)
    graded = rng.choice(trial_counts, shape)
    found = figures_of(rng.binomial(graded, true), graded)

    def coverage(ends):
        low, high = (found[f"{ends}_{end}"].to_numpy() for end in ("low", "high"))
        return ((low <= mean[:, 0]) & (mean[:, 0] <= high)).reshape(-1, samples).mean(axis=1)

    # Each share has a standard error of 0.009.
    assert coverage("task_ci").min() > 0.92
    assert coverage("task_ci").mean() > 0.945
    assert coverage("ci")[1] < 0.85
    if tasks == 50:
        assert coverage("task_ci")[:2].max() < 0.985


def test_equal_sides_with_different_strengths_seldom_get_a_winner():
    rng, verdicts = np.random.default_rng(1), []
    for _ in range(400):
        a, b = (
            {
                task: {"passed": passed, "failed": 8 - passed, "pass_rate": passed / 8}
                | {"incomplete": 0, "ungraded": 0, "simulated": False}
                | {"mean_score": None, "mean_cost_usd": None}
                for task, passed in enumerate(rng.binomial(8, rng.beta(0.7, 0.7, 15)).tolist())
            }
            for _ in "ab"
        )
        row = over_all_tasks(a, b)
        verdicts.append([row[name] != "inconclusive" for name in ("verdict", "task_verdict")])
    on_these, across = np.mean(verdicts, axis=0)
    assert across < 0.07 < 0.25 < on_these


@pytest.mark.parametrize("freedom", [1, 2, 5, 49, 1000, 100_000])
def test_students_t(freedom):
    for t in (1e-9, 0.3, -1.7, 1.75, 2.0, 4.0, 30.0):
        expected = 2 * stats.t.sf(abs(t), freedom)
        assert student.two_sided_p(t, freedom) == pytest.approx(expected, rel=1e-7, abs=0)
    for alpha in (0.05, 0.05 / 4950):
        assert student.critical_value(alpha, freedom) == pytest.approx(
            stats.t.isf(alpha / 2, freedom)
        )


@pytest.mark.parametrize(
    ("a", "b", "verdict", "task_verdict"),
    [
        ("strong", "weak", "better", "better"),
        ("weak", "strong", "worse", "worse"),
        ("strong", "near", "inconclusive", "inconclusive"),
        ("near", "narrow", "better", "inconclusive"),
    ],
)
def test_the_last_row_is_the_paired_t_test(sweep, a, b, verdict, task_verdict):
    *tasks, last = sweep.compare(a, b).to_dicts()
    test = stats.ttest_rel(rates(a), rates(b))
    assert last["task_p_value"] == pytest.approx(test.pvalue)
    interval = (last["difference_low"], last["difference_high"])
    assert interval == pytest.approx(tuple(test.confidence_interval()))
    assert (last["verdict"], last["task_verdict"]) == (verdict, task_verdict)
    assert [row["task"] for row in tasks] == list(map(str, range(12)))
    assert {row["task_p_value"] for row in tasks} == {None}


@pytest.mark.parametrize(("a", "b"), [("strong", "near"), ("near", "narrow"), ("narrow", "weak")])
def test_tasks_needed_give_the_t_test_its_power(sweep, a, b):
    gaps = rates(a) - rates(b)
    needed = TTestPower().solve_power(abs(gaps.mean()) / gaps.std(ddof=1), alpha=0.05, power=0.8)
    assert sweep.compare(a, b)["tasks_needed"][-1] == pytest.approx(needed, abs=1.1)


def test_more_trials_settle_a_gap_only_where_the_tasks_agree(sweep):
    assert sweep.compare("near", "narrow")["trials_a_task_needed"][-1] is None
    # These differ by no more than chance does, so all the spread shrinks with more trials.
    needed = sweep.compare("strong", "near")["trials_a_task_needed"][-1]
    one_trial = sum(np.mean(rates(name) * (1 - rates(name))) * 4 / 3 for name in ("strong", "near"))
    gap = np.mean(rates("strong") - rates("near"))
    effect = TTestPower().solve_power(nobs=12, alpha=0.05, power=0.8)
    assert needed == pytest.approx(one_trial * (effect / gap) ** 2, rel=0.06)


@ingested(
    side("a", [3, 3, 3, 3, 3, 4], 6),
    side("b", [2, 2, 2, 2, 2, 2], 6),
    side("all", [5] * 8, 5),
    side("none", [0] * 8, 5),
    side("short", [0, 1, 0], 5),
)
def test_a_verdict_across_tasks_needs_the_exact_test_and_five_tasks(store):
    last = store.compare("a", "b").to_dicts()[-1]
    assert last["task_p_value"] < 0.01 < 0.05 < last["p_value"]
    assert last["task_verdict"] == "inconclusive"
    last = store.compare("all", "short").to_dicts()[-1]
    assert (last["verdict"], last["task_verdict"]) == ("better", "inconclusive")

    # Every task shows the same gap, so there is no t.
    last = store.compare("all", "none").to_dicts()[-1]
    signs = stats.binomtest(8, 8)
    assert (last["task_p_value"], last["task_verdict"]) == (pytest.approx(signs.pvalue), "better")
    assert last["difference_low"] == pytest.approx(2 * signs.proportion_ci().low - 1)


def test_many_sides_allow_for_the_number_of_pairs(sweep):
    rows = sweep.compare(*SIDES).to_dicts()
    tests = [stats.ttest_rel(rates(row["side_a"]), rates(row["side_b"])) for row in rows]
    _, adjusted, *_ = multipletests([test.pvalue for test in tests], method="bonferroni")
    assert [row["task_p_adjusted"] for row in rows] == pytest.approx(adjusted)
    assert [row["difference_low"] for row in rows] == pytest.approx(
        [test.confidence_interval(1 - 0.05 / 6).low for test in tests]
    )
    decided = [(row["side_a"], row["side_b"], row["task_verdict"]) for row in rows]
    assert [each for each in decided if each[2] != "inconclusive"] == [
        ("strong", "weak", "better"),
        ("weak", "near", "worse"),
    ]
    # Pairs that share no task are listed, and not counted.
    everyone = sweep.compare()
    assert everyone.height == 15
    assert sorted(everyone["task_p_adjusted"].drop_nulls()) == pytest.approx(sorted(adjusted))


def test_scores_and_cost_are_paired_by_task(load, tmp_path):
    rng, events = np.random.default_rng(5), []
    scores, tokens = rng.random((2, 7, 2)), rng.integers(1000, 9000, (2, 7, 2))
    for (a, task, trial), score in np.ndenumerate(scores):
        trace = Trace(f"{a}-{task}-{trial}", architecture="ab"[a], task=str(task))
        trace.llm(trace.agent(), int(tokens[a, task, trial]), 0)
        trace.grade(bool(score > 0.5), score=score)
        events += trace
    (tmp_path / "prices.toml").write_text("[model.m]\ninput = 1.0\noutput = 1.0\n")
    store = load(events, prices=tmp_path / "prices.toml")
    assert store.report("architecture")["mean_score"].to_list() == pytest.approx(
        scores.mean((1, 2))
    )
    last = store.compare("a", "b").to_dicts()[-1]
    for measure, values in (("score", scores), ("cost", tokens / 1e6)):
        test = stats.ttest_rel(*values.mean(axis=2))
        found = [
            last[f"{measure}_{part}"] for part in ("p_value", "difference_low", "difference_high")
        ]
        assert found == pytest.approx([test.pvalue, *test.confidence_interval()])


def flipping():
    passes = {"10": (1, 3), "2": (0, 4), "1": (3, 0), "tie": (2, 4), "same": (3, 4)}
    tallies = {
        (name, task): (pair[place], 4)
        for task, pair in passes.items()
        for place, name in enumerate(("new", "old"))
    }
    return trials(tallies | {("new", "own"): (0, 1)})


@ingested(flipping())
def test_flips_list_regressions_first_with_a_run_of_each_side(store, cli):
    rows = json.loads(cli("compare", "new", "old", "--flips", "--format", "json").stdout)
    assert [(row["task"], row["change"], row["run_a"], row["run_b"]) for row in rows] == [
        ("2", "regression", "new/2/0", "old/2/0"),
        ("10", "regression", "new/10/1", "old/10/0"),
        ("1", "improvement", "new/1/0", "old/1/0"),
    ]
    assert "2 regressions" in cli("compare", "new", "old", "--flips").stdout
    assert (
        "No task flips" in cli("compare", "new", "old", "--flips", "--where", "task = 'tie'").stdout
    )
    assert "two sides" in cli("compare", "--flips", status=2).stderr


def sides_and_a_near_tie():
    events = [event for name, passes in SIDES.items() for event in side(name, passes, 4)]
    events += trials({("most", "big"): (299, 300), ("every", "big"): (300, 300)})
    return events


@ingested(sides_and_a_near_tie())
def test_the_sentence_says_which_question_it_answers(store, cli):

    def said(*sides):
        return words(cli("compare", *sides).stdout)

    assert "Across 12 tasks, strong is better than weak: 85% against 35%" in said("strong", "weak")
    split = said("near", "narrow")
    assert "Across 12 tasks, the trials do not show that near and narrow differ" in split
    assert "On these very tasks, near is better" in split
    assert "more trials of these tasks would not do" in split
    assert "trials of each of these" in said("strong", "near")
    assert "100% against 99.7%" in said("every", "most")
    assert "allow for testing 6 pairs" in said(*SIDES)


def test_the_airline_runs(from_corpus, tmp_path):
    store = from_corpus("tau-bench")
    (row,) = store.report([]).to_dicts()
    assert (row["tasks"], row["pass_rate"], round(row["task_se"], 4)) == (50, 0.42, 0.0522)
    changes = store.compare("0", "1", on="trial", flips=True)["change"].to_list()
    assert changes == ["regression"] * 10 + ["improvement"] * 9

    store.sql("select run_id, trial // 2 as half from runs").write_csv(tmp_path / "halves.csv")
    store.ingest(grades=tmp_path / "halves.csv")
    names = ("task_rate_a", "task_rate_b", "task_p_value", "difference_low", "difference_high")
    last = store.compare("0", "1", on="half").select(names).row(-1)
    assert last == pytest.approx((0.43, 0.41, 0.6593, -0.0706, 0.1106), abs=5e-5)
