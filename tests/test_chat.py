import json

import pytest
from shared_store import ingested
from traces import rows, write_jsonl


def asks(*calls, **message):
    requests = [
        {"id": call_id, "function": {"name": name, "arguments": json.dumps({"n": number})}}
        for number, (call_id, name) in enumerate(calls)
    ]
    return {"role": "assistant", "content": None, "tool_calls": requests, **message}


def answers(call_id, content, **message):
    return {"role": "tool", "tool_call_id": call_id, "content": content, **message}


MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Find the book."}]},
    asks(("c1", "abandoned")),
    asks(("c1", "search"), ("c2", "price")),
    answers("c2", "No such title", is_error=True),
    answers("c1", '{"shelf": 4}'),
    asks(("c1", "price")),
    answers("c1", "Error: timeout"),
    {"role": "assistant", "content": "It is on shelf 4."},
]


def tau_record():
    record = {"task_id": 0, "trial": 1, "reward": 0.0, "user": "sim", "info": {}, "traj": MESSAGES}
    return [record]


@ingested(tau_record())
def test_a_transcript_becomes_a_run_without_invented_figures(store):
    query = """select task, trial, outcome, labels, llm_calls, tool_calls, tool_errors, tokens,
        duration_s, prompt, final_output from runs"""
    assert rows(store, query) == [
        (
            "0",
            1,
            "fail",
            '{"user":"sim"}',
            4,
            4,
            2,
            None,
            None,
            "Find the book.",
            "It is on shelf 4.",
        )
    ]
    assert rows(
        store, "select tool_name, arguments, result, failed from tool_calls order by seq"
    ) == [
        ("abandoned", '{"n": 0}', None, False),
        ("search", '{"n": 0}', '{"shelf": 4}', False),
        ("price", '{"n": 1}', '"No such title"', True),
        ("price", '{"n": 0}', '"Error: timeout"', True),
    ]
    assert rows(store, "select count(timestamp) from events") == [(0,)]
    assert rows(store, "select cause, subject from failures") == [
        ("unrecovered_tool_error", "price")
    ]


def both_providers():
    openai = {
        "prompt_tokens": 10,
        "completion_tokens": 2,
        "prompt_tokens_details": {"cached_tokens": 4},
    }
    anthropic = {"input_tokens": 10, "output_tokens": 3, "cache_read_input_tokens": 5}
    messages = [
        {"role": "assistant", "content": "Hi.", "usage": each} for each in (openai, anthropic)
    ]
    return [{"messages": messages, "passed": "true", "model": "m"}]


@ingested(both_providers())
def test_usage_of_either_provider(store):
    query = "select outcome, model, input_tokens, output_tokens, cached_input_tokens from runs"
    assert rows(store, query) == [("pass", "m", 25, 5, 9)]


@pytest.mark.slow
def test_runs_are_told_apart_by_file_and_survive_a_move_or_an_append(load, tmp_path):
    def record(answer):
        return {"task_id": 0, "trial": 0, "messages": [{"role": "assistant", "content": answer}]}

    store = load([record("a"), record("same"), record("same")], [record("b"), record("same")])
    assert len(store.runs()) == 5
    moved = tmp_path / "moved.json"
    moved.write_text(json.dumps([record("b"), record("same"), record("new")], indent=2))
    store.ingest(moved)
    assert len(store.runs()) == 6


@ingested([{"messages": MESSAGES}])
def test_a_bad_record_is_rejected_alone(store, tmp_path):
    good = {"messages": MESSAGES}
    bad = [{"messages": ["hello"]}, good | {"reward": "high"}, {"task_id": 3}, good | {"trial": 2}]
    assert store.ingest(write_jsonl(tmp_path / "more.jsonl", bad)).rejected == 3
    assert rows(store, "select line from rejects order by 1") == [(1,), (2,), (3,)]
    assert len(store.runs()) == 2
