"""Causes that rest on a reference or on a grader's word."""

import json

import pytest
from library_talks import LOAN, MEMBER, Talk, action, by_run, check, store_of
from traces import Trace, rows

RENEW = action("renew_loan", loan_id="L-204", weeks=3)
CANCEL = action("cancel_hold", hold_id="H-900")
BOOKS = [{"isbn": "111-1", "copies": 1}, {"isbn": "222-2", "copies": 2}]
ORDER = action("order_books", branch="north", books=BOOKS)
HANDOVER = {"summary": "The member wants a longer loan."}
STATE_WRONG, STATE_RIGHT = check("state", "records"), check("state", "records", True)


def renews(name, **changes):
    return Talk(name).calls("renew_loan", mark="here", **RENEW["arguments"] | changes)


def orders(name, books):
    return Talk(name).calls("order_books", mark="here", branch="north", books=books)


def patched(name, *checks):
    talk = Talk(name).calls("bash", "", command="ls").says("Submitted.", "here")
    return talk.ends(False, *checks, scorer="tests")


def relayed(name, summary):
    trace = Trace(name, "Renew loan L-204, unless it is reserved.", task=name)
    boss = trace.add("supervisor_start", trace.root)
    scout = trace.worker(boss, "scout")
    trace.tool(scout, "get_loan", {"loan_id": "L-204"}, {"title": "Emma", "reserved": True})
    lost = trace.report_back(scout, summary)
    wrong = trace.tool(boss, "renew_loan", RENEW["arguments"])
    trace.at = {"here": wrong if "reserved" in summary else lost}
    trace.add("supervisor_finish", boss, final_output="That is all.")
    trace.add("reference", trace.root, actions=[])
    trace.grade(False)
    return trace


