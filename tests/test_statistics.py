"""`compare`, `--pass-k` and `check`, held against SciPy and statsmodels."""

import random
from math import comb

import numpy as np
import pytest
from new_stores import empty_file
from scipy import stats
from shared_store import ingested
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint
from tallies import trials
from traces import Trace, write_jsonl

import tracekit


def fisher_power(size, rate_a, rate_b):
    a, b = np.meshgrid(np.arange(size + 1), np.arange(size + 1), indexing="ij")
    tails = stats.hypergeom.cdf(np.minimum(a, b), 2 * size, a + b, size)
    chances = stats.binom.pmf(a, size, rate_a) * stats.binom.pmf(b, size, rate_b)
    return chances[2 * tails <= 0.05].sum()


def random_tallies():
    rng = random.Random(1)
    tallies = {}
    for task in range(40):
        for side in "ab":
            graded = rng.randint(1, 30)
            tallies[side, f"t{task:02}"] = (rng.randint(0, graded), graded)
    return tallies


@pytest.mark.slow
@ingested(trials(random_tallies()))
def test_each_task_against_scipy(store):
    tallies = random_tallies()
    *tasks, overall = store.compare("a", "b").to_dicts()
    tables = [
        [(p, n - p) for p, n in (tallies[side, row["task"]] for side in "ab")] for row in tasks
    ]
    p_values = [stats.fisher_exact(table).pvalue for table in tables]
    significant, adjusted, *_ = multipletests(p_values, method="holm")
    assert [row["p_value"] for row in tasks] == pytest.approx(p_values)
    assert [row["p_holm"] for row in tasks] == pytest.approx(adjusted)
    assert 0 < sum(significant) < sum(p <= 0.05 for p in p_values)
    assert [row["verdict"] for row in tasks] == [
        "inconclusive" if not holds else "better" if a * d > b * c else "worse"
        for holds, ((a, b), (c, d)) in zip(significant, tables, strict=True)
    ]

    null = np.ones(1)
    for (a, b), (c, d) in tables:
        null = np.convolve(null, stats.hypergeom.pmf(range(a + b + 1), a + b + c + d, a + c, a + b))
    observed = null[sum(table[0][0] for table in tables)]
    assert overall["task"] is None
    assert overall["p_value"] == pytest.approx(null[null <= observed * (1 + 1e-7)].sum())

    for row in store.report().to_dicts():
        interval = proportion_confint(*tallies[row["architecture"], row["task"]], method="wilson")
        assert (row["ci_low"], row["ci_high"]) == pytest.approx(interval)


PAIRS = [((2, 3), (3, 3)), ((5, 7), (3, 3)), ((0, 3), (3, 3)), ((1, 4), (3, 4)), ((1, 10), (2, 5))]


def gaps():
    tallies = {
        (side, f"t{number}"): tally
        for number, pair in enumerate([*PAIRS, ((1, 2), (2, 4)), ((50, 100), (51, 100))])
        for side, tally in zip("ab", pair, strict=True)
    }
    return trials(tallies)


@ingested(gaps())
def test_trials_needed_is_where_the_power_stays(store):
    *needed, equal, close, _ = store.compare("a", "b")["trials_needed"]
    for size, ((a, of_a), (b, of_b)) in zip(needed, PAIRS, strict=True):
        powers = [fisher_power(each, a / of_a, b / of_b) for each in range(size - 1, size + 20)]
        assert powers[0] < 0.8 <= min(powers[1:])
    assert needed[:2] == [19, 27]
    assert equal is None
    assert close == pytest.approx(
        (stats.norm.ppf(0.975) + stats.norm.ppf(0.8)) ** 2 * 0.5 / 1e-4, rel=0.01
    )


def unequal_trial_counts():
    tallies = {
        ("a", "easy"): (10, 10),
        ("a", "hard"): (40, 100),
        ("a", "alone"): (0, 50),
        ("b", "easy"): (80, 100),
        ("b", "hard"): (0, 10),
    }
    return trials(tallies)


@ingested(unequal_trial_counts())
def test_the_last_row_is_not_misled_by_unequal_trial_counts(store):
    alone, *_, overall = store.compare("a", "b").to_dicts()
    assert (alone["p_value"], alone["verdict"]) == (None, "inconclusive")
    assert (overall["passed_a"], overall["failed_a"], overall["passed_b"]) == (50, 60, 80)
    assert (overall["difference"], overall["verdict"]) == (pytest.approx(0.3), "better")


@ingested(trials({("a", "x"): (5, 7), ("a", "y"): (1, 4), ("b", "x"): (3, 3), ("b", "y"): (1, 1)}))
def test_pass_k(store):
    frame = store.report(by="architecture", pass_k=2).select("pass_hat_k", "pass_at_k")
    all_pass = (comb(5, 2) / comb(7, 2) + 0) / 2
    any_pass = 1 - (comb(2, 2) / comb(7, 2) + comb(3, 2) / comb(4, 2)) / 2
    assert frame.rows() == [pytest.approx((all_pass, any_pass)), (None, None)]


@pytest.mark.slow
@ingested(
    trials({("a", "x"): (19, 20), ("b", "x"): (8, 20)}), Trace("cut", architecture="b", task="x")
)
def test_check_names_what_failed(store, cli, tmp_path):
    cli("check", "--min-pass-rate", 0.675, "--max-incomplete", 1, "--no-violations")
    failed = cli("check", "--min-pass-rate", 0.9, "--by", "architecture", status=1)
    assert failed.stderr == "Failed 1 of 2 checks: min-pass-rate for architecture=b.\n"
    assert "1 of 41 runs" in cli("check", "--max-incomplete", 0.02, status=1).stdout
    assert "unknown" in cli("check", "--max-mean-tokens", 9, status=1).stdout
    nothing = cli("check", "--no-violations", "--where", "task = 'typo'", status=1)
    assert "No run is selected" in nothing.stdout
    assert "nothing to check" in cli("check", status=2).stderr
    assert "from 0 to 1" in cli("check", "--min-pass-rate", 90, status=2).stderr

    before = write_jsonl(
        tmp_path / "before.jsonl", trials({("a", "x"): (20, 20), ("b", "x"): (18, 20)})
    )
    empty_file("before.duckdb").ingest(before)
    for baseline in (before, "before.duckdb"):
        verdicts = tracekit.open().check(baseline=baseline, by="architecture")
        assert verdicts["passed"].to_list() == [True, False]
