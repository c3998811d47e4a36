"""SWE-bench's results, wherever they lie, and whose they are."""

import pytest
from new_stores import empty_store
from swe_logs import PATCH, fenced, mini, report, results, sweep, told
from traces import write

HARNESS = "logs/run_evaluation"


def lay_out(top):
    """Each folder under `top` is one case, and each instance's name is unique."""
    at = top / "reports"
    sweep(at / "trajs", "fixed", "target", "broken", "unapplied", "infra", "unseen", "damaged")
    write(at / "logs/fixed/report.json", report(True))
    write(at / "logs/target/report.json", {"target": report(False, failing=["test_off"])})
    write(at / "logs/broken/report.json", report(False, broken=["test_sum"]))
    write(at / "logs/unapplied/report.json", report(False, patch_successfully_applied=False))
    write(at / "logs/infra/report.json", report(False, infra_failure=True))
    write(at / "logs/damaged/report.json", '{"resolved": tr')
    write(at / "trajs/empty/empty.traj.json", mini("empty", patch=""))
    for name, status in (("limit", "LimitsExceeded"), ("outage", "RateLimitError")):
        turns = [fenced("ls"), told("a.py")]
        write(at / f"trajs/{name}/{name}.traj.json", mini(name, turns, status=status, patch=""))

    at = top / "harness"
    sweep(at / "out", "h-fixed", "h-unapplied", "h-slow", "h-stale", "h-error", patch=PATCH)
    logs = at / HARNESS / "try1/acme__coder"
    for name in ("h-fixed", "h-stale"):
        write(logs / name / "report.json", {name: report(True)})
    write(logs / "h-fixed/patch.diff", PATCH)
    write(logs / "h-stale/patch.diff", "an earlier patch")
    write(logs / "h-unapplied/run_instance.log", "INFO - >>>>> Patch Apply Failed:\n")
    write(logs / "h-slow/run_instance.log", "Test timed out after 1800 seconds.")
    errors = ["h-unapplied", "h-slow", "h-error"]
    write(at / "acme__coder.try1.json", results(["h-fixed", "h-stale"], error_ids=errors))

    at = top / "leaderboard"
    sweep(at / "trajs", "l-fixed", "l-rest", "l-none")
    listed = {"no_generation": ["l-none"], "no_logs": [], "resolved": ["l-fixed"]}
    write(at / "results/results.json", listed)
    sweep(top / "details/trajs", "d-fixed", "d-not")
    details = {"d-fixed": {"cost": 1, "resolved": True}, "d-not": {"cost": 1, "resolved": False}}
    write(top / "details/per_instance_details.json", details)
    sweep(top / "earliest", "e-fixed", "e-unapplied")
    lists = {"generated": ["e-unapplied"], "no_apply": ["e-unapplied"], "resolved": ["e-fixed"]}
    write(top / "earliest/results.json", {"acme/shop": lists})
    sweep(top / "merged", "m-broken")
    write(top / "merged/report.json", {"m-broken": report(False, broken=["test_sum"])})
    write(top / "unevaluated/u-empty.traj.json", mini("u-empty", patch=""))
    write(top / "unevaluated/logs/agent.log", "Started.")
    sweep(top / "cloud", "c-fixed", "c-pending")
    cloud = results(["c-fixed"], pending_ids=["c-pending"])
    write(top / "cloud/sb-cli-reports/swe-bench_lite__test__mine.json", cloud)
    sweep(top / "twice", "t-both")
    write(top / "twice/one.json", results(["t-both"]))
    write(top / "twice/two.json", results([], ["t-both"]))

    # Sweeps of the same instance that share a working folder.
    for name, model in (("small", "acme/coder-mini"), ("big", "acme/coder"), ("new", "acme/next")):
        sweep(top / "models" / name, "shared", model=model)
    write(top / "models" / HARNESS / "x/acme__coder/shared/report.json", {"shared": report(True)})
    write(top / "models/acme__coder-mini.x.json", results([], ["shared"]))
    write(top / "models/results.json", results(["shared"]))
    for name in ("run1", "run2", "run3"):
        sweep(top / "repeats" / name, "again", patch=f"{PATCH}+{name}")
    write(top / "repeats/acme__coder.run1.json", results(["again"]))
    write(top / "repeats" / HARNESS / "x/acme__coder/again/report.json", report(False))
    write(top / "repeats" / HARNESS / "x/acme__coder/again/patch.diff", f"{PATCH}+run3")
    sweep(top / "alone/mine", "lone")
    write(top / "alone/acme__other.x.json", results(["lone"]))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweeps")
    lay_out(folder)
    with empty_store() as store:
        assert store.ingest(folder).rejected == 0
        yield store


