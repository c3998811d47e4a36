"""What a wrapped client records of the calls whose bill is more than two counts."""

import anthropic
import openai
import pytest
from new_stores import empty_store
from providers import KEY, Provider, Raw

import tracekit
from tracekit.supervision import Supervision

HELLO = [{"role": "user", "content": "Hello."}]
USED = {"input_tokens": 1000, "output_tokens": 100}
# Dollars for USED at the standard rates.
HAIKU, SONNET, OPUS, MINI = 0.0015, 0.0045, 0.0075, 0.00045
TEXT = {"type": "message", "content": [{"type": "output_text", "text": "Hi."}]}
QUEUED = {"id": "resp_1", "status": "queued", "background": True, "output": [], "usage": None}
DONE = QUEUED | {"status": "completed", "output": [TEXT], "usage": USED}
CASES = {}


def answered_by(*bodies, calls=1, tokens=1100, cost):
    def register(ask):
        CASES[ask.__name__] = ask, bodies, (calls, tokens, pytest.approx(cost))
        return ask

    return register


def message(**usage):
    return {"content": [{"type": "text", "text": "Hi."}], "usage": USED | usage}


def ask_claude(claude, model="claude-haiku-4-5", messages=HELLO, **options):
    return claude.beta.messages.create(model=model, messages=messages, max_tokens=9, **options)


ADVICE = [USED | {"type": "advisor_message", "model": "claude-opus-4-6"}]


@answered_by(message(iterations=ADVICE), calls=2, tokens=2200, cost=HAIKU + OPUS)
def advisor(gpt, claude):
    ask_claude(claude)


@answered_by(
    [
        {"type": "message_start", "message": message(inference_geo="us")},
        {"type": "message_delta", "usage": USED | {"iterations": [USED | {"type": "compaction"}]}},
        {"type": "message_stop"},
    ],
    tokens=2200,
    cost=2 * SONNET * 1.1,
)
def streamed_compaction_in_the_us(gpt, claude):
    list(ask_claude(claude, "claude-sonnet-4-6", stream=True))


@answered_by(message(speed="fast", service_tier="standard"), cost=2 * OPUS)
def fast_mode(gpt, claude):
    ask_claude(claude, "claude-opus-4-8")


@answered_by(message(server_tool_use={"web_search_requests": 2}), cost=HAIKU + 0.02)
def claude_searches(gpt, claude):
    ask_claude(claude)


@answered_by(message(), message(), calls=2, tokens=2200, cost=2 * HAIKU)
def thread(gpt, claude):
    ask_claude(claude, thread={"type": "create"})
    ask_claude(claude, thread={"type": "continue", "previous_message_id": "msg_1"})


@answered_by(DONE | {"output": [{"type": "web_search_call"}, TEXT]}, cost=MINI + 0.01)
def gpt_searches(gpt, claude):
    gpt.responses.create(model="gpt-5-mini", input=HELLO)


@answered_by({"output": [{"type": "function_call", "call_id": "old"}], "usage": USED}, cost=MINI)
def compact(gpt, claude):
    gpt.responses.compact(model="gpt-5-mini", input=HELLO)


@answered_by(DONE | {"model": "gpt-5-mini", "usage": USED | {"total_tokens": 5000}}, cost=MINI)
def odd_total(gpt, claude):
    gpt.responses.create(model="gpt-5-mini", input=HELLO)


@answered_by(QUEUED, QUEUED | {"status": "in_progress"}, 500, DONE, DONE, cost=MINI)
def background(gpt, claude):
    gpt.responses.create(model="gpt-5-mini", input=HELLO, background=True)
    gpt.responses.retrieve("resp_1")
    with pytest.raises(openai.InternalServerError):
        gpt.responses.retrieve("resp_1")
    gpt.with_options(timeout=9).responses.retrieve("resp_1")
    gpt.responses.retrieve("resp_1")


@answered_by(
    [{"type": "response.created", "response": QUEUED}],
    [{"type": "response.completed", "response": DONE}],
    cost=MINI,
)
def background_stream_resumed(gpt, claude):
    list(gpt.responses.create(model="gpt-5-mini", input=HELLO, background=True, stream=True))
    list(gpt.responses.retrieve("resp_1", stream=True, starting_after=0))


@answered_by(QUEUED, DONE | {"status": "cancelled"}, cost=MINI)
def background_cancelled(gpt, claude):
    gpt.responses.create(model="gpt-5-mini", input=HELLO, background=True)
    gpt.responses.cancel("resp_1")


@answered_by(DONE, QUEUED, calls=2, tokens=None, cost=None)
def background_never_fetched(gpt, claude):
    for _ in range(2):
        gpt.responses.create(model="gpt-5-mini", input=HELLO, background=True)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    recorder = tracekit.Recorder(folder)
    with Provider() as provider:
        gpt = recorder.wrap(openai.OpenAI(base_url=provider.url, api_key=KEY, max_retries=0))
        claude = recorder.wrap(anthropic.Anthropic(base_url=provider.origin, api_key=KEY))
        for name, (ask, bodies, _) in CASES.items():
            replies = iter([Raw(500, {}) if body == 500 else Raw(200, body) for body in bodies])
            provider.script = lambda _, replies=replies: next(replies)
            pool = Supervision(pool_tokens=100_000)
            with recorder.run("app", run_id=name, supervision=pool), recorder.agent("clerk"):
                ask(gpt, claude)
    with empty_store() as store:
        store.ingest(folder)
        yield store


@pytest.mark.parametrize("name", CASES)
def test_calls_tokens_and_cost(store, name):
    query = f"select llm_calls, tokens, cost_usd from runs where run_id = '{name}'"
    assert store.sql(query).rows() == [CASES[name][2]]


def test_only_the_odd_total_warns_and_no_tool_is_made_up(store):
    assert store.sql("select run_id from warnings").rows() == [("odd_total",)]
    assert store.sql("from tool_calls").rows() == []


def test_a_background_call_ends_with_the_answer_that_was_fetched(store):
    query = "select stop_reason from llm_calls where run_id = 'background'"
    assert store.sql(query).rows() == [("completed",)]


def test_a_continued_thread_keeps_a_message_that_repeats_an_earlier_one(store):
    query = "select role from messages where run_id = 'thread' order by seq"
    assert store.sql(query).to_series().to_list() == ["user", "assistant"] * 2
