"""What a trace says about itself: its totals, which check ours, and its evaluations."""

import random

import pytest
from span_traces import Cases, Spans, asks, of_case, says, usage
from traces import rows, simple_run, write_jsonl

from tracekit._derive.spans.conventions import CONVENTIONS

warns, graded = Cases(), Cases()


def team(t, boss_total, clerk_total=(200, 20)):
    boss = t.agent("boss", usage(*boss_total))
    t.chat(100, 10, under=boss)
    clerk = t.agent("clerk", usage(*clerk_total), under=t.tool("ask", under=boss))
    t.chat(200, 20, under=clerk)
    t.chat(400, 40, under=boss)


@warns()
def total_of_own_calls(t):
    team(t, (500, 50))


@warns()
def total_of_all_below(t):
    team(t, (700, 70))


@warns()
def total_of_the_last_call(t):
    team(t, (400, 40))


@warns()
def total_that_goes_on_counting(t):
    t.chat(100, 10, under=t.agent("clerk", usage(100, 10)))
    t.chat(200, 20, under=t.agent("clerk", usage(300, 30)))


@warns(("total_differs", "boss"))
def a_call_is_missing(t):
    team(t, (900, 90))


@warns(("total_differs", "request"))
def root_total(t):
    t.describe_root(usage(250, 25))
    t.chat(100, 10)


@warns(("cost_differs", "clerk"))
def stated_cost(t):
    t.chat(under=t.agent(attributes={"llm.cost.total": 0.25}))


@warns()
def rounded_cost(t):
    t.chat(under=t.agent(attributes={"llm.cost.total": 0.0004}))


@warns()
def total_that_stands_in(t):
    agent = t.agent(attributes=usage(300, 30))
    t.chat(None, None, under=agent)
    t.chat(None, None, under=agent)


@warns(("total_differs", "chat"))
def total_that_its_parts_do_not_explain(t):
    t.chat(100, 10, {"gen_ai.usage.total_tokens": 500})


@warns(("total_differs", "chat"))
def total_with_a_tool_that_the_provider_ran(t):
    gemini = {"gen_ai.request.model": "gemini-2.5-pro", "gen_ai.usage.total_tokens": 500}
    t.chat(100, 10, gemini | {"gen_ai.tool.definitions": '[{"google_search": {}}]'})


@warns(("unread_usage", "acme.meter.tokens_in"), ("unread_usage", "gen_ai.usage.dream_tokens"))
def unread_keys(t):
    settings = {"gen_ai.request.max_tokens": 64, "acme.time_to_first_token": 0.2}
    for _ in range(2):
        unknown = {"acme.meter.tokens_in": 77, "gen_ai.usage.dream_tokens": 5}
        t.chat(attributes=unknown | settings | {"acme.copy.prompt_tokens": 100})


@warns(("unread_usage", "usage"))
def unread_object(t):
    t.chat(None, None, {"usage": '{"eaten": 12, "spat": 3}'})


@warns(("no_model_call", "app"))
def no_call(t):
    t.tool("find", under=t.agent())


@warns()
def nothing_to_do_with_models(t):
    t.add("SELECT", {"db.system": "sqlite", "process.memory.usage": 5})


@warns()
def an_applications_own_cost(t):
    t.describe_root({"cost": 19.5})
    t.chat()


@warns(("unread_part", "messages"))
def messages_cut_off(t):
    t.chat(attributes={"gen_ai.input.messages": '[{"role": "user", "parts": [{"type": "te'})


@warns(("unread_part", "tool calls"))
def too_many_requests(t):
    t.chat(reply=asks(*((str(place), "find", {"page": place}) for place in range(1030))))


def result(label=None, score=None, name="done", why=None):
    fields = {"name": name, "score.label": label, "score.value": score, "explanation": why}
    return "gen_ai.evaluation.result", {f"gen_ai.evaluation.{k}": v for k, v in fields.items()}


@graded("fail", 0.25, "Not renewed.")
def on_the_agent(t):
    t.chat(under=t.agent(events=[result("Fail", 0.25, why="Not renewed.")]))


@graded("pass", 1, None)
def in_a_log_record_on_the_last_call(t):
    t.chat(events=[result("fail")])
    name, fields = result("correct", 1)
    t.log(t.chat(), name, attributes=fields)


@graded("pass", None, None)
def in_a_log_record_with_no_span(t):
    t.chat()
    name, fields = result("pass")
    t.log(None, name, attributes=fields)


@graded("fail", 0, "Rude.")
def every_scorer_must_pass(t):
    results = [result("fail", 0, "tone", "Rude."), result("pass", 1), result(None, 4, "length")]
    t.chat(under=t.agent(events=results))


@graded("pass", 1, None)
def a_scorer_that_ran_again(t):
    t.chat(under=t.agent(events=[result("fail", 0), result("pass", 1)]))


@graded("ungraded", None, None)
def about_a_tool(t):
    t.tool("find", events=[result("fail", 0)])
    t.chat()


@graded("ungraded", 3, None)
def label_that_is_no_verdict(t):
    t.chat(under=t.agent(events=[result("yes", 3, "hallucinated")]))


@graded("pass", None, None)
def the_applications_own_verdict_wins(t):
    t.describe_root({"tracekit.passed": True})
    t.chat(under=t.agent(events=[result("fail")]))


@graded("fail", None, None)
def as_attributes_of_the_root(t):
    t.describe_root(result("fail")[1])
    t.chat()


@graded("fail", None, None)
def openinference_evaluations(t):
    t.chat(attributes={"trace.evaluations.0.evaluation.label": "incorrect"})
    t.chat()


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Cases(warns | graded).store(tmp_path_factory.mktemp("checks")) as store:
        yield store


