"""Groups of failures, and which findings go with failure."""

import json

import pytest
from library_talks import Talk, action, check, store_of
from scipy.stats import fisher_exact, hypergeom

import tracekit


def run(name, task, passed, *, tool=None, errs=False, loops=False, dataset="repeated"):
    talk = Talk(name, task=task, labels={"dataset": dataset})
    if errs:
        talk.calls("get_fines", "Timeout", error=True)
    for _ in range(3 if loops else 1):
        talk.calls("get_loan", {"title": "Emma"})
    if tool:
        talk.calls(tool, loan_id=name)
    return talk.says("Bye.").expects(action("get_loan")).ends(passed)


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    runs = [
        # In each of three tasks, the two trials that cancel fail and the other two pass.
        *(
            run(f"{task}{n}", task, n >= 2, tool="cancel_loan" if n < 2 else None, loops=n % 2)
            for task in "abc"
            for n in range(4)
        ),
        run("a4", "a4", False, tool="delete_loan", dataset="alone"),
        # One trial a task: 5 of the 6 with an error fail, and 1 of the other 8.
        *(
            run(f"s{n}", f"s{n}", not (n < 5 or n == 6), errs=n < 6, dataset="single")
            for n in range(14)
        ),
        *(
            Talk(f"p{n}", labels={"dataset": "patches"}).ends(False, check("target_test", f"t{n}"))
            for n in range(2)
        ),
    ]
    folder = tmp_path_factory.mktemp("reports")
    store_of(folder, runs)
    return folder / "store.duckdb"


def test_groups_are_by_what_to_fix_and_name_their_tasks(db):
    groups = tracekit.open(db).failures()
    assert groups.columns[:8] == [
        *("failure_class", "cause", "runs", "subject"),
        *("agent", "example_run", "evidence", "simulated"),
    ]
    assert groups.select("cause", "topic", "runs", "share", "tasks").rows() == [
        ("extra_action", "cancel_loan", 6, 6 / 15, ["a", "b", "c"]),
        ("unexplained", None, 6, 6 / 15, ["s0", "s1", "s2", "s3", "s4", "s6"]),
        ("failed_check", "target tests still fail", 2, 2 / 15, ["p0", "p1"]),
        ("extra_action", "delete_loan", 1, 1 / 15, ["a4"]),
    ]


def test_the_terminal_gives_each_leading_group_its_tasks_and_an_example(db, cli):
    text = " ".join(cli("failures", "--db", db).stdout.split())
    assert "extra_action: cancel_loan 6 40% 3" in text
    assert "extra_action: cancel_loan, for example a0 clerk called cancel_loan" in text
    assert "Tasks repeated/a, repeated/b, repeated/c" in text
    alone = cli("failures", "--where", "dataset = 'repeated'", "--db", db).stdout
    assert "Tasks a, b, c" in " ".join(alone.split())


def test_impact_within_and_across_tasks_with_corrected_p_values(db):
    impact = tracekit.open(db).failures(impact=True).to_dicts()
    cancels = [row for row in impact if row["subject"] == "cancel_loan"]
    assert [(row["task"], row["contrast"], row["failed_with"]) for row in cancels] == [
        (task, "within tasks", 2) for task in "abc"
    ]
    # The most extreme table in all three tasks, in either direction.
    within = 2 * hypergeom.pmf(2, 4, 2, 2) ** 3
    across = fisher_exact([[5, 1], [1, 7]]).pvalue
    (errors,) = (row for row in impact if row["subject"] == "get_fines")
    counts = [
        errors[name] for name in ("runs_with", "failed_with", "runs_without", "failed_without")
    ]
    assert (errors["task"], errors["contrast"], counts) == (None, "across tasks", [6, 5, 8, 1])
    assert errors["uncorrected_p_value"] == pytest.approx(across)
    assert cancels[0]["uncorrected_p_value"] == pytest.approx(within)
    # Three findings can be tested, the loop being the third.
    assert cancels[0]["p_value"] == pytest.approx(3 * within)
    assert errors["p_value"] == pytest.approx(2 * across)
    assert {row["p_value"] for row in impact if row["kind"] == "loop"} == {1}


def test_what_follows_from_the_verdict_is_not_tested(db):
    impact = tracekit.open(db).failures(impact=True).to_dicts()
    (tests,) = (row for row in impact if row["kind"] == "failed_check")
    assert (tests["subject"], tests["runs_with"]) == ("target tests still fail", 2)
    assert tests["p_value"] is None


def test_the_terminal_says_which_contrast_it_shows(db, cli):
    text = " ".join(cli("failures", "--impact", "--db", db).stdout.split())
    assert text.index("Within tasks") < text.index("cancel_loan 6/6 (100%) 0/6 (0%) 0.028")
    assert text.index("Across tasks") < text.index("get_fines 5/6 (83%) 1/8 (12%)")
    assert "corrected for the 3 findings tried" in text


def test_explain_gives_the_basis_and_the_runs_notes(db, cli):
    tracekit.open(db).note("a0", "The policy is unclear here.", tag="policy")
    text = " ".join(cli("explain", "a0", "--db", db).stdout.split())
    assert "Rests on what the task's reference or spec expects" in text
    assert "Note [policy] The policy is unclear here." in text
    (story,) = json.loads(cli("explain", "a0", "--db", db, "--format", "json").stdout)
    assert (story["basis"], story["divergences"]) == ("reference", [])


def test_explain_leads_with_the_way_in_which_a_patch_failed(db, cli):
    printed = " ".join(cli("explain", "p0", "--db", db).output.split())
    assert "Cause failed_check: target tests still fail Evidence" in printed
    assert "Target tests still fail (1): t0." in printed


def test_explain_places_the_other_findings_and_names_the_data_set(db, cli):
    with tracekit.open(db) as store:
        (loop,) = store.sql("from findings where run_id = 'a1' and kind = 'loop'")["event_id"]
    printed = " ".join(cli("explain", "a1", "--db", db).output.split())
    assert f"Also seen At event {loop}: clerk called get_loan 3 times" in printed
    assert "Data set repeated" in printed


@pytest.mark.slow
def test_the_total_says_that_it_counts_incomplete_runs(tmp_path, cli):
    runs = [run(f"r{n}", "t", False, tool=f"cancel_{n}") for n in range(5)]
    store_of(tmp_path, [*runs, Talk("unfinished").says("Hm.")]).close()
    printed = cli("failures", "--db", tmp_path / "store.duckdb").stdout
    assert "hold 5 of 6 failed or incomplete runs." in printed
