import pytest
from shared_store import ingested
from traces import Trace, rows, simple_run

from scripts.detector_scores import injected_faults, scores, written_cases

PROMPT = "Ship parcel 9. If the address is unverified or the parcel is oversized, hold it instead."


def relay(name, summary, *, result=None, prompt=PROMPT, passed=False, then=None):
    trace = Trace(name, prompt)
    boss = trace.add("supervisor_start", trace.root)
    scout = trace.worker(boss, "scout")
    trace.tool(scout, "get_parcel", {"id": 9}, result or {"colour": "red", "isOversized": True})
    trace.report_back(scout, summary)
    if then:
        then(trace, boss)
    trace.add("supervisor_finish", boss, final_output="That is all.")
    trace.grade(passed)
    return trace


def found(store):
    listed = rows(store, "select run_id, list(kind order by seq) from findings group by run_id")
    return dict(listed)


@ingested(relay("r1", "The parcel is red."))
def test_a_lost_fact_names_agent_field_and_events(store):
    query = (
        "select kind, agent, subject, event_id, source_event_id, evidence, seen, said from findings"
    )
    assert rows(store, query) == [
        (
            *("lost_fact", "scout", "isOversized", "e6", "e5"),
            "scout saw isOversized = true in the result of get_parcel, and left it out of what it "
            "handed to supervisor.",
            *('{"colour":"red","isOversized":true}', "The parcel is red."),
        )
    ]
    assert rows(store, "select derived_class, cause from failures") == [
        ("coordination_failure", "lost_fact")
    ]


def test_forms_of_a_result_and_other_ways_to_learn_a_fact(load, tmp_path):
    def shares_history(trace, boss):
        trace.add("llm_call", boss, messages=[{"content": '{"isOversized": true}'}])

    def asks_again(trace, boss):
        scout = trace.worker(boss, "scout")
        trace.tool(scout, "get_parcel", {"id": 9}, {"isOversized": True})
        trace.report_back(scout, "It is oversized.")

    (tmp_path / "tasks.toml").write_text('[task.t1]\nfacts = ["customs_code"]')
    store = load(
        relay("repr", "Red.", result="{'colour': 'red', 'oversized': True}"),
        relay("lines", "Red.", result="colour: red\noversized: yes"),
        relay("echo", "Red. If it is oversized, hold it."),
        relay("stated", "Red.", result={"customsCode": "X41"}, prompt="Ship it."),
        relay("irrelevant", "Oversized.", result={"colour": "red", "oversized": True}),
        relay("shared", "Red.", then=shares_history),
        relay("asked again", "Red.", then=asks_again),
        tasks=tmp_path / "tasks.toml",
    )
    assert found(store) == dict.fromkeys(("repr", "lines", "echo", "stated"), ["lost_fact"])  # noqa: RUF024


def repeated_claim():
    def claims(trace, boss):
        trace.report_back(trace.worker(boss, "clerk"), "I have cancelled parcel 9.")
        trace.llm(boss, text="Parcel 9 has been cancelled.")

    return relay("r1", "It is oversized.", then=claims)


@ingested(repeated_claim())
def test_a_repeated_claim_is_blamed_on_its_first_maker(store):
    assert rows(store, "select cause, agent, subject, derived_class from failures") == [
        ("phantom_action", "clerk", "cancel_parcel", "task_failure")
    ]
    assert found(store) == {"r1": ["phantom_action"]}


def answered(name, prompt, answer):
    trace = Trace(name, prompt)
    trace.finish(trace.agent("assistant"), answer)
    return trace


@ingested(
    answered("story", "Lily moved the tie to the box. Where is it?", "The tie has been moved."),
    answered("state", "Is my flight still on?", "Everything remains as booked."),
    answered("order", "Lily moved the meeting. Move it back.", "The meeting has been moved."),
    answered("own", "Lily moved the meeting. Undo that.", "I moved the meeting to Monday."),
)
def test_retelling_the_task_is_no_claim(store):
    assert found(store) == {"order": ["phantom_action"], "own": ["phantom_action"]}


