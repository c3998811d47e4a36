"""Transcripts from the file to the views. The shapes themselves are in test_message_shapes.py."""

import json

import pytest
from new_stores import empty_store
from shared_store import ingested
from test_message_shapes import ASK, DONE, SHAPES, assistant, function, user
from traces import jsonl, rows, write_jsonl

MESSAGES = [user("Hi"), assistant("Hello")]
USAGE = {"prompt_tokens": 10, "completion_tokens": 2}


def completion(content, **message):
    choice = {"message": assistant(content, **message), "finish_reason": "stop"}
    return {"choices": [choice], "usage": USAGE, "model": "m"}


def tau(task, traj=MESSAGES, reward=0.0, **info):
    expected = {"actions": [{"name": "renew", "kwargs": {"book": 7}}], "outputs": ["14"]}
    info = info if "error" in info else {"task": expected} | info
    return {"task_id": task, "reward": reward, "info": info, "traj": traj}


def act(name):
    return assistant(f"Thought: go.\nAction:\n{json.dumps({'name': name, 'arguments': {}})}")


RECORDS = [
    *({"task_id": f"in {shape}", "messages": messages} for shape, messages in SHAPES.items()),
    {"task_id": "system text", "system": "Be brief.", "messages": MESSAGES},
    {"task_id": "system blocks", "system": [{"text": "Be brief."}], "messages": MESSAGES},
    {"task_id": "system instructions", "instructions": "Be brief.", "input": MESSAGES},
    {
        "task_id": "system content",
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "contents": [{"role": "user", "parts": [{"text": "Hi"}]}],
    },
    {"task_id": "totals", "usage": USAGE, "cost": 0.5, "messages": MESSAGES * 2},
    {
        "task_id": "totals of turns",
        "messages": [SHAPES["ai sdk ui"][1] | {"metadata": {"totalUsage": USAGE}}],
    },
    {"task_id": "with its response", "messages": MESSAGES[:1], "response": completion("Hello")},
    {"task_id": "in a state", "output": {"messages": SHAPES["langchain model_dump"]}},
    {"task_id": "in an output", "input": [user(ASK)], "output": SHAPES["openai responses"][1:]},
    {"task_id": "usage by reply", "usage": [USAGE] * 2, "messages": MESSAGES * 2},
    {"task_id": "quiz", "messages": MESSAGES, "choices": [{"text": "Red"}], "output": []},
    {
        "task_id": "two ids",
        "messages": [
            assistant(None, tool_calls=[function(n, n) | {"call_id": n.upper()} for n in "ab"]),
            {"role": "tool", "tool_call_id": "B", "content": "Error: no"},
            {"role": "tool", "tool_call_id": "a", "content": "yes"},
        ],
    },
    {"task_id": "unknown part", "messages": [assistant([{"type": "hologram"}])]},
    {"task_id": "unknown calls", "messages": [assistant("<tool_call>renew</tool_call>")]},
    tau("tau graded", reward_info={"info": {"r_outputs": 0.0, "outputs": {"14": False}}}),
    tau("tau stopped", reward_info=None),
    tau("tau raised", [], error="Connection error.", traceback="..."),
    tau("tau react", [user("Hi"), act("renew"), user("API output: Error: no"), act("respond")]),
]


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    with empty_store() as records:
        path = write_jsonl(tmp_path_factory.mktemp("chat") / "all.jsonl", RECORDS)
        assert records.ingest(path).rejected == 0
        yield records


def of(records, task, columns, view=None, order="all"):
    source = f"{view} semi join (from runs where task like '{task}') using (run_id)"
    if view is None:
        source = f"runs where task like '{task}'"
    return rows(records, f"select {columns} from {source} order by {order}")


@pytest.mark.parametrize("shape", [*SHAPES, "a state", "an output"])
def test_each_shape_gives_the_same_run(records, shape):
    figures = "llm_calls, tool_calls, tool_errors, prompt, final_output"
    assert of(records, f"in {shape}", figures) == [(2, 2, 1, ASK, DONE)]
    assert of(records, f"in {shape}", "role, tool_name, failed", "messages", "seq") == [
        ("user", None, None),
        ("assistant", None, None),
        ("tool", "find", False),
        ("tool", "renew", True),
        ("assistant", None, None),
    ]


def test_a_system_prompt_beside_the_messages_comes_first(records):
    firsts = of(records, "system %", "role, text", "(from messages where seq = 1)")
    assert firsts == [("system", "Be brief.")] * 4


def test_usage_that_is_stated_for_several_calls_stands_in(records):
    assert of(records, "totals%", "llm_calls, tokens, cost_usd") == [(2, 12, 0.5), (2, 12, None)]
    assert of(records, "usage by reply", "llm_calls, tokens") == [(2, 24)]


def test_a_response_beside_the_messages_is_their_last_reply(records):
    assert of(records, "with its response", "llm_calls, tokens, final_output") == [(1, 12, "Hello")]
    assert of(records, "quiz", "llm_calls, final_output") == [(1, "Hello")]