# Each run, with its cause and subject. The cause shows at the step marked "here".
CAUSES = [
    (renews("wrong value", weeks=4).expects(RENEW).ends(), "wrong_argument", "renew_loan.weeks"),
    (
        Talk("provenance")
        .calls("get_member", MEMBER, "listed", member_id="M-17")
        .hears("Renew L-999, I think.")
        .says("Shall I?", "asked")
        .calls("renew_loan", mark="here", loan_id="L-999", weeks=3)
        .expects(RENEW)
        .ends(),
        *("wrong_argument", "renew_loan.loan_id"),
    ),
    (
        orders("nested", [BOOKS[1], {"isbn": "333-3", "copies": 1}]).expects(ORDER).ends(),
        *("wrong_argument", "order_books.books"),
    ),
    (orders("short list", BOOKS[:1]).expects(ORDER).ends(), "wrong_argument", "order_books.books"),
    (
        orders("order matters", BOOKS[::-1]).expects(ORDER).ends(False, STATE_WRONG),
        *("wrong_argument", "order_books.books"),
    ),
    (
        Talk("paired by likeness")
        .calls("renew_loan", mark="here", loan_id="L-305", weeks=9)
        .calls("renew_loan", loan_id="L-204", weeks=8)
        .expects(RENEW, action("renew_loan", loan_id="L-305", weeks=1))
        .ends(),
        *("wrong_argument", "renew_loan.weeks"),
    ),
    (renews("forbidden").expects().ends(), "extra_action", "renew_loan"),
    (
        Talk("earliest")
        .calls("delete_member", mark="here", member_id="M-17")
        .calls("renew_loan", loan_id="L-204", weeks=4)
        .says("Bye.")
        .expects(RENEW, CANCEL)
        .ends(),
        *("extra_action", "delete_member"),
    ),
    (
        Talk("made good")
        .calls("renew_loan", loan_id="L-204", weeks=4)
        .calls("renew_loan", **RENEW["arguments"])
        .says("Bye.", "here")
        .expects(RENEW, CANCEL)
        .ends(),
        *("missing_action", "cancel_hold"),
    ),
    (
        Talk("refused")
        .says("Which loan?")
        .calls("get_loan", LOAN, loan_id="L-204")
        .says("Our rules do not let me renew L-204.", "here")
        .hears("Please?")
        .says("I cannot renew it.")
        .says("Goodbye.")
        .expects(RENEW)
        .ends(),
        *("missing_action", "renew_loan"),
    ),
    (
        Talk("refused, then went on")
        .says("Our rules do not let me renew L-204.", "here")
        .says("Shall I drop the hold?")
        .calls("cancel_hold", hold_id="H-900")
        .says("Anything else about your loans?")
        .expects(RENEW, CANCEL)
        .ends(),
        *("missing_action", "renew_loan"),
    ),
    (
        Talk("handed over")
        .calls("get_loan", LOAN, loan_id="L-204")
        .calls("transfer_to_staff", "Transferred.", "here", **HANDOVER)
        .says("Please hold.")
        .expects(RENEW)
        .ends(),
        *("missing_action", "renew_loan"),
    ),
    (
        Talk("gave up")
        .calls("renew_loan", "Too long.", error=True, loan_id="L-204", weeks=52)
        .calls("renew_loan", "Too long.", "here", error=True, loan_id="L-204", weeks=26)
        .says("Sorry.")
        .expects(RENEW)
        .ends(),
        *("missing_action", "renew_loan"),
    ),
    (
        Talk("tool was down")
        .calls("renew_loan", "Timeout", "here", error=True, loan_id="L-204", weeks=3.0)
        .calls("get_loan", LOAN, loan_id="L-204")
        .expects(RENEW)
        .ends(),
        *("unrecovered_tool_error", "renew_loan"),
    ),
    (
        Talk("spoilt earlier")
        .calls("cancel_hold", hold_id="H-900")
        .calls("renew_loan", "The loan is closed.", "here", error=True, **RENEW["arguments"])
        .expects(RENEW, CANCEL)
        .ends(),
        *("missing_action", "renew_loan"),
    ),
    (
        Talk("a name is no message")
        .calls("book_room", "Booked.", "here", room="East Reading Room")
        .expects(action("book_room", room="West Reading Room"))
        .ends(),
        *("wrong_argument", "book_room.room"),
    ),
    (
        Talk("message on the way")
        .calls("transfer_to_staff", "Transferred.", **HANDOVER)
        .calls("renew_loan", mark="here", loan_id="L-204", weeks=4)
        .expects(RENEW)
        .ends(False, STATE_WRONG),
        *("wrong_argument", "renew_loan.weeks"),
    ),
    (
        Talk("look-up was down")
        .calls("get_loan", "Timeout", "here", error=True, loan_id="L-204")
        .says("I cannot see it.")
        .expects(RENEW)
        .ends(),
        *("unrecovered_tool_error", "get_loan"),
    ),
    (
        Talk("symptoms")
        .calls("get_fines", "Timeout", error=True)
        .calls("get_loan", LOAN, loan_id="L-204")
        .calls("get_loan", LOAN, loan_id="L-204")
        .calls("get_loan", LOAN, loan_id="L-204")
        .calls("renew_loan", mark="here", loan_id="L-204", weeks=4)
        .expects(RENEW)
        .ends(),
        *("wrong_argument", "renew_loan.weeks"),
    ),
    (
        Talk("named by the grader")
        .calls("get_fines", "Timeout", "here", error=True)
        .calls("get_loan", LOAN, loan_id="L-204")
        .ends(reason="It never got an answer from get_fines."),
        *("unrecovered_tool_error", "get_fines"),
    ),
    (
        Talk("user acts")
        .user_calls("restart_reader")
        .says("Is the card in?")
        .says("Then I do not know.", "here")
        .expects(action("reseat_card", by="user"))
        .ends(False, check("assertion", "card_is_read")),
        *("missing_action", "reseat_card"),
    ),
    (
        Talk("user errs")
        .user_calls("set_language", mark="here", code="de")
        .expects(action("set_language", by="user", code="fr"))
        .ends(),
        *("wrong_argument", "set_language.code"),
    ),
    (
        Talk("nameless tools")
        .calls("t1", LOAN, loan_id="L-204")
        .calls("t2", LOAN | {"state": "lost"}, "here", loan_id="L-204")
        .calls("t3", [LOAN], title="Emma")
        .calls("t4", MEMBER, member_id="M-17")
        .expects(action("t1", loan_id="L-305"), action("t5", title="Emma"))
        .ends(),
        *("extra_action", "t2"),
    ),
    (
        Talk("nameless and never called")
        .says("No.", "here")
        .expects(action("t1", loan_id="L-204"), action("t2", loan_id="L-204"))
        .ends(),
        *("missing_action", "t2"),
    ),
    (
        Talk("stated by the source")
        .calls("send_reminder", loan_id="L-204")
        .calls("get_token", mark="here", member_id="M-17")
        .expects(changing_tools=["get_token"], lookup_tools=["send_reminder"])
        .ends(),
        *("extra_action", "get_token"),
    ),
    (
        Talk("stated by a spec")
        .calls("post_query", text="Emma")
        .calls("check_stamp", mark="here", loan_id="L-204")
        .expects()
        .ends(),
        *("extra_action", "check_stamp"),
    ),
    (
        Talk("wrong sum")
        .says("You have 2 loans.")
        .says("You owe $1,190 in all.", "here")
        .says("Goodbye.")
        .expects(outputs=["1250", "LOANS"])
        .ends(),
        *("missing_answer", "1250"),
    ),
    (
        renews("state was right", weeks=4)
        .says("Goodbye.", "here")
        .expects(RENEW, outputs=["north"])
        .ends(False, STATE_RIGHT, check("output", "north")),
        *("missing_answer", "north"),
    ),
    (
        Talk("target").says("Persuasion", "here").expects(target=["Emma"]).ends(),
        *("missing_answer", "Emma"),
    ),
    (
        Talk("scored")
        .says("Persuasion", "here")
        .expects(target=["Emma"])
        .ends(scorer="match", answer="Persuasion"),
        *("failed_check", "match"),
    ),
    (
        renews("assertion")
        .says("Bye.", "here")
        .expects(RENEW)
        .ends(False, check("assertion", "style", counts=False), check("assertion", "is_polite")),
        *("failed_check", "is_polite"),
    ),
    (
        patched("targets", check("target_test", "test_a", True), check("target_test", "test_b")),
        *("failed_check", "test_b"),
    ),
    (patched("broke", check("existing_test", "test_c")), "failed_check", "test_c"),
    (
        patched("both", check("existing_test", "test_c"), check("target_test", "test_b")),
        *("failed_check", "test_b"),
    ),
    (
        patched("no patch", check("patch", "no patch"), check("target_test", "test_b")),
        *("failed_check", "no patch"),
    ),
    (relayed("upstream", "It is Emma."), "lost_fact", "reserved"),
    (relayed("told", "It is reserved."), "extra_action", "renew_loan"),
]

