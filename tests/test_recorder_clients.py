"""The real SDKs, wrapped, against a scripted model on loopback."""

import asyncio
import inspect
import subprocess
import sys

import anthropic
import openai
import pydantic
import pytest
from providers import KEY, Provider, Raw, Say
from recorded import payloads, read, shape

from tracekit import TracekitError
from tracekit.recorder import Recorder
from tracekit.supervision import BudgetExhausted, Supervision

ASKED = [{"role": "user", "content": "Weather in Oslo and Rome?"}]
SYSTEM = {"role": "system", "content": "Be brief."}
CALLS = [("c1", "weather", {"city": "Oslo"}), ("c2", "weather", {"city": "Rome"})]
APIS = {
    "chat": (lambda client: client.chat.completions, {"messages": [SYSTEM, *ASKED]}),
    "responses": (lambda client: client.responses, {"instructions": "Be brief.", "input": ASKED}),
    "anthropic": (
        lambda client: client.messages,
        {"system": "Be brief.", "messages": ASKED, "max_tokens": 50},
    ),
}


@pytest.fixture
def provider():
    with Provider(lambda _: Say("Looking, é.", CALLS)) as served:
        yield served


@pytest.fixture
def recorder(tmp_path):
    return Recorder(tmp_path)


def client_of(provider, api="chat", is_async=False):
    if api == "anthropic":
        kind = anthropic.AsyncAnthropic if is_async else anthropic.Anthropic
        return kind(base_url=provider.origin, api_key=KEY, max_retries=0)
    kind = openai.AsyncOpenAI if is_async else openai.OpenAI
    return kind(base_url=provider.url, api_key=KEY, max_retries=0)


async def settled(value):
    return await value if inspect.isawaitable(value) else value


async def drained(stream):
    return [each async for each in stream] if hasattr(stream, "__aiter__") else list(stream)


async def entered(manager, use):
    if hasattr(manager, "__aenter__"):
        async with manager as opened:
            return await use(opened)
    with manager as opened:
        return await use(opened)


async def call(resource, way, request):
    if way == "create":
        return await settled(resource.create(**request))
    if way == "stream=True":
        return await drained(await settled(resource.create(**request, stream=True)))
    if way == "stream()":
        return await entered(resource.stream(**request), drained)
    if way == "raw":
        return await settled((await settled(resource.with_raw_response.create(**request))).parse())
    unread = resource.with_streaming_response.create(**request)
    return await entered(unread, lambda response: settled(response.json()))


@pytest.mark.parametrize("way", ["create", "stream=True", "stream()", "raw", "unread"])
@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
@pytest.mark.parametrize("api", APIS)
def test_every_way_to_call_is_recorded_and_gives_what_it_gave(
    provider, recorder, api, is_async, way
):
    resource, request = APIS[api][0], APIS[api][1] | {"model": "m"}
    provider.compress = is_async

    async def both():
        client = client_of(provider, api, is_async)
        plain = await call(resource(client), way, request)
        recorded = await call(resource(recorder.wrap(client)), way, request)
        await settled(client.close())
        return plain, recorded

    with recorder.run("a", supervision=Supervision(pool_tokens=5000)) as run, recorder.agent("x"):
        plain, recorded = asyncio.run(both())

    assert repr(recorded) == repr(plain)
    events = read(run.path)
    assert payloads(events, "llm_call") == [
        {"messages": [SYSTEM, *ASKED], "messages_are": "history", "model": "m", "provider": None}
    ]
    (response,) = payloads(events, "llm_response")
    assert response["text"] == "Looking, é."
    assert [tuple(each.values()) for each in response["tool_calls"]] == CALLS
    written = {"cache_write": 10} if api == "anthropic" else {}
    assert response["usage"] == {"input": 100, "output": 20, "cached_input": 60, **written}
    assert run.pool.spent == {"x": 120}
    assert KEY not in run.path.read_text()


def test_a_call_that_does_not_fit_the_pool_is_never_sent(provider, recorder):
    client = recorder.wrap(client_of(provider))
    pool = Supervision(pool_tokens=500)
    with pytest.raises(BudgetExhausted), recorder.run("a", supervision=pool), recorder.agent("x"):
        client.chat.completions.create(model="m", messages=ASKED, max_completion_tokens=300)
        client.chat.completions.create(model="m", messages=ASKED, max_completion_tokens=400)

    assert [request["max_completion_tokens"] for request in provider.requests] == [300]


def test_copies_are_recorded_and_wrapping_twice_records_once(provider, recorder):
    client = recorder.wrap(recorder.wrap(client_of(provider)), provider="house")
    with recorder.run("a") as run:
        client.responses.create(model="m", input="Hello")
        client.with_options(timeout=9).responses.create(
            model="m", input="More", previous_response_id="resp_1"
        )

    calls = payloads(read(run.path), "llm_call")
    assert [(c["messages"][0]["content"], c["messages_are"], c["provider"]) for c in calls] == [
        ("Hello", "history", "house"),
        ("More", "new", "house"),
    ]


