"""`tracekit review`, and the coverage of its interval."""

import csv
import json
import random
import shutil
from pathlib import Path
from statistics import fmean

import pytest
from new_stores import empty_file
from providers import Provider
from reading_model import GIVES_UP, careful, run
from statsmodels.stats.proportion import proportion_confint
from traces import rows, write_jsonl

import tracekit
from tracekit._analysis.statistics.corrected import Stratum, corrected, wilson

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# The model says yes to the first 20 of 60 runs. In truth only the first 10 gave up.
IDS = [f"r{number:02}" for number in range(60)]


def truth(run_id):
    return "yes" if run_id < "r10" else "no"


@pytest.fixture(scope="module")
def _file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    traces = [run(each, GIVES_UP if each < "r20" else "All done.") for each in IDS]
    store = empty_file(folder / "s.duckdb")
    store.ingest(write_jsonl(folder / "t.jsonl", [event for each in traces for event in each]))
    with Provider(careful) as model:
        store.ask("gave_up", model="m", base_url=model.url)
    return folder / "s.duckdb"


@pytest.fixture
def runs(_file, tmp_path):
    return tracekit.open(shutil.copy(_file, tmp_path / "tracekit.duckdb"))


def test_a_drawn_sample_corrects_the_rate(runs, cli):
    before = cli("review", "gave_up", "--format", "json")
    (row,) = json.loads(before.stdout)
    assert (row["rate"], row["reviewed"]) == (pytest.approx(1 / 3), 0)
    assert row["corrected_rate"] is row["ci_low"] is row["ci_high"] is None
    assert "unchecked" in before.stderr

    sheet = cli("review", "gave_up", "--draw", 30, "--format", "csv").stdout
    drawn = [line["run_id"] for line in csv.DictReader(sheet.splitlines())]
    assert len(set(drawn)) == 30 and "yes" not in sheet
    assert runs.review("gave_up", draw=30)["run_id"].to_list() == drawn
    # As a spreadsheet saves it, and with every other run picked by the reader too.
    lines = [f"{each};{truth(each).upper() if each in drawn else 'yes'}\r\n" for each in IDS]
    Path("labels.csv").write_text("Run ID;Answer\r\n" + "".join(lines), encoding="utf-8-sig")
    result = cli("review", "gave_up", "--labels", "labels.csv")
    assert "were not drawn: 30" in result.stderr and "more reviews would" in result.stdout

    row = runs.review("gave_up").row(0, named=True)
    said_yes = [each for each in drawn if each < "r20"]
    wrong = {each for each in said_yes if truth(each) == "no"}
    assert row["corrected_rate"] == pytest.approx((1 - len(wrong) / len(said_yes)) / 3)
    assert row["ci_low"] < 1 / 6 < row["ci_high"]
    assert (row["reviewed"], row["agreement"]) == (30, pytest.approx(1 - len(wrong) / 30))
    assert {each["run_id"] for each in row["disagreements"]} == wrong
    assert "unchecked" not in cli("report", "--by", "gave_up").stderr
    assert not set(runs.review("gave_up", draw=5)["run_id"]) & set(drawn)


def test_a_sample_of_some_runs_does_not_correct_the_rate_of_all(runs):
    some = "gave_up = 'yes'"
    drawn = runs.review("gave_up", draw=15, where=some)["run_id"]
    labels = {each: truth(each) for each in drawn}
    assert runs.review("gave_up", labels=labels, where=some)["reviewed"][0] == 15
    with pytest.warns(UserWarning, match="drawn from fewer runs"):
        assert runs.review("gave_up")["reviewed"][0] < 5


def test_bad_labels_are_named_and_the_rest_kept(runs, cli):
    a, b, c = runs.review("gave_up", draw=3)["run_id"]
    Path("labels.csv").write_text(f"run_id,answer\n{a},y\n{b},perhaps\nzz,no\n{c},\n")
    said = cli("review", "gave_up", "--labels", "labels.csv", status=1).stderr
    assert "labels.csv:3: The answer 'perhaps'" in said and "labels.csv:4: No run" in said
    assert rows(runs, "select run_id, answer from reviews where answer is not null") == [(a, "yes")]
    assert "There are: gave_up" in cli("review", "nothing", status=2).stderr


@pytest.mark.slow
def test_a_detector_is_reviewed_in_the_same_way(runs, tmp_path):
    (tmp_path / "early.sql").write_text(
        "select run_id, null as event_id, 'x' as subject, 'It is early.' as evidence "
        "from runs where run_id < 'r15'"
    )
    runs.detect(tmp_path / "early.sql", save=True)
    labels = {each: truth(each) for each in runs.review("early", draw=60)["run_id"]}
    row = runs.review("early", labels=labels).row(0, named=True)
    assert (row["rate"], row["corrected_rate"]) == (0.25, pytest.approx(1 / 6))
    assert row["agreement"] == pytest.approx(55 / 60)


def test_one_stratum_gives_wilsons_interval():
    expected = proportion_confint(5, 7, method="wilson")
    assert corrected([Stratum(100, 7, 5, True)])[1:] == pytest.approx(expected)


def simulated(rate, found, false_alarms, reviews, rounds=500, size=300):
    """The share of intervals that hold the true rate, and their width against the reviews' own."""
    chance, held, widths, alone = random.Random(1), [], [], []
    for _ in range(rounds):
        true = [chance.random() < rate for _ in range(size)]
        said = [chance.random() < (found if each else false_alarms) for each in true]
        sample = list(zip(said, true, strict=True))[:reviews]
        strata = [
            Stratum(said.count(answer), len(own), sum(own), answer)
            for answer in set(said)
            for own in [[is_true for given, is_true in sample if given == answer]]
        ]
        estimate = corrected(strata)
        low, high = wilson(fmean(true[:reviews]), reviews)
        held.append(estimate.low <= rate <= estimate.high)
        widths.append(estimate.width)
        alone.append(high - low)
    return fmean(held), fmean(widths) / fmean(alone)


@pytest.mark.slow
@pytest.mark.parametrize("reviews", [10, 30, 100])
@pytest.mark.parametrize("reader", [(0.95, 0.02), (0.8, 0.1), (0.5, 0.5)])
@pytest.mark.parametrize("rate", [0.02, 0.1, 0.5])
def test_the_interval_holds_the_true_rate(rate, reader, reviews):
    assert simulated(rate, *reader, reviews)[0] >= 0.92


def test_a_good_reader_narrows_the_interval():
    assert simulated(0.5, 0.95, 0.02, 100)[1] < 0.8
