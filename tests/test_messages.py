"""The `messages` view: each thing said, once."""

import pytest
from new_stores import empty_store
from traces import SAMPLES, Trace, rows, write_jsonl

ROLES = {"s": "system", "u": "user", "a": "assistant", "t": "tool"}
LONG = "The draft is ready, and it covers all three of the chapters."


def said(text):
    """ "s:Rules|u:Hi" as pairs of role and text."""
    return [(ROLES[each[0]], each[2:]) for each in text.split("|") if each]


def call(trace, agent, sent, reply, sense="history", **response):
    messages = [{"role": role, "content": text} for role, text in said(sent)]
    event = trace.add("llm_call", agent, messages=messages, messages_are=sense)
    if reply is None:
        trace.add("error", event, message="Rate limit")
    else:
        trace.add("llm_response", event, text=reply, **response)
    return event


# What the view should hold, and the calls as (agent, what it was sent, its reply).
HISTORIES = {
    "growing": (
        "s:Rules|u:Hi|a:Hello|u:yes|a:ok|u:yes|a:ok|u:yes|a:Bye",
        ("A", "s:Rules|u:Hi", "Hello"),
        ("A", "s:Rules|u:Hi|a:Hello|u:yes", "ok"),
        ("A", "s:Rules|u:Hi|a:Hello|u:yes|a:ok|u:yes", "ok"),
        ("A", "s:Rules|u:Hi|a:Hello|u:yes|a:ok|u:yes|a:ok|u:yes", "Bye"),
    ),
    "retried": (
        "u:Hi|a:Hello|u:More|u:Shorter|a:Less",
        ("A", "u:Hi", None),
        ("A", "u:Hi", "Hello"),
        ("A", "u:Hi|a:Hello|u:More", None),
        ("A", "u:Hi|a:Hello|u:More|u:Shorter", "Less"),
    ),
    "sampled twice": (
        "s:Rules|u:Hi|a:One|a:Two",
        ("A", "s:Rules|u:Hi", "One"),
        ("A", "s:Rules|u:Hi", "Two"),
    ),
    "window": (
        "s:Rules|u:Hi|a:ok|u:yes|a:ok|u:yes|a:ok|u:no|a:Bye",
        ("A", "s:Rules|u:Hi", "ok"),
        ("A", "s:Rules|a:ok|u:yes", "ok"),
        ("A", "s:Rules|a:ok|u:yes", "ok"),
        ("A", "s:Rules|u:yes|a:ok|u:no", "Bye"),
    ),
    "window without replies": (
        "u:1|u:2|a:x|u:3|a:y|u:1|a:z",
        ("A", "u:1|u:2", "x"),
        ("A", "u:2|u:3", "y"),
        ("A", "u:3|u:1", "z"),
    ),
    "summarised": (
        "u:Hi|a:Hello|u:More|a:Much|u:So far|u:Next|a:End",
        ("A", "u:Hi", "Hello"),
        ("A", "u:Hi|a:Hello|u:More", "Much"),
        ("A", "u:So far|a:Much|u:Next", "End"),
    ),
    "reply reworded in the history": (
        "u:Hi|a:Hello|u:More|a:Much",
        ("A", "u:Hi", "Hello"),
        ("A", "u:Hi|a:Thought: Hello|u:More", "Much"),
    ),
    "shared by peers": (
        "s:Sell|u:Hi|a:Ask B|s:Bill|a:Paid?|u:yes|a:Back to A|a:Bye",
        ("A", "s:Sell|u:Hi", "Ask B"),
        ("B", "s:Bill|u:Hi|a:Ask B", "Paid?"),
        ("B", "s:Bill|u:Hi|a:Ask B|a:Paid?|u:yes", "Back to A"),
        ("A again", "s:Sell|u:Hi|a:Ask B|a:Paid?|u:yes|a:Back to A", "Bye"),
    ),
    "group chat": (
        f"u:Write|a:{LONG}|s:Review|a:Good",
        ("A", "u:Write", LONG),
        ("B", f"s:Review|u:Write|u:{LONG}", "Good"),
    ),
    "parallel workers": (
        "s:Work|u:Count|a:Ready|s:Work|u:Count|a:Ready|u:Go|a:3|u:Go|a:4",
        ("A", "s:Work|u:Count", "Ready"),
        ("B", "s:Work|u:Count", "Ready"),
        ("A", "s:Work|u:Count|a:Ready|u:Go", "3"),
        ("B", "s:Work|u:Count|a:Ready|u:Go", "4"),
    ),
    "given an earlier conversation": (
        "u:yes|s:Earlier|u:yes|a:Now",
        ("A", "u:yes|a:Earlier|u:yes", "Now"),
    ),
    "results that no tool event holds": (
        "u:Hi|a:|t:42|a:|t:42|a:Done",
        ("A", "u:Hi", ""),
        ("A", "u:Hi|a:|t:42", ""),
        ("A", "u:Hi|a:|t:42|a:|t:42", "Done"),
    ),
    "only the news": (
        "u:yes|a:ok|u:yes|a:ok",
        ("A", "u:yes", "ok", "new"),
        ("A", "a:ok|u:yes", "ok", "new"),
    ),
    "news that does not say so": (
        "u:yes|a:ok|u:yes|a:ok|u:no|a:ok",
        ("A", "u:yes", "ok", None),
        ("A", "u:yes", "ok", None),
        ("A", "u:no", "ok", None),
    ),
    "a history that does not say so": (
        "u:yes|a:ok|u:yes|a:ok",
        ("A", "u:yes", "ok", None),
        ("A", "u:yes|a:ok|u:yes", "ok", None),
    ),
}


