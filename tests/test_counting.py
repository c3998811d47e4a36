"""What today's producers write about spending. Costs are worked out from the providers' prices."""

import json

import inspect_logs
import pytest
import test_claude_code as claude
import test_codex as codex
from new_stores import empty_store
from span_traces import Spans, answers, asks

DAY = "2026-12-01T10:00:00.000Z"
HELLO = {"role": "user", "content": "Hello."}
FILES, EXPECTED = {}, {}
ORDER = "(metadata ->> 'seq')::integer"


def case(name, content, suffix=".jsonl", **expected):
    """`expected` gives columns of `runs`, or else lists of a column of `llm_calls` as `each_…`."""
    lines = content if isinstance(content, list) else [content]
    FILES[f"{name}/log{suffix}"] = "".join(json.dumps(line) + "\n" for line in lines)
    EXPECTED[name] = expected


def chat(name, model, /, *messages, **expected):
    case(name, {"task": name, "model": model, "messages": [HELLO, *messages]}, **expected)


def says(usage, **fields):
    return {"role": "assistant", "content": "Hi.", "usage": usage} | fields


def used(sent=1000, made=100, **more):
    return {"input_tokens": sent, "output_tokens": made} | more


def spans(name, write, **expected):
    write(trace := Spans(name))
    case(name, trace.requests, **expected)


# Dollars for used() at the standard rates.
SONNET, OPUS, HAIKU, MINI = 0.0045, 0.0075, 0.0015, 0.00045

US = used(inference_geo="us")
chat("us", "claude-sonnet-4-6", says(US), cost_usd=SONNET * 1.1)
chat("us on a model without the fee", "claude-sonnet-4-5-20250929", says(US), cost_usd=SONNET)
chat("global", "claude-sonnet-4-6", says(used(inference_geo="global")), cost_usd=SONNET)
chat("us with a search", "claude-sonnet-4-6",
     says(US | {"server_tool_use": {"web_search_requests": 1}}),
     cost_usd=SONNET * 1.1 + 0.01)  # fmt: skip
spans("us in a span", lambda t: t.chat(1000, 100, {
    "gen_ai.request.model": "claude-sonnet-4-6", "output.value": json.dumps(says(US))}),
    cost_usd=SONNET * 1.1)  # fmt: skip

ADVICE = used(type="advisor_message", model="claude-opus-4-6")
chat("advisor", "claude-haiku-4-5", says(used(iterations=[ADVICE, used(type="message")])),
     llm_calls=2, cost_usd=HAIKU + OPUS, model="claude-haiku-4-5", final_output="Hi.")  # fmt: skip
DECLINED = [used(made=made, type="message", model="claude-opus-4-6") for made in (0, 100)]
FALLBACK = used(type="fallback_message", model="claude-haiku-4-5")
chat("fallback", "claude-haiku-4-5", says(used(iterations=[*DECLINED, FALLBACK])),
     llm_calls=2, cost_usd=HAIKU + OPUS)  # fmt: skip


def search(action="search", status="completed"):
    return {"type": "web_search_call", "id": action, "status": status, "action": {"type": action}}


SEARCHES = [search(), search("open_page"), search("find_in_page"), search(status="failed")]
RESPONSE = {"object": "response", "output": SEARCHES, "usage": used()}
chat("searches", "gpt-5-mini", RESPONSE, cost_usd=MINI + 0.01)
chat("searches as items", "gpt-5-mini", search(), says(used(), type="message"),
     cost_usd=MINI + 0.01)  # fmt: skip
chat("searches as billed", "gpt-5-mini",
     RESPONSE | {"tool_usage": {"web_search": {"num_requests": 3}}},
     cost_usd=MINI + 0.03)  # fmt: skip
spans("searches in a span", lambda t: t.chat(1000, 100, {
    "gen_ai.request.model": "gpt-5-mini", "output.value": json.dumps(RESPONSE)}),
    cost_usd=MINI + 0.01)  # fmt: skip
for model, cost in (("gemini-2.5-flash", 0.00055 + 0.035), ("gemini-3-flash-preview", 0.0288)):
    grounded = {"finishReason": "STOP", "groundingMetadata": {"webSearchQueries": ["a", "b"]}}
    counts = {"promptTokenCount": 1000, "candidatesTokenCount": 100}
    reply = {"candidates": [grounded], "usageMetadata": counts, "modelVersion": model}
    chat(model, model, reply, cost_usd=cost)
