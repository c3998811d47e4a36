"""tau2-bench's results: the agent apart from the simulated user, and what the grader checked."""

import json
from uuid import NAMESPACE_OID, uuid5

import pytest
from new_stores import empty_store
from traces import rows, write

USAGE = {"prompt_tokens": 100, "completion_tokens": 10}
GREETING = {"role": "assistant", "content": "Good day!", "cost": 0.0, "usage": None}
RENEW = {
    "name": "renew",
    "arguments": {"book": 7},
    "requestor": "assistant",
    "compare_args": ["book"],
}
SCAN = {"name": "scan_card", "arguments": {}, "requestor": "user"}


def turn(role, text=None, *tools, **fields):
    calls = [
        {"id": "", "name": name, "arguments": {"book": 7}, "requestor": role} for name in tools
    ]
    return {
        "role": role,
        "content": text,
        "tool_calls": calls or None,
        "usage": USAGE,
        "cost": 0.5,
    } | fields


def result(text, requestor="assistant", **fields):
    return {"role": "tool", "id": "", "content": text, "requestor": requestor} | fields


TALK = [
    GREETING,
    turn("user", "Renew book 7."),
    turn("assistant", "Scan your card."),
    turn("user", None, "scan_card"),
    result("Beep.", "user"),
    turn("user", "Done."),
    turn("assistant", None, "find", "renew"),
    {"role": "tool", "tool_messages": [result("Found.", error=False), result("Late.", error=True)]},
    turn("assistant", "It is late."),
]
CHECKED = {
    "reward": 0.0,
    "reward_basis": ["DB", "COMMUNICATE"],
    "db_check": {"db_match": False},
    "env_assertions": [{"env_assertion": {"func_name": "is_renewed"}, "met": False}],
    "action_checks": [
        {"action": RENEW, "action_match": False, "tool_type": "write"},
        {"action": SCAN, "action_match": True},
    ],
    "communicate_checks": [{"info": "May 3", "met": False, "justification": "Unsaid."}],
    "nl_assertions": [{"nl_assertion": "Is polite.", "met": True}],
}


def simulation(task, messages=TALK, why="user_stop", reward=None, **fields):
    return {
        "id": str(uuid5(NAMESPACE_OID, task)),
        "task_id": task,
        "trial": 0,
        "termination_reason": why,
        "reward_info": reward or {"reward": 0.0},
        "messages": messages,
    } | fields


def results(simulations, domain="library", **agent):
    info = {
        "agent_info": {"implementation": "llm_agent", "llm": "acme/swift-1"} | agent,
        "user_info": {"llm": "acme/actor"},
        "environment_info": {"domain_name": domain},
    }
    criteria = {"actions": [{"name": "listed", "arguments": {}}], "communicate_info": ["4"]}
    tasks = [{"id": name, "evaluation_criteria": criteria} for name in ("checked", "max_steps")]
    tasks += [
        {"id": "solo", "ticket": "Renew book 7."},
        {"id": "resumed", "initial_state": {"message_history": TALK[1:3]}},
    ]
    return {"info": info, "tasks": tasks, "simulations": simulations}


ENDINGS = {
    "max_steps": "fail",
    "too_many_errors": "fail",
    "context_window_exceeded": "fail",
    "agent_error": "fail",
    "infrastructure_error": "incomplete",
    "user_error": "incomplete",
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    bare = [{key: each[key] for key in ("role", "content", "tool_calls")} for each in TALK[1:3]]
    completion = {
        "choices": [
            {"message": {"role": "assistant", "content": "Yes."}, "finish_reason": "length"}
        ],
        "usage": USAGE | {"prompt_tokens_details": {"cached_tokens": 64}},
    }
    ticks = [
        {"user_chunk": {"content": "Renew "}},
        {"user_chunk": {"content": "it."}},
        {"agent_tool_calls": [RENEW]},
        {"agent_tool_results": [result("Renewed.")]},
        {"agent_chunk": {"content": "All "}},
        {},
        {"agent_chunk": {"content": "done."}},
    ]
    converted = [
        GREETING,
        *bare,
        turn("assistant", None, "find", usage=None, cost=None),
        result("Error: no"),
    ]
    simulations = [
        simulation("checked", reward=CHECKED, agent_cost=1.5),
        simulation("nothing to do", reward={"reward": 1.0, "info": {"action": {}}}),
        simulation("converted", converted),
        simulation("newer", [GREETING, TALK[1], turn("assistant", "Yes.", raw_data=completion)]),
        simulation("solo", [turn("assistant", None, "renew"), result("Renewed.")]),
        simulation("resumed", TALK[1:]),
        simulation("voice", None, ticks=ticks),
        *(simulation(why, why=why) for why in ENDINGS),
    ]
    with empty_store() as store:
        path = write(tmp_path_factory.mktemp("tau2") / "sweep.json", results(simulations))
        assert store.ingest(path).rejected == 0
        yield store


def of(store, task, columns, view="runs", rest=""):
    runs = f"select run_id from runs where task = '{task}'"
    return rows(store, f"select {columns} from {view} where run_id in ({runs}) {rest}")


def reference(store, task):
    ((payload,),) = of(store, task, "payload::varchar", "events", "and event_type = 'reference'")
    return json.loads(payload)


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("checked", (3, 2, 1, 300, None, 1.5)),
        ("converted", (2, 1, 1, None, None, None)),
        ("newer", (1, 0, 0, 100, 64, 0.5)),
        ("solo", (1, 1, 0, 100, None, 0.5)),
        ("resumed", (2, 2, 1, 200, None, 1.0)),
        ("voice", (2, 1, 0, None, None, None)),
    ],
)
def test_neither_the_user_nor_the_script_counts(store, task, expected):
    columns = "llm_calls, tool_calls, tool_errors, input_tokens, cached_input_tokens, cost_usd"
    assert of(store, task, columns) == [expected]


