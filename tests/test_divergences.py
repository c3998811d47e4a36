"""Failed runs against the passing trials of their task."""

import duckdb
import pytest
from library_talks import LOAN, MEMBER, Talk, store_of
from shared_store import ingested
from span_traces import Spans, answers, asks, says


def trial(name, *, task="renew", dataset="library", looks=True, renewal=True, **changes):
    """The tools' names say nothing: t1 shows a loan, t2 renews it and t3 shows a member."""
    talk = Talk(name, task=task, labels={"dataset": dataset})
    if looks:
        talk.calls("t3", MEMBER, member_id="M-17")
    talk.calls("t1", LOAN, loan_id="L-204")
    if renewal:
        arguments = {"loan_id": "L-204", "weeks": 3, "ticket": f"T-{name}"} | changes
        talk.calls("t2", LOAN | {"weeks": 5}, "renewal", **arguments)
    return talk


def quiz(name, answer, passed):
    return Talk(name, task="quiz").says(answer, "here").ends(passed)


RUNS = {
    run.run_id: run
    for run in [
        trial("pass 1").ends(True),
        trial("pass 2", weeks=3.0).calls("t4", "done", note="x").ends(True),
        trial("wrong", weeks=4).ends(),
        trial("missing", renewal=False).says("No.", "here").says("Bye.").ends(),
        trial("extra").calls("t5", LOAN | {"state": "lost"}, "here", loan_id="L-204").ends(),
        trial("twice").calls("t2", LOAN, "here", loan_id="L-305", weeks=3, ticket="T-9").ends(),
        trial("two faults", weeks=4).calls("t5", "done", loan_id="L-204").ends(),
        trial("handed over", renewal=False)
        .calls("t6", "Passed on.", "here", text="The member wants a renewal.")
        .ends(),
        trial("blind", looks=False).says("Done.", "here").ends(),
        trial("alike").calls("t4", "done", note="y").calls("t7", [LOAN], title="Emma").ends(),
        trial("other task", task="return", weeks=4).ends(),
        trial("other data set", dataset="archive", weeks=4).ends(),
        trial("unfinished", weeks=4),
        quiz("quiz pass", "Emma.", True),
        quiz("quiz fail", "Persuasion", False),
    ]
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("divergences")
    store_of(folder, RUNS.values())
    return folder


@pytest.fixture(scope="module")
def found(folder):
    query = """select run_id, list((kind, subject, event_id) order by seq)
        from divergences group by run_id"""
    with duckdb.connect(folder / "store.duckdb", read_only=True) as stock_client:
        return dict(stock_client.execute(query).fetchall())


@pytest.mark.parametrize(
    ("name", "kind", "subject", "mark"),
    [
        ("wrong", "wrong_argument", "t2.weeks", "renewal"),
        ("missing", "missing_action", "t2", "here"),
        ("handed over", "missing_action", "t2", "here"),
        ("extra", "extra_action", "t5", "here"),
        ("twice", "extra_action", "t2", "here"),
        ("blind", "missing_lookup", "t3", "here"),
        ("quiz fail", "missing_answer", "Emma.", "here"),
    ],
)
def test_what_parts_from_every_passing_trial(found, name, kind, subject, mark):
    assert found[name] == [(kind, subject, RUNS[name].at[mark])]


def test_the_earliest_comes_first(found):
    assert [subject for _, subject, _ in found["two faults"]] == ["t2.weeks", "t5"]


@pytest.mark.parametrize("name", ["alike", "other task", "other data set", "unfinished", "pass 2"])
def test_what_varies_among_passes_or_has_no_pass_to_meet_is_left_out(found, name):
    assert name not in found


def test_explain_shows_a_contrast_and_claims_no_cause(folder, cli):
    text = " ".join(cli("explain", "wrong", "--db", folder / "store.duckdb").stdout.split())
    assert "Cause unexplained" in text
    assert (
        "A contrast with the 2 passing trials of this task, not a proven cause: wrong_argument "
        "It called t2 with weeks = 4, where every passing trial has 3."
    ) in text


def test_trials_that_make_the_same_calls_each_count(tmp_path):
    same = [trial(f"same {n}", ticket="T-1").ends(True) for n in range(3)]
    other = trial("other", ticket="T-1", weeks=5).ends(True)
    failed = trial("failed", ticket="T-2", weeks=4).ends()
    store = store_of(tmp_path, [*same, other, failed])
    # The passing trials agree on the ticket, and not on the weeks.
    query = "select run_id, subject, passing_trials from divergences"
    assert store.sql(query).rows() == [("failed", "t2.ticket", 4)]


def at_once_or_in_turn():
    def traced(name, passed, at_once):
        spans = Spans(name)
        spans.describe_root({"tracekit.task": "move", "tracekit.passed": passed})
        calls = [("a", "set_shelf", {"shelf": 7}), ("b", "set_owner", {"owner": "Ada"})]
        sent = [says("user", "Move it.")]
        for asked in [calls] if at_once else [calls[:1], calls[1:]]:
            spans.chat(sent=sent, reply=asks(*asked))
            sent = [*sent, asks(*asked), *(answers(call[0], "done") for call in asked)]
        spans.chat(sent=sent, reply=says("assistant", "Moved."))
        return spans.requests

    return [*traced("pass", True, at_once=False), *traced("fail", False, at_once=True)]


@ingested(at_once_or_in_turn())
def test_calls_asked_for_in_one_span_keep_their_own_arguments(store):
    assert store.sql("select outcome, tool_calls from runs order by 1").rows() == [
        ("fail", 2),
        ("pass", 2),
    ]
    assert store.sql("from divergences").rows() == []
