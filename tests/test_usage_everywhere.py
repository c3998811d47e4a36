"""A provider's usage counts the same in a transcript, in a span and through the recorder.

Each case draws what a call really used, and writes that as its provider documents it.
"""

import json
import random
from typing import NamedTuple

import anthropic
import openai
import pytest
from new_stores import empty_store
from providers import KEY, Provider, Raw
from span_traces import Spans
from traces import write_jsonl

import tracekit


class Used(NamedTuple):
    fresh: int
    read: int
    written: int
    said: int
    thought: int

    @property
    def sent(self):
        return self.fresh + self.read + self.written

    @property
    def made(self):
        return self.said + self.thought


def chat(used):
    return {
        "prompt_tokens": used.sent,
        "completion_tokens": used.made,
        "total_tokens": used.sent + used.made,
        "prompt_tokens_details": {"cached_tokens": used.read, "cache_write_tokens": used.written},
        "completion_tokens_details": {"reasoning_tokens": used.thought},
    }


def responses(used):
    return {
        key.replace("prompt", "input").replace("completion", "output"): count
        for key, count in chat(used).items()
    }


def messages(used):
    return {
        "input_tokens": used.fresh,
        "output_tokens": used.made,
        "cache_read_input_tokens": used.read,
        "cache_creation_input_tokens": used.written,
    }


def compacted(used):
    summary = {"input_tokens": used.fresh // 2, "output_tokens": used.said // 2}
    reply = {key: count - summary.get(key, 0) for key, count in messages(used).items()}
    return reply | {"iterations": [summary | {"type": "compaction"}, reply | {"type": "message"}]}


def reasoning_beside(used):
    return chat(used) | {"completion_tokens": used.said}


def reasoning_in_the_total(used):
    return reasoning_beside(used) | {"completion_tokens_details": None}


def cache_in_the_total(used):
    counts = {"prompt_tokens": used.fresh, "completion_tokens": used.made}
    return counts | {"total_tokens": used.sent + used.made}


def as_text(used):
    return {key: str(count) for key, count in messages(used).items()}


# Dollars a million: input, cache read, cache write, output.
RATES = (3, 0.3, 3.75, 15)
PROVIDERS = [
    ("gpt-5", "chat", chat),
    ("gpt-5", "responses", responses),
    ("claude-sonnet-4-5", "messages", messages),
    ("claude-sonnet-4-5", "messages", compacted),
    ("claude-sonnet-4-5", "messages", as_text),
    ("claude-sonnet-4-5", "chat", cache_in_the_total),
    ("grok-4", "chat", reasoning_beside),
    ("gemini-2.5-pro", "chat", reasoning_in_the_total),
]


def drawn_cases():
    chance = random.Random(20)
    for number in range(96):
        model, api, spell = PROVIDERS[number % len(PROVIDERS)]
        fresh, said = (chance.randint(1, 10 ** chance.randint(1, 5)) for _ in range(2))
        read, written, thought = (chance.choice([0, chance.randint(1, 9999)]) for _ in range(3))
        used = Used(fresh, read, written, said, thought)
        yield f"{spell.__name__}-{number}", model, api, spell(used), used


CASES = list(drawn_cases())


def flat(usage, prefix="usage."):
    for key, value in usage.items():
        if key == "iterations":
            yield from flat(value[0], "anthropic.usage.compaction.")
        elif isinstance(value, dict):
            yield from flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def record(folder):
    recorder, said = tracekit.Recorder(folder), [{"role": "user", "content": "Hello."}]
    with Provider() as provider:
        gpt = recorder.wrap(openai.OpenAI(base_url=provider.url, api_key=KEY))
        claude = recorder.wrap(anthropic.Anthropic(base_url=provider.origin, api_key=KEY))
        for name, model, api, usage, _ in CASES:
            provider.script = lambda _, body={"model": model, "usage": usage}: Raw(200, body)
            with recorder.run(task=name, architecture="recorder"):
                if api == "chat":
                    gpt.chat.completions.create(model=model, messages=said)
                elif api == "responses":
                    gpt.responses.create(model=model, input=said)
                else:
                    claude.messages.create(model=model, messages=said, max_tokens=9)


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    folder, chats, spans = tmp_path_factory.mktemp("usage"), [], []
    record(folder / "logs")
    for name, model, _, usage, _ in CASES:
        turns = [{"role": "user", "content": "Hello."}, {"role": "assistant", "usage": usage}]
        chats.append({"task": name, "model": model, "messages": turns})
        for way, stated in (("object", {"usage": json.dumps(usage)}), ("keys", dict(flat(usage)))):
            trace = Spans(name + way)
            trace.describe_root({"tracekit.task": name})
            trace.chat(None, None, stated | {"gen_ai.request.model": model})
            spans += trace.requests
    write_jsonl(folder / "logs/chats.jsonl", chats)
    write_jsonl(folder / "logs/spans.jsonl", spans)
    rates = "input = {}\ncached_input = {}\ncache_write = {}\noutput = {}\n".format(*RATES)
    models = {model for model, _, _ in PROVIDERS}
    (folder / "prices.toml").write_text("".join(f'[model."{each}"]\n{rates}' for each in models))
    with empty_store() as store:
        store.ingest(folder / "logs", prices=folder / "prices.toml")
        return store.sql("select task, input_tokens, output_tokens, cost_usd from runs").rows()


def test_every_way_gives_what_the_call_used(counted):
    for name, _, _, _, used in CASES:
        # A total alone does not say which part of it the cache held.
        is_split = not name.startswith("cache_in_the_total")
        parts = (*used[:3], used.made) if is_split else (used.sent, 0, 0, used.made)
        cost = sum(count * rate for count, rate in zip(parts, RATES, strict=True)) / 1e6
        expected = (name, used.sent, used.made, pytest.approx(cost))
        assert [row for row in counted if row[0] == name] == [expected] * 4