def test_a_result_may_name_either_id_of_its_call(records):
    assert of(records, "two ids", "tool_name, failed", "tool_calls") == [("a", False), ("b", True)]


def test_only_what_is_not_understood_is_warned_of(records):
    warned = rows(records, "select subject from warnings where kind = 'unread_part' order by all")
    assert warned == [("hologram",), ("tool calls written as text",)]


def test_tau_bench_brings_its_reference_checks_and_endings(records):
    ((reference,),) = of(
        records, "tau graded", "payload", "(from events where event_type = 'reference')"
    )
    assert json.loads(reference) == {
        "actions": [{"tool": "renew", "arguments": {"book": 7}, "by": "agent"}],
        "outputs": ["14"],
    }
    assert of(records, "tau graded", "checks ->> '$[0].name'", "grades") == [("14",)]
    assert of(records, "tau raised", "outcome") == [("incomplete",)]
    endings = "(from events where event_type = 'ending')"
    assert of(records, "tau stopped", "payload ->> 'limit'", endings) == [("steps",)]
    assert of(records, "tau react", "tool_name, failed", "tool_calls") == [("renew", True)]


def bare_messages():
    opening = [{"role": "system", "content": "Be brief."}, user("Hi")]
    return {
        "list.json": json.dumps([*opening, assistant("List")], indent=2),
        "lines.jsonl": jsonl([*opening, assistant("Lines"), {"reward": 1}]),
        "lists.jsonl": jsonl([[*opening, assistant("First")], [*opening, assistant("Second")]]),
        "named.jsonl": jsonl(
            message | {"session_id": name} for message in MESSAGES for name in ("x", "y")
        ),
        "nested.json": json.dumps([[*opening, assistant("Inner")]] * 2),
        "staff.json": json.dumps([{"role": "user", "name": "ada"}]),
    }


@ingested(bare_messages())
def test_a_file_of_bare_messages_is_one_run_however_it_is_saved(store):
    assert rows(store, "select final_output, llm_calls from runs order by all") == [
        (answer, 1)
        for answer in ("First", "Hello", "Hello", "Inner", "Inner", "Lines", "List", "Second")
    ]
    assert rows(store, "select final_output from runs where outcome = 'pass'") == [("Lines",)]


@pytest.mark.slow
def test_a_file_of_bare_messages_stays_one_run_as_it_grows(load, tmp_path):
    path = write_jsonl(tmp_path / "talk.jsonl", MESSAGES)
    store = load(path)
    store.ingest(write_jsonl(path, MESSAGES * 2))
    assert rows(store, "select llm_calls from runs") == [(2,)]


def exchanges():
    def exchange(*messages, **outcome):
        system = {"role": "system", "content": "Be brief."}
        return {"request": {"model": "m", "messages": [system, *messages]}} | outcome

    calls = [function("a", "find")]
    asked = [user("Find it"), assistant(None, tool_calls=calls)]
    asked.append({"role": "tool", "tool_call_id": "a", "content": "Shelf 4"})
    reply = {"object": "response", "id": "r1", "output": [assistant("One", type="message")]}
    return [
        exchange(asked[0], response=completion(None, tool_calls=calls)),
        exchange(*MESSAGES, user("Again"), response=completion("Other")),
        exchange(*asked, error={"code": "rate_limit", "message": "Slow down"}),
        {"request": {"model": "m", "input": "Count"}, "response": reply},
        exchange(*asked, response=completion("Found")),
        {"request": {"model": "m", "input": "On", "previous_response_id": "r1"}}
        | {"response": reply | {"id": "r2"}},
    ]


@ingested(exchanges())
def test_requests_that_continue_each_other_are_one_run(store):
    assert rows(
        store, "select final_output, llm_calls, tool_calls, tokens from runs order by 1"
    ) == [
        ("Found", 3, 1, 24),
        ("One", 2, 0, None),
        ("Other", 1, 0, 12),
    ]
    found = "select role from messages join runs using (run_id) where final_output = 'Found'"
    assert [role for (role,) in rows(store, f"{found} order by seq")] == [
        "system", "user", "assistant", "tool", "assistant",
    ]  # fmt: skip


def batch_results():
    body = completion("Hello") | {"model": "gpt-4o", "service_tier": "default"}
    overloaded = {"type": "errored", "error": {"error": {"type": "overloaded_error"}}}
    return [
        {"id": "batch_req_1", "custom_id": "a", "response": {"body": body}},
        {"custom_id": "b", "result": overloaded},
    ]


@ingested(batch_results())
def test_a_batch_s_results_are_billed_as_a_batch(store):
    assert rows(store, "select labels ->> 'custom_id', outcome, cost_usd from runs order by 1") == [
        ("a", "ungraded", pytest.approx((10 * 1.25 + 2 * 5) / 1e6)),
        ("b", "incomplete", None),
    ]


@ingested([{"messages": [*MESSAGES, user("On")], "response": completion("So"), "cost": 0.5}])
def test_a_request_saved_with_its_response_is_one_call(store):
    assert rows(store, "select llm_calls, tokens, cost_usd from runs") == [(1, 12, 0.5)]
