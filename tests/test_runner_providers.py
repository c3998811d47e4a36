"""What real providers ask of a client, played by a server on loopback."""

import pytest
from providers import KEY, Provider, Raw, Say
from recorded import payloads, read

from tracekit.runner import OpenAIModel, sweep
from tracekit.runner._models import OutputCap


@pytest.fixture(autouse=True)
def _dummy_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


def run_on(provider, out, trials=1):
    model = OpenAIModel("m", provider.url, max_tokens=77, retries=0)
    return sweep(out, "single_agent", "task_01", trials=trials, concurrency=1, model=model).trials


@pytest.mark.parametrize("thought", ["The profile comes first.", ""])
def test_reasoning_and_thought_signatures_go_back_with_their_message(tmp_path, thought):
    function = {"name": "search_tickets", "arguments": '{"customer_id":"C-1042"}'}
    signature = {"extra_content": {"google": {"thought_signature": "c2lnbmVk"}}}
    message = {
        "role": "assistant",
        "content": "",
        "reasoning_content": thought,
        "reasoning_details": [{"type": "reasoning.encrypted", "data": "b3BhcXVl"}],
        "tool_calls": [
            {"id": "c1", "type": "function", "function": function, **signature},
            {"id": "c2", "type": "function", "function": function},
        ],
    }
    first = Raw(200, {"choices": [{"message": message | {"annotations": []}}]})
    with Provider(lambda request: Say("Done") if request["messages"][2:] else first) as provider:
        (trial,) = run_on(provider, tmp_path)

    assert provider.requests[1]["messages"][2] == message
    assert payloads(read(trial.path), "llm_response")[0].get("reasoning", "") == thought


def test_cache_writes_the_tier_and_a_stated_cost_are_kept(tmp_path):
    details = {"cached_tokens": 300, "cache_write_tokens": 600}
    usage = {"prompt_tokens": 1000, "completion_tokens": 20, "prompt_tokens_details": details}
    body = {
        "choices": [{"message": {"role": "assistant", "content": "Done"}}],
        "usage": usage | {"cost": 0.0125},
        "service_tier": "flex",
    }
    with Provider(lambda _: Raw(200, body)) as provider:
        (trial,) = run_on(provider, tmp_path)

    (reply,) = payloads(read(trial.path), "llm_response")
    assert reply["usage"] == {"input": 1000, "output": 20, "cached_input": 300, "cache_write": 600}
    assert (reply["cost_usd"], reply["service_tier"]) == (0.0125, "flex")


def test_a_server_that_refuses_max_tokens_gets_its_successor_from_then_on(tmp_path):
    text = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    refusal = Raw(400, {"error": {"message": text}})
    with Provider(lambda request: refusal if "max_tokens" in request else Say("Done")) as provider:
        trials = run_on(provider, tmp_path, trials=2)

    assert [trial.error for trial in trials] == [None, None]
    assert [request.get("max_completion_tokens") for request in provider.requests] == [None, 77, 77]


def test_a_cap_that_is_too_large_is_not_sent_under_a_name_that_may_be_ignored(tmp_path):
    with Provider(
        lambda _: Raw(400, {"error": {"message": "max_tokens is too large"}})
    ) as provider:
        (trial,) = run_on(provider, tmp_path)

    assert ("too large" in str(trial.error), len(provider.requests)) == (True, 1)


@pytest.mark.parametrize(
    ("host", "name"),
    [
        ("example.openai.azure.com", "max_completion_tokens"),
        ("example.services.ai.azure.com", "max_completion_tokens"),
        ("api.openai.com", "max_completion_tokens"),
        ("localhost", "max_tokens"),
    ],
)
def test_the_caps_first_name_follows_the_host(host, name):
    assert OutputCap(f"https://{host}/v1").name == name


def test_a_trace_of_an_earlier_release_is_still_the_same_trial(tmp_path):
    (trial,) = sweep(tmp_path, "single_agent", "task_01", trials=1, max_steps=9).trials
    events = read(trial.path)
    assert {call["messages_are"] for call in payloads(events, "llm_call")} == {"history"}
    earlier = trial.path.read_text().replace(',"messages_are":"history"', "")
    trial.path.write_text(earlier.replace(',"max_steps":9', ""))

    (again,) = sweep(tmp_path, "single_agent", "task_01", trials=1, max_steps=9).trials

    assert (again.reused, list(tmp_path.iterdir())) == (True, [trial.path])
