"""`health`, the gate and the selection of runs, on runs that have no grades."""

import json
import random
import statistics
from datetime import UTC, datetime, timedelta

import pytest
from new_stores import empty_file
from scipy import stats
from tallies import words
from traces import ROOT, START, Trace, write_jsonl

import tracekit
from scripts.production_traces import write_production
from scripts.sample_traces import SEED
from tracekit._analysis.statistics.unpaired import Means, Rates, Sample, changes
from tracekit._rendering.figures import seconds

DAY = 86_400


def run(name, version, start, cost, errors=(), declined=False):
    """One model call, then a tool call for each error. Every call takes a second."""
    trace = Trace(name, labels={"version": version, "kind": "chat"})
    agent = trace.agent("clerk")
    call = trace.add("llm_call", agent, model="m", messages=[])
    trace.add("llm_response", call, usage={"input": 90, "output": 10}, cost_usd=cost)
    for n, error in enumerate(errors):
        trace.tool(agent, "look", {"n": n}, error, error=True)
    if declined:
        trace.add("incident", trace.tool(agent, "pay", {}, "No.", error=True), kind="declined")
    trace.finish(agent)
    return [event | {"timestamp": event["timestamp"] - START + start} for event in trace]


def traces():
    """v1 runs at noon on 1 to 12 January, and v2 at 23:00 on 1 to 12 February."""
    for n in range(12):
        burst = [f"Disk {disk} is full" for disk in range(30)] if n == 0 else []
        yield from run(f"old{n}", "v1", START + n * DAY + 12 * 3600, 1 + n / 100, burst, n == 1)
        lost = [f"Order {n} is lost"] * (n < 10)
        yield from run(f"new{n}", "v2", START + (31 + n) * DAY + 23 * 3600, 2 + n / 100, lost)
    yesterday = datetime.now(UTC) - timedelta(days=1)
    yield from run("recent", "v3", int(yesterday.timestamp()), None)


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    folder = tmp_path_factory.mktemp("health")
    timeless = folder / "chat.json"
    timeless.write_text(json.dumps({"messages": [{"role": "assistant", "content": "Hi."}]}))
    empty_file(folder / "s.duckdb").ingest(write_jsonl(folder / "t.jsonl", traces()), timeless)
    return folder / "s.duckdb"


NEW, OLD = "version = 'v2'", "version = 'v1'"


def test_groups_are_ranked_and_each_has_its_costliest_example(db):
    found = tracekit.open(db).health()
    assert found.select("kind", "subject", "events", "runs", "run_id", "seconds").rows() == [
        ("tool_error", "look: Order … is lost", 10, 10, "new9", 10),
        ("tool_error", "look: Disk … is full", 30, 1, "old0", 30),
        ("declined", "pay", 1, 1, "old1", None),
    ]
    assert found["cost_usd"].to_list() == pytest.approx([20.45, 1, 1.01])


def test_rows_are_split_by_a_label_even_one_named_like_a_column(db):
    found = tracekit.open(db).health("version,kind", where="version < 'v3'")
    assert found.select("version", "by_kind", "kind", "share").row(0) == (
        *("v2", "chat", "tool_error"),
        pytest.approx(10 / 12),
    )