def history(name):
    trace, agents = Trace(name, prompt=None), {}
    for agent, *request in HISTORIES[name][1:]:
        agents[agent] = agents.get(agent) or trace.agent(agent)
        call(trace, agents[agent], *request)
    return trace


def delegated():
    trace = Trace("delegated", prompt="Plan")
    boss = trace.agent("boss", prompt="Plan")
    request = [{"id": "c", "name": "ask_clerk", "arguments": {}}]
    call(trace, boss, "u:Plan", "", reasoning="Delegate.", tool_calls=request)
    clerk = trace.worker(boss, "clerk", "Look")
    trace.tool(clerk, "search", result="No index", error=True)
    trace.report_back(clerk, "Nothing")
    call(trace, boss, "u:Plan|a:|t:Nothing", "Sorry")
    trace.finish(boss, "Sorry")
    return trace


def observed():
    trace = Trace("observed", prompt=None)
    agent = trace.agent()
    call(trace, agent, "u:Ask", "ask()")
    trace.tool(agent, "ask", result="yes")
    call(trace, agent, "u:Ask|a:ask()|u:Observation: yes", "Sure?")
    call(trace, agent, "u:Ask|a:ask()|u:Observation: yes|a:Sure?|u:yes", "Good")
    return trace


def answered():
    trace = Trace("answered", prompt=None)
    submit = [{"name": "submit", "arguments": {"answer": "Two"}}]
    for answer, requests in (("One", None), ("Two", submit), ("Gave up", submit)):
        agent = trace.agent()
        call(trace, agent, "", "", tool_calls=requests)
        trace.finish(agent, answer)
    return trace


def without_calls():
    trace = Trace("without calls", prompt="Plan")
    boss = trace.agent("boss", prompt="Plan")
    for name in ("one", "two"):
        trace.report_back(trace.worker(boss, name, "Count"), "3")
    trace.finish(boss, "Six in all")
    return trace


def format_version_1():
    """As the chat reader wrote it before events had `messages_are`."""
    news = [{"role": "system", "content": "Hurry"}, {"role": "user", "content": "yes"}]
    events = [
        ("run_start", None, {}),
        ("agent_start", "0", {"name": "assistant", "prompt": "yes"}),
        ("llm_call", "1", {"messages": news}),
        ("llm_response", "2", {"text": "ok"}),
        ("llm_call", "1", {"messages": news}),
        ("llm_response", "4", {"text": "ok"}),
        ("messages", "1", {"messages": news[1:]}),
        ("agent_finish", "1", {"final_output": "ok"}),
    ]
    return [
        {"event_id": str(seq), "parent_event_id": parent, "event_type": kind, "payload": payload}
        | {"metadata": {"run_id": "version 1", "seq": seq}}
        for seq, (kind, parent, payload) in enumerate(events)
    ]


def odd():
    trace = Trace("odd", prompt=None)
    agent = trace.agent()
    for messages in ("A bare prompt", {"role": "user", "content": 7}, [None, {"role": []}], 0):
        trace.add("llm_call", agent, messages=messages)
    return trace


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    traces = [*map(history, HISTORIES), delegated(), without_calls(), format_version_1()]
    traces += [observed(), answered(), odd()]
    events = [event for trace in traces for event in trace]
    with empty_store() as store:
        store.ingest([write_jsonl(tmp_path_factory.mktemp("said") / "all.jsonl", events), SAMPLES])
        yield store


def messages(store, run, columns="role, text"):
    return rows(store, f"select {columns} from messages where run_id = '{run}' order by seq")


@pytest.mark.parametrize("name", HISTORIES)
def test_what_a_call_repeats_is_not_said_again(store, name):
    assert messages(store, name) == said(HISTORIES[name][0])


def test_each_row_points_at_its_event_and_agent(store):
    columns = (
        "role, text, event_id, agent_id, reasoning, tool_calls ->> '$[0].id', tool_name, failed"
    )
    assert messages(store, "delegated", columns) == [
        ("user", "Plan", "e2", "e1", None, None, None, None),
        ("assistant", "", "e2", "e1", "Delegate.", "c", None, None),
        ("user", "Look", "e5", "e5", None, None, None, None),
        ("tool", "No index", "e6", "e5", None, None, "search", True),
        ("tool", "Nothing", "e4", "e1", None, None, "ask_clerk", False),
        ("assistant", "Sorry", "e10", "e1", None, None, None, None),
    ]


def test_what_only_a_start_or_a_finish_holds_still_shows(store):
    assert messages(store, "without calls") == said("u:Plan|u:Count|t:3|u:Count|t:3|s:Six in all")
    assert messages(store, "without calls", "speaker")[-1] == ("final answer",)


def test_a_result_that_is_passed_on_as_a_user_s_text_shows_once(store):
    assert messages(store, "observed") == said("u:Ask|a:ask()|t:yes|a:Sure?|u:yes|a:Good")


def test_an_answer_is_the_text_of_a_last_reply_that_has_none(store):
    assert messages(store, "answered") == said("a:One|a:Two|a:|s:Gave up")


def test_a_stored_transcript_keeps_its_sense(store):
    assert messages(store, "version 1") == said("s:Hurry|u:yes|a:ok|s:Hurry|u:yes|a:ok|u:yes")


def test_messages_that_are_no_list_of_messages_are_still_read(store):
    assert messages(store, "odd") == said("u:A bare prompt|u:7")


def test_there_is_one_assistant_row_for_each_answered_call(store):
    replies = rows(store, "select run_id, event_id from messages where role = 'assistant'")
    answered = "select run_id, event_id from llm_calls where not failed and run_id <> 'odd'"
    assert len(replies) > 300
    assert sorted(replies) == sorted(rows(store, answered))