def test_a_retried_request_is_one_call_and_a_failed_one_an_error(provider, recorder):
    busy = Raw(429, {"error": {"message": "Slow down"}}, {"retry-after-ms": "1"})
    answers = [busy, Say("Hi"), busy, busy]
    provider.script = lambda _: answers.pop(0)
    client = recorder.wrap(client_of(provider).with_options(max_retries=1))
    with recorder.run("a") as run:
        client.chat.completions.create(model="m", messages=iter(ASKED))
        with pytest.raises(openai.RateLimitError):
            client.chat.completions.create(model="m", messages=ASKED)

    assert [line.split()[0] for line in shape(read(run.path))[1:-1]] == [
        *["llm_call", "llm_response", "llm_call", "error"]
    ]


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("events_read", [0, 1])
def test_a_stream_that_is_closed_early_ends_its_call(provider, recorder, api, events_read):
    provider.script = lambda _: Say("word " * 100_000)
    resource, request = APIS[api]
    client = recorder.wrap(client_of(provider, api))
    with (
        recorder.run("a", supervision=Supervision(pool_tokens=5000)) as run,
        resource(client).create(model="m", stream=True, **request) as stream,
    ):
        assert len([next(stream) for _ in range(events_read)]) == events_read

    events = read(run.path)
    (response,) = payloads(events, "llm_response")
    assert "output" not in (response["usage"] or {})
    assert [settle["tokens"] for settle in payloads(events, "budget_settle")] == [None]


def test_a_bearer_token_is_cut_like_a_key(provider, recorder):
    provider.script = lambda _: Raw(401, {"error": {"message": f"Wrong token {KEY}"}})
    client = recorder.wrap(anthropic.Anthropic(base_url=provider.origin, auth_token=KEY))
    with pytest.raises(anthropic.AuthenticationError), recorder.run("a") as run:
        client.messages.create(model="m", messages=ASKED, max_tokens=9)

    assert "Wrong token [redacted]" in run.path.read_text()
    assert KEY not in run.path.read_text()


def test_an_error_that_quotes_the_key_is_recorded_without_it(provider, recorder):
    provider.script = lambda _: Raw(401, {"error": {"message": f"Wrong key {KEY}"}})
    client = recorder.wrap(client_of(provider))
    with (
        pytest.raises(openai.AuthenticationError),
        recorder.run("a") as run,
        recorder.tool_call("t"),
    ):
        client.chat.completions.create(model="m", messages=ASKED)

    assert run.path.read_text().count("Wrong key [redacted]") == 3


def test_an_error_inside_a_stream_fails_the_call(provider, recorder):
    provider.script = lambda _: Raw(200, [{"type": "error", "error": {"message": "Overloaded"}}])
    client = recorder.wrap(client_of(provider, "anthropic"))
    with recorder.run("a") as run, pytest.raises(anthropic.APIStatusError):
        list(client.messages.create(model="m", messages=ASKED, max_tokens=9, stream=True))

    assert [error["message"] for error in payloads(read(run.path), "error")] == ["Overloaded"]


def test_a_server_that_refuses_stream_options_gets_the_callers_own_request(provider, recorder):
    refusal = Raw(422, {"detail": "stream_options: extra inputs are not permitted"})
    provider.script = lambda request: refusal if "stream_options" in request else Say("Hi")
    client = recorder.wrap(client_of(provider))
    with recorder.run("a") as run:
        for _ in range(2):
            list(client.chat.completions.create(model="m", messages=ASKED, stream=True))

    assert ["stream_options" in request for request in provider.requests] == [True, False, False]
    responses = payloads(read(run.path), "llm_response")
    assert [(each["text"], each["usage"]) for each in responses] == [("Hi", None)] * 2


def test_streamed_calls_with_no_index_and_reasoning_beside_the_output(provider, recorder):
    def chunk(call_id, city):
        function = {"name": "weather", "arguments": f'{{"city": "{city}"}}'}
        return {"choices": [{"delta": {"tool_calls": [{"id": call_id, "function": function}]}}]}

    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 45}
    events = [chunk("c1", "Oslo"), chunk("c2", "Rome") | {"usage": usage}]
    provider.script = lambda _: Raw(200, events)
    client = recorder.wrap(client_of(provider))
    with recorder.run("a") as run:
        chunks = list(client.chat.completions.create(model="m", messages=ASKED, stream=True))

    (response,) = payloads(read(run.path), "llm_response")
    assert [tuple(each.values()) for each in response["tool_calls"]] == CALLS
    assert (len(chunks), response["usage"]) == (2, {"input": 10, "output": 35, "reasoning": 30})


