"""Invented runs for the tests of reading code, time and incidents."""

from coding_runs import coding_run, diff, edit, sh
from library_talks import Talk, action
from span_traces import Spans
from traces import Trace, jsonl

OLD, NEW = '{\n  "name": "shop",\n  "retries": "3"\n}', '{\n  "name": "shop",\n  "retries": 3\n}'
WRITTEN = '{"a": [1,\n\n    2.50], "b": "<i>"}'
UNFENCED = {
    "session": ">>> total(*args, **kwargs)\n>>> 2",
    "comment": "# Add the tax\ntotal = net * 1.2",
    "comment above": "# Add the tax\n\ndef gross(net):\n    return net * 1.2",
    "diff": "- Old words\n+ New words",
}
SIGNS = "Call f(*args) and g(*rest) on *.py in src/* with a**2 + b**2."
MEANT = "# Plan\n\n- **Read** it\n- *Mend* it\n\n> So they say."


def mending():
    return coding_run(
        "mending",
        ("Read", {"file_path": "shop.json"}, OLD),
        edit("shop.json", OLD, NEW),
        ("Write", {"file_path": "data.json", "content": WRITTEN}),
        sh("sed -i 's/slow_sum/fast_sum/' cart.py"),
        sh("pytest", "FAILED tests/test_cart.py::test_sum\n=== 1 failed in 0.1s ===", True),
        patch=diff("shop.json", OLD + "\n", NEW + "\n") + diff("setup.cfg", "a\n", "b\n"),
        prompt="<open_file>cart.py</open_file>\nMake retries a number.",
    )


def writing():
    talk = Talk("writing")
    for text in (*UNFENCED.values(), SIGNS, MEANT):
        talk.says(text)
    return talk.ends(None)


def renewing(name, loans, passed=False):
    """With no `loans`, the clerk gives up before it has made any call."""
    talk = Talk(name, task="renew")
    talk.says("I can help with your loans. What is your card number?")
    talk.hears("I lost my card. It is about L-204 and L-306.")
    if loans:
        talk.calls("get_member", member_id="M-17")
        talk.calls("renew_loans", loans=[{"id": "L-204", "weeks": 2}, {"id": loans, "weeks": 2}])
    talk.says("Your loans are renewed." if loans else "Without a card I cannot touch your loans.")
    wanted = [{"id": "L-204", "weeks": 2}, {"id": "L-306", "weeks": 2}]
    return talk.expects(action("renew_loans", changes=True, loans=wanted)).ends(passed)


def growing():
    """Its fourth call misses the cache, and it is compacted after its eighth."""
    trace = Trace("growing", "Tidy the attic.", labels={"title": "Attic clean-up"})
    agent = trace.agent("tidier")
    for call, size in enumerate([*range(1000, 9000, 1000), 1500, 2500, 3500], start=1):
        cached = 0 if call in (1, 4) else size - 1000
        trace.llm(agent, size, text=f"Box {call}.", model="claude-sonnet-4-5", cached_input=cached)
        if call == 2:
            trace.add("incident", trace.tool(agent, "burn", {}, "No.", True), kind="declined")
        if call == 8:
            trace.add("incident", agent, kind="compaction", subject="auto")
    trace.finish(agent, None)
    return trace


def retrieving():
    """The run waits 40 s for the retriever. The audit runs beside it, and fails early."""
    spans = Spans("retrieving")
    spans.requests.clear()
    spans.root = spans._add("request", {}, None, (0, 50), "app")["spanId"]
    agent = spans.agent("librarian", at=(1, 50))
    chain = spans.add("answer chain", under=agent, at=(2, 49))
    spans.add("retrieve", under=chain, at=(3, 43))
    spans.add("audit", under=chain, at=(3, 5), error="no quorum")
    spans.chat(under=chain, at=(44, 48))
    return spans


def notified():
    said = [
        "<system-reminder>Be brief.</system-reminder>",
        "<ide_opened_file>a.py</ide_opened_file>\nRename it.",
        "<task-notification>\n<task-id>b1</task-id>\n</task-notification>\nRead its output.",
        "[Request interrupted by user]",
    ]
    answer = {"id": "msg_1", "role": "assistant", "model": "m", "content": "Done."}
    messages = [*({"role": "user", "content": text} for text in said), answer]
    about = {"sessionId": "notified", "timestamp": "2026-03-01T10:00:00Z"}
    return jsonl(
        about | {"type": message["role"], "uuid": f"u{n}", "message": message}
        for n, message in enumerate(messages)
    )


def write_all(folder):
    (folder / "notified.jsonl").write_text(notified())
    (folder / "spans.jsonl").write_text(jsonl(retrieving().requests))
    typed = [
        Talk(name, task="typed").calls("set", retries=value).ends(None)
        for name, value in (("text", "3"), ("number", 3))
    ]
    uncached = Trace("uncached")
    agent = uncached.agent("talker")
    for _ in range(10):
        uncached.llm(agent)
    traces = [
        *(mending(), writing(), growing(), uncached, *typed),
        *(
            renewing("gave-up", None),
            renewing("mistook", "L-305"),
            renewing("right", "L-306", True),
        ),
        coding_run(
            "busy", *(sh(f"cat {n}.py") for n in range(249)), edit("a.py", "x", "y\n" * 10**5)
        ),
    ]
    (folder / "events.jsonl").write_text(jsonl(event for trace in traces for event in trace))
    return sorted(folder.glob("*.jsonl"))
