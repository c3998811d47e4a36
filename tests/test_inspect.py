"""Inspect's logs, old and new: who did what, what it cost, and which scorer decides."""

import json
import math

import pytest
from inspect_logs import (
    MODEL,
    header,
    model,
    reply,
    sample,
    span,
    tool,
    user,
    write_eval,
    write_json,
    zipfile,
)
from new_stores import empty_store
from traces import rows

ASK = user("When?")


def result(id, text):
    return {"role": "tool", "tool_call_id": id, "content": text}


def tokens(sent, made, total, **more):
    return {"input_tokens": sent, "output_tokens": made, "total_tokens": total, **more}


def one_call(usage=None, **fields):
    return [model([ASK], reply("Noon."), usage, **fields)]


def step(action):
    return {"event": "step", "action": action, "type": "scorer", "name": "judge"}


GRADING = model([user("Grade it.")], reply("GRADE: C"), tokens(100, 5, 105))
CLERK = [
    model([user("Look it up.")], reply(b="timetable")),
    tool("b", "timetable", "12:00"),
    model([user("Look it up."), reply(b="timetable"), result("b", "12:00")], reply("At 12.")),
]
LEAD_ASKS = model([ASK], reply(a="clerk"))
LEAD_ANSWERS = model([ASK, reply(a="clerk"), result("a", "At 12.")], reply("Noon."))
SEARCH = {"type": "tool_use", "id": "s", "name": "search", "arguments": "{}", "result": "12:00"}
SAMPLES = {
    "graded in a span": {
        "events": [*one_call(), *span("scorers", "scorers", span("scorer", "judge", GRADING))],
        "model_usage": {MODEL: tokens(110, 7, 117)},
    },
    "graded between steps": {"events": [*one_call(), step("begin"), GRADING, step("end")]},
    "simulated user": {"events": [*one_call(), GRADING | {"origin": "environment"}]},
    "cache beside": {"events": one_call(tokens(10, 2, 112, input_tokens_cache_read=100))},
    "cache inside": {"events": one_call(tokens(110, 2, 112, input_tokens_cache_read=100))},
    "thinking beside": {"events": one_call(tokens(10, 2, 42, reasoning_tokens=30))},
    "stated cost": {"events": one_call(tokens(10, 2, 12, total_cost=0.25))},
    "own cache": {"events": one_call(cache="read")},
    "agent as tool": {
        "events": span(
            "agent",
            "lead",
            LEAD_ASKS,
            span("tool", "clerk", tool("a", "clerk", "At 12."), span("agent", "clerk", *CLERK)),
            LEAD_ANSWERS,
        )
    },
    "hand-off": {
        "events": span(
            "agent",
            "lead",
            LEAD_ASKS,
            span(
                "handoff",
                "clerk",
                span(
                    "tool",
                    "clerk",
                    tool("a", "clerk", "Transferred.", agent="clerk", arguments={}),
                    span("agent", "clerk", model([ASK, reply(a="clerk")], reply("At 12."))),
                ),
            ),
        )
    },
    "hand-off before spans": {
        "events": [LEAD_ASKS, tool("a", "clerk", agent="clerk", events=CLERK), LEAD_ANSWERS]
    },
    "bridged": {"events": [LEAD_ASKS, LEAD_ANSWERS]},
    "provider's tool": {
        "events": [model([ASK], reply([SEARCH, {"type": "text", "text": "Noon."}]))]
    },
    "tool error": {"events": [LEAD_ASKS, tool("a", "clerk", "", error={"message": "Closed."})]},
    "asked, never run": {"events": [LEAD_ASKS]},
    "no events": {
        "events": [],
        "messages": [ASK, reply(a="clerk"), result("a", "At 12."), reply("Noon.")],
        "model_usage": {MODEL: tokens(30, 6, 36)},
    },
    "pooled": {
        "events": [
            model([(0, 1)], reply("attachment://long")),
            model([(0, 3)], reply("Noon.")),
            model([(0, 4), (2, 3)], reply("Noon!")),
        ],
        "events_data": {
            "messages": [ASK, reply("attachment://long"), user("Go on."), reply("Noon.")]
        },
        "attachments": {"long": "Let me see."},
    },
    "limit": {"value": "I", "limit": {"type": "message", "limit": 2}},
    "limit, and right": {"limit": {"type": "token", "limit": 9}},
    "outage": {"value": "I", "error": {"message": "503"}, "events": one_call(error="503")},
    "invalidated": {"invalidation": {"reason": "leaked"}},
    "partial": {"value": "P"},
    "worded": {"value": "yes"},
    "unscored": {"value": math.nan},
    "rating": {"value": 7},
    "newer": {"events": [*one_call(), {"event": "telepathy"}]},
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    samples = [sample(name, **fields) for name, fields in SAMPLES.items()]
    with empty_store() as store:
        path = write_eval(tmp_path_factory.mktemp("inspect") / "log.eval", header(), samples)
        assert store.ingest(path).rejected == 0
        yield store


def of(store, name, columns, view="runs", rest=""):
    runs = f"select run_id from runs where task = $$ferry/{name}$$"
    return rows(store, f"select {columns} from {view} where run_id in ({runs}) {rest}")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("graded in a span", (1, 10, 2, 0, 0, 0)),
        ("graded between steps", (1, 10, 2, 0, 0, 0)),
        ("simulated user", (1, 10, 2, 0, 0, 0)),
        ("cache beside", (1, 110, 2, 0, 0, 0)),
        ("cache inside", (1, 110, 2, 0, 0, 0)),
        ("thinking beside", (1, 10, 32, 0, 0, 0)),
        ("own cache", (1, 0, 0, 0, 0, 0)),
        ("agent as tool", (4, 40, 8, 1, 0, 1)),
        ("hand-off", (2, 20, 4, 0, 0, 1)),
        ("hand-off before spans", (4, 40, 8, 1, 0, 1)),
        ("bridged", (2, 20, 4, 1, 0, 0)),
        ("provider's tool", (1, 10, 2, 1, 0, 0)),
        ("tool error", (1, 10, 2, 1, 1, 0)),
        ("asked, never run", (1, 10, 2, 0, 0, 0)),
        ("no events", (2, 30, 6, 1, 0, 0)),
    ],
)
def test_a_runs_figures_are_its_agents(store, name, expected):
    columns = "llm_calls, input_tokens, output_tokens, tool_calls, tool_errors, delegations"
    assert of(store, name, columns) == [expected]