@pytest.mark.parametrize(
    ("task", "outcome", "reason"),
    [
        ("fixed", "pass", None),
        ("target", "fail", "Target tests fail: test_off."),
        ("broken", "fail", "Tests broke: test_sum."),
        ("unapplied", "fail", "patch does not apply"),
        ("empty", "fail", "no patch"),
        ("limit", "fail", "no patch"),
        ("outage", "incomplete", "no patch"),
        ("infra", "incomplete", None),
        ("unseen", "ungraded", None),
        ("damaged", "ungraded", None),
        ("h-fixed", "pass", None),
        ("h-unapplied", "fail", "patch does not apply"),
        ("h-slow", "incomplete", None),
        ("h-error", "incomplete", None),
        ("h-stale", "ungraded", None),
        ("l-fixed", "pass", None),
        ("l-rest", "fail", None),
        ("l-none", "fail", "no patch"),
        ("d-fixed", "pass", None),
        ("d-not", "fail", None),
        ("e-fixed", "pass", None),
        ("e-unapplied", "fail", "patch does not apply"),
        ("m-broken", "fail", "Tests broke: test_sum."),
        ("u-empty", "ungraded", None),
        ("c-fixed", "pass", None),
        ("c-pending", "ungraded", None),
        ("t-both", "ungraded", None),
        ("lone", "ungraded", None),
    ],
)
def test_a_run_has_the_verdict_beside_it(store, task, outcome, reason):
    query = "select outcome, grades.reason from runs left join grades using (run_id) where task = ?"
    assert store.sql(query, [task]).rows() == [(outcome, reason)]


@pytest.mark.parametrize(
    ("task", "outcomes"),
    [
        ("shared", {"big": "pass", "small": "fail", "new": "ungraded"}),
        ("again", {"run1": "pass", "run2": "ungraded", "run3": "fail"}),
    ],
)
def test_a_sweep_never_takes_the_results_of_another(store, task, outcomes):
    query = "select labels ->> 'sweep', outcome from runs where task = ?"
    assert dict(store.sql(query, [task]).rows()) == outcomes


@pytest.mark.parametrize(
    ("task", "words"),
    [
        ("damaged", "damaged file report.json"),
        ("h-stale", "another patch"),
        ("t-both", "contradict"),
        ("lone", "another sweep's"),
    ],
)
def test_results_that_were_not_used_are_named(store, task, words):
    query = "select subject from warnings join runs using (run_id) where task = ?"
    assert any(words in subject for (subject,) in store.sql(query, [task]).rows())


def test_the_reference_has_the_target_and_existing_tests(store):
    query = """select payload -> 'target_tests', payload -> 'existing_tests'
        from events join runs using (run_id) where task = 'target' and event_type = 'reference'"""
    assert store.sql(query).rows() == [('["test_off","test_on"]', '["test_old"]')]


@pytest.mark.slow
def test_results_that_come_later_grade_the_same_run(load, tmp_path):
    sweep(tmp_path / "run/trajs", "late")
    store = load(tmp_path / "run")
    [(run_id, outcome)] = store.sql("select run_id, outcome from runs").rows()
    write(tmp_path / "run/logs/late/report.json", report(True))

    assert store.ingest(tmp_path / "run").rejected == 0
    assert outcome == "ungraded"
    assert store.sql("select run_id, outcome from runs").rows() == [(run_id, "pass")]