def test_the_users_calls_are_kept_aside(store):
    calls = of(store, "checked", "kind, name, model, cost_usd", "side_calls", "order by seq")
    said = ("llm", None, "acme/actor", 0.5)
    assert calls == [said, said, ("tool", "scan_card", None, None), said]


def test_what_was_said(store):
    opening = of(store, "checked", "role, speaker, text", "messages", "order by seq limit 2")
    assert opening == [
        ("system", "scripted greeting", "Good day!"),
        ("user", None, "Renew book 7."),
    ]
    spoken = of(store, "voice", "text", "messages", "and text <> '' order by seq")
    assert spoken == [("Renew it.",), ("Renewed.",), ("All done.",)]
    assert of(store, "checked", "tool_name", "tool_calls", "and failed") == [("renew",)]
    assert of(store, "newer", "stop_reason", "llm_calls") == [("length",)]


@pytest.mark.parametrize(("task", "outcome"), [*ENDINGS.items(), ("nothing to do", "pass")])
def test_outcomes(store, task, outcome):
    assert of(store, task, "outcome") == [(outcome,)]


def test_the_reference_is_the_runs_own_checks_or_else_its_tasks(store):
    assert reference(store, "checked") == {
        "actions": [
            {
                "tool": "renew",
                "arguments": {"book": 7},
                "compare": ["book"],
                "by": "agent",
                "changes": True,
            },
            {"tool": "scan_card", "arguments": {}, "by": "user"},
        ],
        "outputs": ["May 3"],
        "basis": ["state", "output"],
    }
    assert reference(store, "nothing to do")["actions"] == []
    assert reference(store, "max_steps")["actions"][0]["tool"] == "listed"


def test_only_checks_in_the_rewards_basis_count(store):
    ((checks,),) = of(store, "checked", "checks::varchar", "grades")
    assert [(each["name"], each["passed"], each["counts"]) for each in json.loads(checks)] == [
        ("database", False, True),
        ("is_renewed", False, False),
        ("renew", False, False),
        ("scan_card", True, False),
        ("May 3", False, True),
        ("Is polite.", True, False),
    ]


def test_sweeps_stay_apart_in_both_layouts(load, tmp_path):
    numbered, folder = [simulation("1", id="0")], tmp_path / "data"
    write(folder / "a.json", results(numbered, llm_args={"temperature": 0.0}))
    write(folder / "b.json", results(numbered, "garage"))
    write(folder / "c.json", results(numbered, implementation="llm_agent_solo"))
    newer = results(None, llm="acme/large", llm_args={"reasoning_effort": "high"})
    del newer["simulations"]
    write(folder / "d" / "results.json", newer)
    write(folder / "d" / "simulations" / "one.json", simulation("1"))

    store = load(folder)

    assert rows(store, "select architecture, dataset, model, llm_calls from runs order by all") == [
        ("acme/large (reasoning_effort=high)", "library", "acme/large", 3),
        ("acme/swift-1", "garage", "acme/swift-1", 3),
        ("acme/swift-1", "library", "acme/swift-1", 3),
        ("acme/swift-1 (llm_agent_solo)", "library", "acme/swift-1", 3),
    ]
    assert rows(store, "from skipped_files") == []


@pytest.mark.slow
def test_a_cut_file_keeps_its_whole_simulations_and_is_finished_later(tmp_path):
    path = write(tmp_path / "sweep.json", results([simulation("1"), simulation("2")]))
    whole = path.read_bytes()
    path.write_bytes(whole[:-200])

    with empty_store() as store:
        assert store.ingest(path).rejected == 1
        assert rows(store, "select task from runs") == [("1",)]
        path.write_bytes(whole)
        assert store.ingest(path).rejected == 0
        assert rows(store, "select task, llm_calls from runs order by task") == [("1", 3), ("2", 3)]