def test_what_is_aside_or_stated_is_kept(store):
    aside = "party, name, input_tokens"
    assert of(store, "graded in a span", aside, "side_calls") == [("judge", "judge", 100)]
    assert of(store, "simulated user", "party", "side_calls") == [("user",)]
    assert of(store, "stated cost", "cost_usd") == [(0.25,)]
    kept = of(store, "partial", "scorer, score, answer, reason", "grades")
    assert kept == [("match", 0.5, "Noon.", "Compared.")]
    target = of(
        store, "partial", "payload ->> '$.target[0]'", "events", "and event_type = 'reference'"
    )
    assert target == [("noon",)]


def test_a_sub_agent_has_its_own_calls(store):
    agents = of(
        store, "agent as tool", "name, depth, llm_calls, tool_calls", "agents", "order by depth"
    )
    assert agents == [("lead", 0, 2, 0), ("clerk", 1, 2, 1)]


def test_a_hand_off_of_the_whole_conversation_is_not_empty(store):
    assert of(store, "hand-off", "message", "handoffs", "order by seq") == [(None,), ("At 12.",)]
    assert of(store, "hand-off", "kind", "findings") == []


def test_each_thing_is_said_once_though_every_call_repeats_it(store):
    said = of(store, "pooled", "text", "messages", "order by seq")
    assert [text for (text,) in said] == [
        "When?",
        "Let me see.",
        "Go on.",
        "Noon.",
        "Go on.",
        "Noon!",
    ]
    assert of(store, "hand-off", "count(*)", "messages", "and text = 'When?'") == [(1,)]


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("limit", "fail"),
        ("limit, and right", "pass"),
        ("outage", "incomplete"),
        ("invalidated", "incomplete"),
        ("partial", "fail"),
        ("worded", "pass"),
        ("unscored", "ungraded"),
        ("rating", "ungraded"),
    ],
)
def test_outcomes(store, name, outcome):
    assert of(store, name, "outcome") == [(outcome,)]