def test_an_answer_that_does_not_parse_was_still_paid_for(provider, recorder):
    class Forecast(pydantic.BaseModel):
        degrees: int

    provider.script = lambda _: Say('{"degrees": "warm"}')
    client = recorder.wrap(client_of(provider))
    with recorder.run("a") as run, pytest.raises(pydantic.ValidationError):
        client.chat.completions.parse(model="m", messages=ASKED, response_format=Forecast)

    assert payloads(read(run.path), "llm_response")[0]["usage"]["output"] == 20


def test_decorated_tools_are_linked_to_the_requests_that_they_answer(provider, recorder):
    @recorder.tool
    def weather(city: str, unit: str = "C") -> str:
        """The weather in a city."""
        return f"Rain in {city}"

    @recorder.tool(name="book")
    async def reserve(**trip):
        raise LookupError("no seats")

    client = recorder.wrap(client_of(provider))
    with recorder.run("a") as run, recorder.agent("x"):
        client.chat.completions.create(model="m", messages=ASKED)
        assert [weather("Rome"), weather(city="Oslo")] == ["Rain in Rome", "Rain in Oslo"]
        with pytest.raises(LookupError):
            asyncio.run(reserve(to="Rome"))

    events = read(run.path)
    assert [tuple(each.values()) for each in payloads(events, "tool_call")] == [
        ("weather", "c2", {"city": "Rome"}),
        ("weather", "c1", {"city": "Oslo"}),
        ("book", None, {"to": "Rome"}),
    ]
    assert [each["error"] for each in payloads(events, "tool_result")] == [False, False, True]
    assert list(inspect.signature(weather).parameters) == ["city", "unit"]
    assert inspect.iscoroutinefunction(reserve)


@pytest.mark.parametrize("start", [lambda work: work, asyncio.ensure_future])
def test_a_plain_function_that_returns_an_awaitable_lasts_until_that_is_done(recorder, start):
    async def look_up(city):
        return {"Rome": "Rain"}[city]

    weather = recorder.tool(lambda city: start(look_up(city)))

    async def main():
        assert await weather("Rome") == "Rain"
        with pytest.raises(KeyError):
            await weather("Oslo")

    with recorder.run("a") as run:
        asyncio.run(main())

    results = [(each["result"], each["error"]) for each in payloads(read(run.path), "tool_result")]
    assert results == [("Rain", False), ("KeyError: 'Oslo'", True)]


def test_an_async_client_behind_a_plain_wrapper_is_recorded(recorder, provider, monkeypatch):
    request = openai.AsyncOpenAI.request
    monkeypatch.setattr(openai.AsyncOpenAI, "request", lambda *a, **k: request(*a, **k))
    client = recorder.wrap(client_of(provider, is_async=True))
    with recorder.run("a") as run:
        asyncio.run(client.chat.completions.create(model="m", messages=ASKED))
    assert "Looking" in str(payloads(read(run.path), "llm_response"))


def test_a_tool_that_is_an_async_object_is_recorded_with_its_result(recorder):
    class Weather:
        async def __call__(self, city):
            return f"Rain in {city}"

    with recorder.run("a") as run:
        assert asyncio.run(recorder.tool(Weather())("Rome")) == "Rain in Rome"

    assert payloads(read(run.path), "tool_result")[0]["result"] == "Rain in Rome"


@pytest.mark.slow
@pytest.mark.parametrize(("last_line", "ending"), [("", "run_finish"), ("1 / 0", "error")])
def test_one_line_records_a_whole_program(provider, tmp_path, last_line, ending):
    program = tmp_path / "forecast.py"
    program.write_text(f"""
import openai, tracekit
client = tracekit.Recorder("traces").wrap(openai.OpenAI(base_url={provider.url!r}, api_key="none"))
for _ in range(2):
    client.chat.completions.create(model="m", messages={ASKED})
{last_line}""")
    subprocess.run([sys.executable, program], cwd=tmp_path, capture_output=True)

    (events,) = map(read, tmp_path.glob("traces/*"))
    assert events[0]["payload"]["architecture"] == "forecast"
    assert shape(events).count("llm_call < agent_start") == 2
    assert shape(events)[-1] == f"{ending} < run_start"


def test_mistakes_are_named(recorder):
    with pytest.raises(TracekitError, match="not dict"):
        recorder.wrap({})
    with pytest.raises(TracekitError, match="generator"):
        recorder.tool(lambda: (yield))
    with (
        pytest.raises(TracekitError, match='"history" or "new"'),
        recorder.run("a"),
        recorder.llm_call([], messages_are="all"),
    ):
        pass