def mishaps():
    def calls(name, *steps):
        trace = Trace(name)
        agent = trace.agent("a")
        for arguments, result, *failed in steps:
            trace.tool(agent, "poll", arguments, result, error=bool(failed))
        trace.finish(agent)
        trace.grade(False)
        return trace

    def reviewed(name, critique, passed):
        trace = simple_run(name, passed)
        trace.add("critic_review", trace.root, critique=critique)
        return trace

    return [
        calls("unrecovered", ({"a": 1}, "ok"), ({"a": 2}, "timeout", "failed")),
        calls("recovered", ({"a": 1}, "timeout", "failed"), ({"a": 2}, "ok")),
        calls("declined", ({"a": 1}, "The user rejected this call.", "failed")),
        calls("loop", ({"a": 1, "b": 2}, "busy"), *[({"b": 2, "a": 1}, "busy")] * 2),
        calls("progress", ({}, "10%"), ({}, "50%"), ({}, "90%")),
        calls("failing loop", *[({}, "timeout", "failed")] * 3),
        relay("empty", " \n", prompt="Ship it."),
        relay("not captured", None),
        reviewed("approved", "LGTM: no issues found.", False),
        reviewed("objected", "This is not correct.", False),
        reviewed("rightly approved", "Approved.", True),
    ]


@ingested(*mishaps())
def test_tool_errors_loops_empty_handoffs_and_critics(store):
    assert found(store) == {
        "unrecovered": ["unrecovered_tool_error"],
        "loop": ["loop"],
        "failing loop": ["unrecovered_tool_error", "loop"],
        "empty": ["empty_handoff"],
        "approved": ["critic_approved_failure"],
    }
    query = "select run_id, cause, derived_class from failures semi join findings using (run_id)"
    assert sorted(rows(store, query)) == [
        ("approved", "unexplained", "task_failure"),
        ("empty", "empty_handoff", "coordination_failure"),
        ("failing loop", "unrecovered_tool_error", "tool_error_unrecovered"),
        ("loop", "loop", "task_failure"),
        ("unrecovered", "unrecovered_tool_error", "tool_error_unrecovered"),
    ]


def retelling(name, answer):
    trace = Trace(name, "Ada moved the keys from the box to the drawer. Where are they?")
    trace.finish(trace.agent("a"), answer)
    return trace


@ingested(
    retelling("read", "It shows that the keys are not here but have been placed in the drawer."),
    retelling("own", "It shows that the keys are not here but I have placed the order."),
)
def test_what_a_text_shows_is_no_claim_even_after_a_but(store):
    assert found(store) == {"own": ["phantom_action"]}


def causes_with_symptoms():
    def fails_and_lies(trace, boss):
        clerk = trace.worker(boss, "clerk")
        trace.tool(clerk, "ship_parcel", result="refused by the carrier", error=True)
        trace.report_back(clerk, "I have shipped parcel 9.")

    return [
        relay("all three", "Red.", then=fails_and_lies),
        relay("last two", "Oversized.", then=fails_and_lies),
    ]


@ingested(*causes_with_symptoms())
def test_the_upstream_cause_wins_over_its_symptoms(store):
    assert found(store)["all three"] == ["lost_fact", "unrecovered_tool_error", "phantom_action"]
    assert rows(store, "select cause from failures order by run_id") == [
        ("lost_fact",),
        ("unrecovered_tool_error",),
    ]


@ingested(
    *(relay(f"lost {number}", "Red.", passed=number == 0) for number in range(4)),
    *(relay(f"kept {number}", "Oversized.", passed=number > 0) for number in range(5)),
)
def test_finding_impact(store):
    expected = [("t1", "lost_fact", "isOversized", 4, 3, 0.75, 5, 1, 0.2)]
    assert [row[:9] for row in rows(store, "from finding_impact")] == expected
    assert [row[:9] for row in store.failures(impact=True).rows()] == expected
    assert store.failures(impact=True, where="run_id like 'lost%'")["runs_without"].to_list() == [0]


@pytest.mark.slow
def test_precision_and_recall_on_1000_simulated_trials(tmp_path):
    measured = scores(*injected_faults(125, tmp_path))
    assert len(measured) == 4
    for count, precision, recall in measured.values():
        assert count >= 15
        assert precision >= 0.95
        assert recall >= 0.9


@pytest.mark.slow
def test_precision_and_recall_on_the_development_cases(tmp_path):
    measured = scores(*written_cases("development", tmp_path))
    assert list(measured) == ["lost_fact", "phantom_action"]
    for _, precision, recall in measured.values():
        assert precision >= 0.95
        assert recall >= 0.9