def test_only_what_is_not_understood_gives_a_warning(store):
    query = (
        "select task, subject from warnings join runs using (run_id) where kind <> 'unpriced_model'"
    )
    assert rows(store, query) == [("ferry/newer", "events of the type telepathy")]


@pytest.mark.slow
def test_the_headline_scorer_decides_unless_another_is_chosen(tmp_path):
    scores = {"match": {"value": "C"}, "rubric": {"value": {"tone": 1, "facts": 0}}}
    summaries = [{"name": "match", "scorer": "match"}, {"name": "facts", "scorer": "rubric"}]
    stars = {"name": "match", "scorer": "match", "metrics": {"mean": {"value": 3.2}}}
    for task, results in {
        "first": {"scores": summaries},
        "headline": {"scores": summaries, "headline": {"scorer": "rubric", "score": "facts"}},
        "stars": {"scores": [stars]},
    }.items():
        write_json(
            tmp_path / f"{task}.json", header(task, results=results), [sample(1, scores=scores)]
        )
    outcomes = "select outcome from runs order by task"

    with empty_store() as store:
        store.ingest(tmp_path)
        assert rows(store, outcomes) == [("pass",), ("fail",), ("ungraded",)]
        assert rows(store, "select count(*) from grades") == [(9,)]
        store.ingest(tmp_path, scorer="rubric.tone")
        assert rows(store, outcomes) == [("pass",)] * 3
        result = store.ingest(tmp_path, scorer="matches")
        assert rows(store, outcomes) == [("ungraded",)] * 3
        assert "only match, rubric.tone, rubric.facts" in " ".join(result.messages)


def test_sides_and_tasks_are_never_pooled(load, tmp_path):
    logs = [
        header(),
        header("tram"),
        header(model="acme/large", task_id="2"),
        header(steps=("system_message", "pack/react"), task_id="3"),
        header(model_generate_config={"temperature": 0.5, "max_connections": 9}, task_id="4"),
        header(task_args_passed={"hints": True, "api_key": "k"}, task_id="5"),
    ]
    epochs = [sample(1, epoch=1), sample(1, epoch=2, metadata={"level": "easy"})]
    for number, head in enumerate(logs):
        write_eval(tmp_path / "logs" / f"{number}.eval", head, epochs, method=zipfile.ZIP_DEFLATED)

    store = load(tmp_path / "logs")

    query = "select architecture, dataset, task, list(trial order by trial) from runs group by all"
    assert sorted(rows(store, query)) == [
        ("acme/large", "ferry", "ferry/1", [1, 2]),
        (MODEL, "ferry", "ferry/1", [1, 2]),
        (MODEL, "tram", "tram/1", [1, 2]),
        (f"{MODEL} (hints=true)", "ferry", "ferry/1", [1, 2]),
        (f"{MODEL} (react)", "ferry", "ferry/1", [1, 2]),
        (f"{MODEL} (temperature=0.5)", "ferry", "ferry/1", [1, 2]),
    ]
    assert rows(store, "select count(*) from runs where (labels ->> 'level') = 'easy'") == [(6,)]