def test_the_screen_keeps_a_persons_time_apart_and_says_what_it_left_out(cli, db, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    screen = words(cli("health", "--db", db).stdout)
    for part in (
        "26 runs · 12 with incidents · ≥$37.32 · 1 min 6 s in calls",
        "Where 1 min 5 s of critical time goes",
        "tool look 40 1.0 s 1.0 s 62%",
        "model m 25 1.0 s 1.0 s 38%",
        "passed between calls",
        "Groups can overlap in dollars",
        "Dollars leave out the unpriced calls of 2 of 26 runs",
        "No call is timed in 1 of 26 runs",
    ):
        assert part in screen
    assert "tool pay" not in screen
    assert cli("health", "--db", db, "--where", "false", "--by", "day").stdout.startswith("No run")


def test_a_change_is_counted_in_runs_and_corrected_for_the_number_tried(db):
    found = tracekit.open(db).health(where=NEW, against=OLD)
    rows = {
        row["subject"] if row["events"] is not None else row["kind"]: row
        for row in found.to_dicts()
    }
    assert {name for name, row in rows.items() if row["verdict"] != "unclear"} == {
        "cost",
        "look: Order … is lost",
    }
    lost, cost = rows["look: Order … is lost"], rows["cost"]
    # Five means and one rate are tried: an incident of one run could show nothing.
    assert lost["p_value"] == pytest.approx(6 * stats.fisher_exact([[10, 2], [0, 12]]).pvalue)
    assert 0 < lost["ci_low"] < 10 / 12 < lost["ci_high"]
    error = statistics.stdev(n / 100 for n in range(12)) * (2 / 12) ** 0.5
    assert cost["ci_high"] == pytest.approx(1 + stats.t.isf(0.025 / 6, 11) * error)
    burst = rows["look: Disk … is full"]
    assert (burst["against_events"], burst["run_id"], burst["p_value"]) == (30, "old0", 1)


@pytest.mark.parametrize(
    ("options", "start"),
    [
        (("--against", OLD), "14 runs against 12"),
        (("--where", NEW, "--against", "true"), "12 runs against 14"),
    ],
)
def test_a_run_counts_on_one_side_only(cli, db, options, start):
    assert cli("health", "--db", db, *options).stdout.startswith(start)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("health --against false", "--against selects no other run"),
        ("health --against verison=1", "--against: Runs have no column or label 'verison'"),
        ("runs --since 01/02/2026", "Write it as 2026-07-06"),
        ("runs --timezone Mars", "'Mars' is no time zone"),
        ("runs --sort cots", "Runs have no column or label 'cots'"),
        ("check --max-incident-rate tool_eror=0.1", "no kind of incident"),
        ("check --max-incident-rate 10", "a share from 0 to 1"),
    ],
)
def test_a_mistake_is_named(cli, db, command, message):
    assert message in words(cli(*command.split(), "--db", db, status=2).stderr)


def test_dates_count_whole_and_in_the_users_time_zone(db):
    def chosen(timezone=None, **when):
        with pytest.warns(UserWarning, match="without times .* leaves out 1"):
            return tracekit.open(db, timezone=timezone).runs(**when)["run_id"].to_list()

    assert chosen(since="2026-02-02", until="2026-02-03") == ["new1", "new2"]
    assert chosen("asia/tokyo", since="2026-02-02", until="2026-02-03") == ["new0", "new1"]
    assert chosen(until="2026-01-02T13:00+01:00") == ["old0"]
    assert chosen(since="2d") == ["recent"]
    assert chosen(since="12h") == []


def test_weeks_start_on_monday_in_the_users_time_zone(db):
    def sizes(by, timezone=None):
        totals = tracekit.open(db, timezone=timezone).report(by, where=NEW, totals=True)
        return dict(totals.select(by, "runs").rows())

    assert sizes("week") == {"2026-01-26": 1, "2026-02-02": 7, "2026-02-09": 4}
    assert sizes("week", "Asia/Tokyo") == {"2026-02-02": 7, "2026-02-09": 5}
    assert sizes("month") == {"2026-02": 12}


def test_runs_are_sorted_and_limited_and_show_their_cost(cli, db):
    result = cli("runs", "--db", db, "--sort", "cost", "--limit", "2")
    assert [line.split()[0] for line in result.stdout.splitlines()[-2:]] == ["new11", "new10"]
    assert "$2.11" in result.stdout
    assert "These are 2 of 26 runs." in result.stderr
    assert tracekit.open(db).runs(sort="cost_usd ASC")["run_id"][0] == "old0"
    assert tracekit.open(db).runs(sort="version desc")["run_id"][0] == "recent"