case("compacted response", {
    "request": {"model": "gpt-5-mini", "input": [HELLO], "service_tier": "flex"},
    "response": {"object": "response.compaction", "output": SEARCHES, "usage": used()},
}, llm_calls=1, tool_calls=0, cost_usd=MINI / 2)  # fmt: skip
case("thread", [
    {"request": {"model": "claude-haiku-4-5", "messages": [HELLO], "thread": thread},
     "response": says(used(), id=name)}
    for name, thread in (("m1", {"type": "create"}), ("m2", {"previous_message_id": "m1"}))
], llm_calls=2)  # fmt: skip

chat("text", "gpt-5-mini", says(used("1,000", "100.0", cost="0.5")), tokens=1100, cost_usd=0.5)
chat("words", "gpt-5-mini", says(used("many", "some")), tokens=None, warns="no number")
spans("words in a span", lambda t: t.chat(1000, "many"), warns="output_tokens")
for name, sent in (("atif text", "1000"), ("atif words", "many")):
    step = {"source": "agent", "metrics": {"prompt_tokens": sent, "completion_tokens": "100"}}
    known = {"tokens": 1100} if sent == "1000" else {"tokens": None, "warns": "no number"}
    head = {"schema_version": "ATIF-v1.6", "session_id": name, "agent": {"name": "a"}}
    case(name, head | {"steps": [step | {"step_id": 1, "message": "Hi."}]}, ".json", **known)

FREE = says(used(cost=0))
chat("zero for an unknown model", "house-7b", FREE, cost_usd=None, warns="No price is known")
chat("zero for a listed model", "gpt-5-mini", FREE, cost_usd=MINI)
chat("zero beside a price", "house-7b", FREE, HELLO, says(used(cost=0.5)), cost_usd=0.5)
case("tau2 zero", {
    "info": {"agent_info": {"implementation": "llm_agent", "llm": "house-7b"}, "user_info": {},
             "environment_info": {"domain_name": "mock"}, "num_trials": 1},
    "tasks": [{"id": "1"}],
    "simulations": [{"id": "s", "task_id": "1", "agent_cost": 0.0,
                     "termination_reason": "user_stop",
                     "messages": [HELLO, says(used(), cost=0.0)]}],
}, ".json", tokens=1100, cost_usd=None, warns="No price is known")  # fmt: skip


def calls(*ids):
    asked = [{"id": id, "function": {"name": "look", "arguments": "{}"}} for id in ids]
    return {"role": "assistant", "tool_calls": asked}


def result(id):
    return {"role": "tool", "tool_call_id": id, "content": "Seen."}


chat("short id", "m", calls("call_1|fc_1", "call_10|fc_2"), result("call_10"), result("call_1"),
     tool_calls=2, results=2)  # fmt: skip
chat("long id", "m", calls("call_1"), result("call_1|fc_1"), tool_calls=1, results=1)
chat("ambiguous id", "m", calls("c|1", "c|2"), result("c"), tool_calls=3)
chat("other id", "m", calls("call_10"), result("call_1"), tool_calls=2)
chat("one id", "m", says(used(), id="x"), says(used(1100), id="x"), llm_calls=2)


def short_id(trace):
    trace.chat(sent=[HELLO], reply=(asked := asks(("call_1|fc_1", "look", {}))))
    trace.chat(200, sent=[HELLO, asked, answers("call_1", "Seen.")])


spans("short id in spans", short_id, tool_calls=1, results=1)
case("short id in events", [
    {"event_id": f"e{n}", "parent_event_id": parent, "timestamp": DAY, "event_type": kind,
     "payload": payload, "metadata": {"run_id": "short"}}
    for n, (parent, kind, payload) in enumerate([
        (None, "run_start", {"architecture": "a"}),
        ("e0", "agent_start", {"name": "a"}),
        ("e1", "tool_call", {"tool_name": "look", "tool_call_id": "call_1|fc_1"}),
        ("e1", "tool_result", {"tool_name": "look", "tool_call_id": "call_1", "result": "Seen."}),
        ("e1", "llm_call", {"model": "m"}),
        ("e4", "llm_response", {"usage": {"input": "1000", "output": "100"}}),
    ])
], tool_calls=1, results=1, tokens=1100)  # fmt: skip


def generation(name, id, parent, sent, made, **fields):
    counts = {"input": sent, "output": made, "total": sent + made}
    return {"id": id, "traceId": name, "parentObservationId": parent, "type": "GENERATION"} | {
        "startTime": DAY,
        "model": "gpt-5-mini",
        "usageDetails": counts,
        **fields,
    }