def test_copies_of_a_sample_are_one_run_and_the_latest_stands(load, tmp_path):
    logs = tmp_path / "logs"
    broken = sample(2, scores={}, error={"message": "503"}, completed_at="2026-03-01T09:01:00Z")
    retried = sample(2, "I", completed_at="2026-03-01T09:06:00Z")
    write_eval(logs / "09-00_ferry.eval", header(), [sample(1), broken])
    write_eval(logs / "09-05_ferry.eval", header(), [sample(1), retried])
    write_json(logs / "09-05_ferry.json", header(), [sample(1), retried])
    write_eval(logs / "bus.eval", header("bus"), [sample(1, scores={})])
    write_eval(logs / "bus-scored.eval", header("bus"), [sample(1)])
    write_eval(logs / "tram.shards" / "0" / "a.eval", header("tram", task_id="0"), [sample(1)])
    write_eval(logs / "tram.eval", header("tram", shards={"ledger": []}), [sample(1)])
    (logs / "logs.json").write_text(json.dumps({"09-05_ferry.eval": header()}))
    (logs / "eval-set.json").write_text(json.dumps({"eval_set_id": "s", "tasks": []}))

    store = load(logs)

    assert rows(store, "select task, outcome, llm_calls from runs order by task") == [
        ("bus/1", "pass", 1),
        ("ferry/1", "pass", 1),
        ("ferry/2", "fail", 1),
        ("tram/1", "pass", 1),
    ]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_log_that_is_being_written_grows(load, tmp_path):
    path = tmp_path / "log.eval"
    store = load(write_eval(path, header(), [sample(1, "I")], finished=False))

    result = store.ingest(write_eval(path, header(), [sample(1, "I"), sample(2), sample(1)]))

    assert result.rejected == 0
    assert rows(store, "select outcome from runs") == [("pass",), ("pass",)]


def test_a_sample_in_chunks(load, tmp_path):
    shell = {key: value for key, value in sample("big").items() if key != "events"}
    parts = {
        "sample.json": shell | {"message_refs": [[0, 2]]},
        "messages/0.json": [user("attachment://1"), reply("attachment://0")],
        "events/10.json": [model([(0, 2)], reply("Noon."))],
        "events/2.json": [model([(0, 1)], reply("attachment://0"))],
        "events/stats.json": {},
        "attachments/0.json": ["Let me see.", "When?"],
    }
    more = {f"samples/big_epoch_1/{name}": value for name, value in parts.items()}

    store = load(write_eval(tmp_path / "log.eval", header(), [], more=more))

    said = rows(store, "select text from messages order by seq")
    assert said == [("When?",), ("Let me see.",), ("Noon.",)]


def test_a_log_of_the_first_version(load, tmp_path):
    old = {
        "id": 1,
        "score": {"value": "C"},
        "transcript": {
            "events": [model([user("tc://q")], reply("Noon."))],
            "content": {"q": "When?"},
        },
    }
    head = header(results={"scorer": {"name": "match"}}) | {"version": 1}

    store = load(write_json(tmp_path / "log.json", head, [old]))

    assert rows(store, "select scorer, passed from grades") == [("match", True)]
    assert rows(store, "select text from messages order by seq") == [("When?",), ("Noon.",)]


def test_damage_costs_only_the_samples_that_it_touches(tmp_path):
    samples = [sample(1), sample(2, events=[{"event": "tool"}]), sample(3), sample(4)]
    cut_json = write_json(tmp_path / "a.json", header("a"), samples)
    cut_json.write_bytes(cut_json.read_bytes()[:-60])
    cut_eval = write_eval(tmp_path / "b.eval", header("b"), samples)
    data = cut_eval.read_bytes()
    cut_eval.write_bytes(data[: data.index(b"samples/4_") + 60])

    with empty_store() as store:
        store.ingest(tmp_path)

        assert rows(store, "select task from runs order by task") == [
            ("a/1",),
            ("a/3",),
            ("b/1",),
            ("b/3",),
        ]
        reasons = " ".join(reason for (reason,) in rows(store, "select reason from rejects"))
    for cause in ("cut off", "without its end", "'function', in the run b/2"):
        assert cause in reasons