@pytest.mark.parametrize("name", warns)
def test_warnings(store, name):
    assert of_case(store, name, "kind, subject", "warnings") == warns[name][1]


def test_a_difference_gives_both_figures(store):
    [(detail,)] = of_case(store, "a_call_is_missing", "detail", "warnings")
    assert "boss states 900 input and 90 output tokens" in detail
    assert "add up to 700 and 70" in detail


def test_a_stated_total_stands_in_and_a_stated_cost_wins(store):
    assert of_case(store, "total_that_stands_in", "llm_calls, tokens", "runs") == [(2, 330)]
    assert of_case(store, "stated_cost", "tokens, cost_usd", "runs") == [(110, 0.25)]
    assert of_case(store, "a_call_is_missing", "tokens", "runs") == [(770,)]


def test_what_is_warned_of_is_left_out(store):
    assert of_case(store, "too_many_requests", "tool_calls", "runs") == [(1023,)]
    assert of_case(store, "messages_cut_off", "role", "messages") == [("assistant",)]


@pytest.mark.parametrize("name", graded)
def test_verdicts(store, name):
    reason = "case when reason not like '%no reason%' then reason end"
    assert of_case(store, name, f"outcome, score, {reason}", "runs") == [tuple(graded[name][1])]


def test_every_result_is_kept(store):
    assert of_case(store, "every_scorer_must_pass", "scorer, passed, decides", "grades", "seq") == [
        ("tone", False, True),
        ("done", True, False),
        ("length", None, False),
    ]
    assert of_case(store, "label_that_is_no_verdict", "answer", "grades") == [("yes",)]


def test_the_totals_of_any_format_are_checked(load):
    stated = {
        "same": {"usage": {"input": 10, "output": 5}, "llm_calls": 1},
        "more": {"usage": {"input": 30, "output": 5}, "llm_calls": 3},
        "part": {"usage": {"input": 3, "output": 1}, "partial": True},
    }
    traces = [simple_run(run_id) for run_id in stated]
    for trace, totals in zip(traces, stated.values(), strict=True):
        trace.add("totals", trace.root, **totals)
    query = "select run_id, subject from warnings where kind = 'total_differs' order by all"
    assert rows(load(*traces), query) == [("more", "model calls"), ("more", "tokens")]


def test_ingest_prints_a_warning(cli, tmp_path):
    spans = Spans("printed")
    unread_keys(spans)
    printed = cli("ingest", write_jsonl(tmp_path / "t.jsonl", spans.requests)).output
    assert "acme.meter.tokens_in" in printed


@pytest.mark.slow
def test_log_records_may_come_in_an_ingest_before_or_after_their_span(load, tmp_path):
    spans = Spans("apart")
    call = spans.chat()
    spans.log(call, "gen_ai.user.message", {"content": "Hello."})
    spans.log(call, "gen_ai.choice", {"message": {"content": "Hi."}})
    *traced, before, after = spans.requests
    store = load(write_jsonl(tmp_path / "before.jsonl", [before]))
    store.ingest(write_jsonl(tmp_path / "spans.jsonl", traced))
    store.ingest(write_jsonl(tmp_path / "after.jsonl", [after]))
    assert rows(store, "select text from messages order by seq") == [("Hello.",), ("Hi.",)]


def test_a_span_that_cannot_be_read_costs_only_itself(load, tmp_path):
    def span(name, **attributes):
        asked = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": [says("user", "Hello.")]}
        event = {"event_id": name, "event_type": "span", "metadata": {"run_id": "r"}}
        return event | {"payload": {"attributes": asked | attributes}}

    spans = [span("a"), span("b", temperature=float("nan")), span("c")]
    store = load(write_jsonl(tmp_path / "t.jsonl", spans))
    assert rows(store, "select event_id from llm_calls order by all") == [("a",), ("c",)]
    assert rows(store, "select text from messages where role = 'user'") == [("Hello.",)]
    assert ("unread_span",) in rows(store, "select kind from warnings")


def test_no_value_in_any_known_attribute_stops_a_run_from_being_derived(tmp_path):
    keys = ["metadata", "events", "tracekit.party", "ai.response.toolCalls", "logfire.msg"]
    keys += [
        "llm.input_messages.0.message",
        "gen_ai.completion.0.tool_calls.0",
        "gen_ai.usage.cost",
    ]
    keys += [key for row in CONVENTIONS for column in row.values() for key in column]
    odd = [True, -1, 1e308, 2**63 - 1, "", "[", "{'a': {1}}", "[[]]", [{}], [[1]], {"role": [1]}]
    odd += ['{"messages": 1, "kwargs": 2, "args": 3}', '{"content": {"role": "user"}}', "[{}]"]
    odd += ['{"generations": [1], "choices": [2], "input": "x", "output": []}', '[{"type": []}]']
    odd += [[asks((None, None, [1]))], [says("tool", 5)], '{"input": 1e300, "total": {}}']
    pick = random.Random(4)

    def write(t):
        for _ in range(400):
            attributes = {key: pick.choice(odd) for key in pick.sample(keys, 12)}
            events = [
                (
                    pick.choice(["gen_ai.choice", "gen_ai.tool.message"]),
                    {"message": pick.choice(odd)},
                )
            ]
            kind = pick.choice(["chat", "execute_tool", "invoke_agent", "embeddings", "other"])
            t.add("odd", attributes | {"gen_ai.operation.name": kind}, events=events)

    with Cases(odd=(write, None)).store(tmp_path) as store:
        assert rows(store, "select events from runs") == [(401,)]
        assert rows(store, "select detail from warnings where kind = 'unread_span'") == []