ESTIMATED = {"costDetails": {"total": 9}}
case("langfuse estimate", generation("a", "1", None, 5000, 700, output=says(used()), **ESTIMATED),
     tokens=1100, cost_usd=MINI)  # fmt: skip
case("langfuse estimate outside", [
    generation("b", "1", None, 5000, 700, **ESTIMATED), generation("b", "2", "1", 1000, 100),
], llm_calls=1, tokens=1100, cost_usd=MINI)  # fmt: skip
case("langfuse alone", generation("c", "1", None, 5000, 700, **ESTIMATED), tokens=5700, cost_usd=9)
case("langfuse with the application's cost", generation(
    "d", "1", None, 5000, 700, output=says(used()), providedCostDetails={"total": 9}, **ESTIMATED,
), tokens=1100, cost_usd=9)  # fmt: skip
HI = {"role": "assistant", "content": [{"text": "Hi."}]}
BEDROCK = {"inputTokens": 500, "outputTokens": 100, "totalTokens": 10600}
spans("bedrock", lambda t: t.add("call", {
    "mlflow.spanType": '"CHAT_MODEL"', "mlflow.llm.model": '"amazon.nova-pro-v1:0"',
    "mlflow.chat.tokenUsage": json.dumps(used(500, 100, total_tokens=10600)),
    "mlflow.spanOutputs": json.dumps({"output": {"message": HI}, "stopReason": "end_turn",
                                      "usage": BEDROCK | {"cacheReadInputTokens": 10000}}),
}), input_tokens=10500, output_tokens=100)  # fmt: skip


def inspect(name, model, arguments, usage=None, content="Hi.", event=None, **expected):
    answer = inspect_logs.reply(content)
    call = inspect_logs.model([HELLO], answer, usage or used(), model=model, **event or {})
    head = inspect_logs.header(name, model=model, model_args=arguments)
    case(name, head | {"samples": [inspect_logs.sample(1, events=[call])]}, ".json", **expected)


GPT, CLAUDE, FLEX = "openai/gpt-5-mini", "anthropic/claude-haiku-4-5", {"service_tier": "flex"}
WRITES = used(total_tokens=3100, input_tokens_cache_write=2000)
inspect("inspect flex", GPT, FLEX, cost_usd=MINI / 2)
inspect("inspect flex in the body", GPT, {}, event={"config": {"extra_body": FLEX}},
        cost_usd=MINI / 2)  # fmt: skip
inspect("inspect flex refused", GPT, FLEX,
        event={"call": {"response": {"service_tier": "default", "usage": used()}}},
        cost_usd=MINI)  # fmt: skip
inspect("inspect batch", CLAUDE, {}, event={"config": {"batch": True}}, cost_usd=HAIKU / 2)
inspect("inspect hour", CLAUDE, {"cache_ttl": "1h"}, WRITES, cost_usd=HAIKU + 0.004)
inspect(
    "inspect minutes", CLAUDE, {}, WRITES, cost_usd=HAIKU + 0.0025, each_cache_write_tokens=[2000]
)
inspect("inspect search", CLAUDE, {}, content=[
    {"type": "tool_use", "tool_type": "web_search", "name": name, "id": name}
    for name in ("web_search", "web_fetch")
], cost_usd=HAIKU + 0.01)  # fmt: skip


def settings(**chosen):
    chosen = {"model": "gpt-5-mini"} | chosen
    return codex.line("event_msg", type="thread_settings_applied", thread_settings=chosen)


def rollout(name, *lines, **expected):
    case(name, [each | {"timestamp": DAY} for each in (codex.meta(name), *lines)], **expected)


ASK, DONE, count = codex.says("user", "Go."), codex.DONE, codex.count
# 500 tokens fresh, 500 from the cache and 100 made.
CODEX = (500 * 0.25 + 500 * 0.025 + 100 * 2) / 1e6
rollout("codex tiers", settings(service_tier="flex"), ASK, DONE, count(1000, 1000),
        settings(), ASK, DONE, count(2000, 1000), each_cost_usd=[CODEX / 2, CODEX])  # fmt: skip
rollout("codex search", settings(), ASK, codex.line("response_item", **search()), DONE,
        count(1000, 1000), cost_usd=CODEX + 0.01)  # fmt: skip
rollout("codex stale", settings(), ASK, DONE, count(100, 100), ASK, DONE, count(300, 200),
        count(100, 100), ASK, DONE, count(100, 100), count(600, 300),
        each_input_tokens=[100, 200, 300])  # fmt: skip