def test_the_gate_limits_incidents_and_time(db):
    def passed(**limits):
        return tracekit.open(db).check(where=NEW, **limits)["passed"].to_list()

    assert passed(max_incident_rate=0.83) == [False]
    assert passed(max_incident_rate={"tool_error": 0.84, "loop": 0}) == [True, True]
    # Ten runs last 6 s with 2 s in calls, and two last 4 s with 1 s.
    assert passed(max_mean_duration=5.7, max_p95_duration=6, max_mean_active=1.9) == [True] * 3
    assert passed(max_mean_duration=5.6, max_p95_duration=5.9, max_mean_active=1.8) == [False] * 3
    untimed = tracekit.open(db).check(where="duration_s is null", max_p95_duration=9)
    assert untimed["passed"].to_list() == [False]


def test_a_baseline_needs_no_grades(db):
    def verdict(new, old):
        found = tracekit.open(db).check(where=new, baseline_where=old)
        return found.select("passed", "detail").row(0)

    passed, detail = verdict(NEW, OLD)
    assert not passed
    assert "cost a run, up 95%" in detail
    assert "look: Order … is lost, from 0% to 83% of the runs" in detail
    assert verdict(OLD, NEW)[0]
    assert verdict("run_id = 'new0'", "run_id = 'old0'") == (
        False,
        "The runs have no grades, and are too few to compare in any other way.",
    )


@pytest.mark.parametrize("command", ["report", "failures", "compare v2 v1 --on version"])
def test_commands_that_need_grades_point_to_health(cli, db, command):
    assert "`tracekit health`" in words(cli(*command.split(), "--db", db).output)


def test_durations_are_written_as_people_do():
    written = {0.08: "80 ms", 4.24: "4.2 s", 59.96: "1 min", 185: "3 min 5 s", 3599.7: "1 h"}
    written |= {4200: "1 h 10 min", 86_390: "1 d", 51 * 3600: "2 d 3 h"}
    assert {value: seconds(value) for value in written} == written


def simulated_run(chance, factor=1):
    """Skewed costs, and errors that come in bursts and together."""
    outage = chance.random() < 0.15
    errors = [
        chance.randrange(1, 40) * (chance.random() < (0.7 if outage else 0.03)) for _ in range(6)
    ]
    spike = 500 if chance.random() < 0.04 else 1
    means = [chance.lognormvariate(0, 2), spike * chance.uniform(1, 1.1), sum(errors)]
    return [*means, factor * chance.lognormvariate(0, 0.6)], errors


def compared(chance, size_a, size_b, factor=1):
    def sample(values):
        return Sample(
            len(values), statistics.fmean(values), statistics.variance(map(float, values))
        )

    sides = [
        [list(zip(*part, strict=True)) for part in zip(*runs, strict=True)]
        for runs in (
            [simulated_run(chance, factor) for _ in range(size_a)],
            [simulated_run(chance) for _ in range(size_b)],
        )
    ]
    (means_a, errors_a), (means_b, errors_b) = sides
    tests = [Means(sample(a), sample(b)) for a, b in zip(means_a, means_b, strict=True)]
    for a, b in zip(errors_a, errors_b, strict=True):
        tests.append(Rates(sum(map(bool, a)), size_a, sum(map(bool, b)), size_b))
    return changes(tests)


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [(3, 3), (5, 60), (30, 30), (20, 100)])
def test_equal_selections_raise_an_alarm_at_most_one_time_in_twenty(sizes):
    chance, rounds = random.Random(1), 400
    alarms = sum(any(c.p_value < 0.05 for c in compared(chance, *sizes)) for _ in range(rounds))
    assert alarms / rounds <= 0.05


def test_a_doubled_cost_is_found_and_its_interval_holds_the_truth():
    chance, truth = random.Random(2), stats.lognorm.mean(0.6)
    found = [compared(chance, 50, 50, factor=2)[3] for _ in range(100)]
    assert sum(change.p_value < 0.05 for change in found) >= 90
    assert sum(change.low < truth < change.high for change in found) >= 95


def test_the_simulated_production_runs_regenerate_byte_for_byte(tmp_path):
    write_production(tmp_path / "made", SEED)
    made, kept = (
        {path.name: path.read_bytes() for path in folder.glob("*.jsonl")}
        for folder in (tmp_path / "made", ROOT / "sample_production")
    )
    assert made == kept, "run python -m scripts.sample_traces"
