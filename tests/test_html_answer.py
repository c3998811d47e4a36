"""The overview's opening words claim no more than the trials support."""

from pathlib import Path

import pytest
from browsing import relay
from scipy.stats import fisher_exact
from shared_store import ingested
from traces import Trace, simple_run

from tracekit import TracekitError


def trials(architecture, passed, failed, task="t1"):
    return [
        event
        for n in range(passed + failed)
        for event in simple_run(
            f"{architecture}-{task}-{n}", n < passed, architecture=architecture, task=task
        )
    ]


@pytest.mark.slow
@ingested(trials("a", 8, 0), trials("b", 3, 5), trials("c", 3, 5))
def test_a_lead_must_hold_for_any_pair_that_could_have_been_picked(store, answer):
    p_value = fisher_exact([[8, 0], [3, 5]]).pvalue
    assert p_value < 0.05 < 3 * p_value
    assert store.compare("a", "b")["verdict"][-1] == "better"

    of_two = answer(store, where="architecture <> 'c'")
    assert "a leads, and the trials support that. It passes 100% against 38% for b" in of_two
    assert f"p = {p_value:.2g}." in of_two
    of_three = answer(store)
    assert "a leads, but the trials do not settle it." in of_three
    assert f"p = {3 * p_value:.2g} allowing for the 3 pairs" in of_three


@ingested(trials("a", 3, 0), trials("b", 2, 1))
def test_a_small_gap_names_the_trials_that_it_needs(store, answer):
    said = answer(store)
    assert "a leads, but the trials do not settle it." in said
    assert "about 19 trials a side to show; the smaller side has 3." in said


def easy_and_hard():
    """Pooled, b passes 10 of 14 and a 5 of 14. Yet a is ahead on both tasks."""
    easy = trials("a", 2, 0, "easy") + trials("b", 10, 2, "easy")
    hard = trials("a", 3, 9, "hard") + trials("b", 0, 2, "hard")
    return [easy, hard]


@ingested(*easy_and_hard())
def test_easy_tasks_do_not_make_a_leader(store, answer):
    said = answer(store)
    assert "a leads, but the trials do not settle it." in said
    assert "so they differ from the bars" in said


@ingested(trials("a", 6, 0), trials("b", 0, 6), trials("c", 6, 0, "t2"))
def test_a_lead_is_not_claimed_over_a_group_that_ran_other_tasks(store, answer):
    said = answer(store)
    assert "a leads on the tasks that it ran, and the trials support that." in said
    assert "c ran other tasks, and is not compared with the leader." in said


@pytest.mark.slow
@ingested(
    trials("a", 2, 1),
    trials("b", 2, 1),
    trials("c", 3, 0, "t2"),
    simple_run("d", None, architecture="d"),
    Trace("e", architecture="e"),
)
def test_answers_without_a_leader(store, answer):
    for names, expected in {
        "abc": "a and b tie. Both pass 67% on the task that they share.",
        "ac": "No architecture leads. No two were graded on the same task",
        "ad": "a passes 67% of 3 graded trials. The 95% interval is 21% to 94%.",
        "d": "No run has passed or failed. For pass rates, give the runs verdicts",
        "e": "Every run is incomplete",
    }.items():
        assert expected in answer(store, where=f"contains('{names}', architecture)")


@ingested(trials("a", 0, 3), relay("lost", False), Trace("incomplete"))
def test_a_known_cause_does_not_hide_the_unexplained(store, answer):
    said = answer(store)
    assert "3 of 4 failures are unexplained: no detector saw a cause." in said
    assert "The commonest known cause of failure is lost fact, in 1 of 4 failed runs." in said


@ingested(simple_run())
def test_a_trace_named_as_the_page_is_not_overwritten(store):
    trace = Path(store.runs()["source"].item())
    before = trace.read_bytes()
    with pytest.raises(TracekitError, match="left alone"):
        store.report(html=trace)
    assert trace.read_bytes() == before