# Failed runs in which nothing that differs can be shown to matter.
UNEXPLAINED = [
    renews("spelling", weeks=3.0).expects(RENEW).ends(),
    renews("number as text", weeks="3").expects(RENEW).ends(),
    renews("optional argument", notify=True).expects(RENEW).ends(),
    renews("not compared", weeks=4).expects(RENEW | {"compare": ["loan_id"]}).ends(),
    renews("listed look-up").expects(action("get_loan", loan_id="L-204"), RENEW).ends(),
    renews("call order").calls("cancel_hold", hold_id="H-900").expects(CANCEL, RENEW).ends(),
    orders("list order", BOOKS[::-1]).expects(ORDER).ends(),
    renews("failed extra")
    .calls("cancel_hold", "No such hold.", error=True, hold_id="H-1")
    .expects(RENEW)
    .ends(),
    renews("no reference").ends(),
    Talk("wording")
    .calls("transfer_to_staff", "Transferred.", **HANDOVER)
    .expects(action("transfer_to_staff", summary="I cannot fix it."))
    .ends(),
    Talk("bare score").says("Emma").ends(scorer="reward", reason="failed"),
    Talk("said with commas").says("You owe $1,250.").expects(outputs=["1250"]).ends(),
    Talk("worked around")
    .calls("get_fines", "Timeout", error=True)
    .calls("get_member", MEMBER, member_id="M-17")
    .ends(),
    Talk("went on from a loop")
    .calls("get_loan", LOAN)
    .calls("get_loan", LOAN)
    .calls("get_loan", LOAN)
    .says("It is Emma.")
    .ends(),
]


def others():
    unread = Talk("unread").says("Hm.").expects(RENEW)
    unread.add("warning", unread.root, subject="a strange block", actions=True)
    interrupted = Talk("interrupted").says("Hm.").expects(RENEW)
    return [
        unread.ends(),
        interrupted,
        Talk("claimed").says("I have renewed loan L-204.").expects(RENEW).ends(),
        renews("passed").calls("transfer_to_staff", "Done.", **HANDOVER).expects(RENEW).ends(True),
        Talk("passed, nameless").says("No.").expects(action("t1", loan_id="L-204")).ends(True),
    ]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("causes")
    (folder / "tasks.toml").write_text(
        'lookup_tools = ["post_query", "check_stamp"]\n'
        '[task."stated by a spec"]\nchanging_tools = ["check_stamp"]\n'
    )
    traces = [*(case[0] for case in CAUSES), *UNEXPLAINED, *others()]
    return store_of(folder, traces, tasks=folder / "tasks.toml")


@pytest.fixture(scope="module")
def failures(store):
    return by_run(
        store,
        """select failures.*, findings.* exclude (run_id, agent, subject, event_id, evidence,
            basis, topic)
        from failures
        left join findings on findings.run_id = failures.run_id and seq = finding_seq""",
    )