WORDS = {"last_token_usage": used("1000", "many")}
rollout("codex words", settings(), ASK, DONE,
        codex.line("event_msg", type="token_count", info=WORDS),
        each_input_tokens=[1000], each_output_tokens=[None], warns="no number")  # fmt: skip


def session(name, *lines, **expected):
    numbered = (line | {"uuid": f"{name}-{n}", "sessionId": name} for n, line in enumerate(lines))
    case(name, list(numbered), **expected)


def relayed(reply_id, sent, block="Done."):
    line = claude.reply("", block)
    return line | {"message": line["message"] | {"id": reply_id, "usage": used(sent)}}


for reply_id in ("relay", "chatcmpl-" + "0" * 24):
    session(reply_id, claude.user("Go."),
            relayed(reply_id, 0, "Looking."), relayed(reply_id, 1000, claude.use("t1")),
            claude.result("t1"), relayed(reply_id, 1000, claude.use("t2")), claude.result("t2"),
            relayed(reply_id, 1100), claude.user("More."), relayed(reply_id, 1200),
            each_input_tokens=[1000, 1100, 1200], tool_calls=2)  # fmt: skip

session("compaction", claude.user("Go."), claude.reply("before"), each_input_tokens=[100, 1000])
FILES["compaction/log/subagents/model-calls/calls.jsonl.record"] = "".join(
    json.dumps({"type": "attachment", "uuid": part, "sessionId": "compaction", "isSidechain": True}
               | {"agentId": "model-calls", "timestamp": DAY}
               | {"attachment": {"type": "model_call", "source": "compact", part: fields}}) + "\n"
    for part, fields in (("sent", {"model": "claude-haiku-4-5"}), ("came", {"usage": used()}))
)  # fmt: skip


def stream(name, *lines, **expected):
    lines = ({"type": "system", "subtype": "init"}, *lines)
    numbered = (line | {"uuid": f"{name}-{n}", "session_id": name} for n, line in enumerate(lines))
    case(name, list(numbered), **expected)


def begun(name, block="Done.", **fields):
    return claude.reply(name, block, made=1, **fields)


def ends(sent, made, **fields):
    return {"type": "result", "usage": used(sent, made, **fields)}


def partial(kind, **fields):
    return {"type": "stream_event", "event": {"type": kind, **fields}}


stream("stream", begun("a", claude.use("t1")), claude.result("t1"), begun("b"),
       ends(200, 800, iterations=[used(100, 38)]), each_output_tokens=[762, 38])  # fmt: skip
stream("stream of turns", begun("c"), ends(100, 50), begun("d"), begun("e"), ends(300, 450),
       begun("f"), ends(100, 7), each_output_tokens=[50, 200, 200, 7])  # fmt: skip
stream("stream in parts", partial("message_start", message=begun("g")["message"]), begun("g"),
       partial("message_delta", usage={"output_tokens": 90}), output_tokens=90)  # fmt: skip
stream("stream cut off", begun("h"), input_tokens=100, output_tokens=None)
stream("stream with a worker", begun("i", claude.use("t", "Agent", prompt="Look.")),
       begun("j", model="claude-haiku-4-5", parent_tool_use_id="t"), claude.result("t"),
       ends(100, 60)
       | {"modelUsage": {"claude-haiku-4-5": {"outputTokens": 40, "inputTokens": 900}}}
       | {"total_cost_usd": 0.5}, each_output_tokens=[60, 40], cost_usd=0.5)  # fmt: skip


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("counting")
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    with empty_store() as store:
        result = store.ingest(folder)
        assert (result.rejected, result.underived) == (0, 0), result.messages
        yield store


@pytest.mark.parametrize("name", EXPECTED)
def test_counted(store, name):
    folder = f"/{name}/".replace("'", "''")
    own = f"run_id in (select run_id from _log where contains(source, '{folder}'))"
    (run,) = store.sql(f"from runs where {own}").to_dicts()
    for what, expected in EXPECTED[name].items():
        if what == "warns":
            assert expected in str(store.sql(f"select detail from warnings where {own}").rows())
        elif what == "results":
            query = f"select count(result) from tool_calls where {own}"
            assert store.sql(query).item() == expected
        elif what.startswith("each_"):
            query = f"select {what[5:]} from llm_calls join events using (run_id, event_id)"
            found = store.sql(f"{query} where {own} order by {ORDER}").to_series().to_list()
            assert found == pytest.approx(expected)
        else:
            assert run[what] == pytest.approx(expected), what