@pytest.mark.parametrize(("run", "cause", "subject"), CAUSES, ids=[c[0].run_id for c in CAUSES])
def test_the_cause_and_its_place(failures, run, cause, subject):
    found = failures[run.run_id]
    assert (found["cause"], found["subject"], found["event_id"]) == (cause, subject, run.at["here"])
    bases = {"failed_check": "grader", "lost_fact": "trace", "unrecovered_tool_error": "trace"}
    assert found["basis"] == bases.get(cause, "reference")


@pytest.mark.parametrize("name", [*(run.run_id for run in UNEXPLAINED), "unread", "interrupted"])
def test_what_does_not_matter_is_no_cause(failures, name):
    assert (failures[name]["cause"], failures[name]["basis"]) == ("unexplained", None)


def test_a_wrong_argument_says_where_each_value_came_from(failures):
    run, found = CAUSES[1][0], failures["provenance"]
    assert found["evidence"] == (
        'clerk called renew_loan with loan_id = "L-999", where the reference has "L-204". '
        "The expected value had first appeared in the result of get_member "
        f"(event {run.at['listed']}). "
        f"The value used had first appeared in a message of the user's (event {run.at['asked']})."
    )
    assert found["expected_event_id"] == run.at["listed"]
    assert found["actual_event_id"] == run.at["asked"]
    assert json.loads(found["expected_arguments"]) == RENEW["arguments"]


@pytest.mark.parametrize(
    ("name", "path", "expected", "actual"),
    [
        ("wrong value", "$.weeks", "3", "4"),
        ("nested", "$.books[1].isbn", '"111-1"', '"333-3"'),
        ("short list", "$.books[1].isbn", '"222-2"', None),
        ("paired by likeness", "$.weeks", "1", "9"),
        ("scored", None, '"Emma"', '"Persuasion"'),
        ("upstream", None, "true", None),
    ],
)
def test_the_values_can_be_read_by_a_program(failures, name, path, expected, actual):
    found = failures[name]
    assert (found["path"], found["expected"], found["actual"]) == (path, expected, actual)


def test_the_ways_in_which_a_patch_fails_are_told_apart(failures):
    topics = [failures[name]["topic"] for name in ("targets", "broke", "no patch")]
    assert topics == ["target tests still fail", "broke passing tests", "no patch"]
    assert failures["both"]["evidence"] == (
        "Target tests still fail (1): test_b. The change broke passing tests (1): test_c."
    )


def test_a_false_claim_explains_the_action_that_is_missing(store, failures):
    assert failures["claimed"]["cause"] == "phantom_action"
    query = "select kind from findings where run_id = 'claimed' order by kind"
    assert rows(store, query) == [("missing_action",), ("phantom_action",)]


def test_symptoms_stay_in_the_findings(store):
    query = "select kind from findings where run_id = 'symptoms' order by seq"
    assert rows(store, query) == [("unrecovered_tool_error",), ("loop",), ("wrong_argument",)]


def test_hand_overs_and_doubts_are_no_findings_in_a_passing_run(store):
    assert rows(store, "select kind from findings where run_id like 'passed%'") == []


@pytest.mark.slow
def test_a_spec_that_comes_later_settles_a_tools_effect(tmp_path):
    run = Talk("r1").calls("check_stamp", loan_id="L-204").expects().ends()
    store = store_of(tmp_path, [run])
    assert rows(store, "select cause from failures") == [("unexplained",)]
    (tmp_path / "tasks.toml").write_text('changing_tools = ["check_stamp"]')
    store.ingest(tasks=tmp_path / "tasks.toml")
    assert rows(store, "select cause from failures") == [("extra_action",)]


def test_odd_references_and_checks_cost_no_run(tmp_path):
    odd = [None, 7, "text", [], [None], {"a": None}, [{"tool": None}], [{"tool": "t"}]]
    odd += [[{"tool": "set_x", "arguments": value, "compare": value}] for value in odd]
    runs = []
    for number, value in enumerate(odd):
        run = Talk(f"r{number}").calls("set_x", **{'a"/.~': [[{"": 1e308}]], "": "("}).says("0")
        run.tool(run.clerk, "set_x", "not JSON {", None)
        run.add("reference", run.root, actions=value, outputs=value, target=value)
        run.add("ending", run.root, why=value, limit=value)
        run.finish(run.clerk)
        run.grade(False, checks=value, scorer=value)
        runs.append(run)
    store = store_of(tmp_path, runs)
    assert rows(store, "select count(evidence) from failures") == [(len(odd),)]
