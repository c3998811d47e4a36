"""What went wrong or was wasted in runs with no grades."""

import json

from shared_store import ingested
from span_traces import Spans
from traces import Trace, jsonl, rows

# At list price, a million tokens cost $3, $3.75 to write to the cache, and $0.30 to read from it.
MODEL = "claude-sonnet-4-5"
TRACEBACK = 'Traceback (most recent call last):\n  File "{}", line 3\n    run()\nKeyError: {!r}'
LIKE_ERRORS = {
    "Order … was not found": ["Order A-1042 was not found", "Order #77 was not found"],
    "the shop is closed": ["shop.api.Closed: the shop is closed", "Error: the shop is closed"],
    "No booking …": ["No booking QWERTZ", "No booking 9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d"],
    "ls: cannot access …: No such file or directory": [
        "Exit code 2\nls: cannot access 'my notes': No such file or directory",
        "Exit code 1\nsrc\nls: cannot access '/tmp/x.py': No such file or directory",
    ],
    "Cannot open …": ["<tool_use_error>Cannot open ./a/b.txt</tool_use_error>", "Cannot open c.py"],
    "KeyError: …": [TRACEBACK.format("a.py", "tier"), TRACEBACK.format("/b/c.py", "name")],
    "GET … timed out after …": [
        '{"error": {"message": "GET https://a.example/x?y=1 timed out after 30s"}}',
        "GET http://localhost:80 timed out after 2.5s",
    ],
    "exited with an error": [
        "Exit code 1\nthree\nlines",
        "Wall time: 1 s\nProcess exited with code 2",
    ],
}


def with_agent(write):
    trace = Trace()
    write(trace, trace.agent("clerk"))
    return trace


def incidents(store, columns="kind, subject"):
    return rows(store, f"select {columns} from incidents order by all")


@with_agent
def failing(trace, agent):
    for message in (message for alike in LIKE_ERRORS.values() for message in alike):
        trace.tool(agent, "look", {"for": message}, message, error=True)


@ingested(failing)
def test_like_errors_share_a_subject_whatever_their_ids_paths_and_numbers(store):
    counted = rows(store, "select subject, count(*) from incidents group by subject")
    assert dict(counted) == {f"look: {subject}": 2 for subject in LIKE_ERRORS}


@with_agent
def declining(trace, agent):
    trace.llm(agent, 1000, 200, model=MODEL)
    trace.tool(agent, "pay", {}, "The user doesn't want to proceed with this tool use.", error=True)
    trace.add("incident", trace.tool(agent, "mail", {}, "Nein.", error=True), kind="declined")
    trace.tool(agent, "read", {}, "Permission denied", error=True)
    trace.add("incident", agent, kind="interrupted")


@ingested(declining)
def test_a_declined_call_is_no_tool_error_and_each_wastes_its_share_of_the_reply(store):
    assert incidents(store, "kind, subject, event_id, tokens, round(cost_usd, 6), seconds") == [
        ("declined", "mail", "e6", 400, 0.002, None),
        ("declined", "pay", "e4", 400, 0.002, None),
        ("interrupted", None, "e9", None, None, None),
        ("tool_error", "read: Permission denied", "e9", 400, 0.002, 1),
    ]
    assert rows(store, "select tool_errors from runs") == [(3,)]


def test_a_run_that_is_ingested_alone_has_its_waste_priced(load):
    """It has no failed call, and states every cost, so nothing else asks for shares or prices."""
    trace = Trace()
    agent = trace.agent("clerk")

    def reply(sent, cost):
        call = trace.add("llm_call", agent, model=MODEL, messages=[])
        trace.add("llm_response", call, usage={"input": sent, "output": 100}, cost_usd=cost)

    reply(1000, 0.01)
    trace.add("incident", trace.tool(agent, "mail", {}, "Nein."), kind="declined")
    reply(1600, 0.02)
    store = load(trace)
    assert incidents(store, "kind, tokens, cost_usd") == [("declined", 1100, 0.01)]
    assert rows(store, "select tokens, cost_usd from _carried_results") == [(500, 0.0015)]


@with_agent
def caching(trace, agent):
    def call(prompt, read):
        trace.llm(agent, prompt, 0, model=MODEL, cached_input=read, cache_write=prompt - read)

    call(10_000, 0)
    call(12_000, 10_000)
    call(13_000, 2_000)
    call(14_000, 0)
    for event in trace[-2:]:
        event["timestamp"] += 600
    trace.add("incident", agent, kind="compaction", subject="auto")
    call(3_000, 0)
    trace.llm(trace.worker(agent, "helper"), 20_000, 0, model=MODEL, cached_input=0)
    for event in trace[-7:]:
        event["timestamp"] += 600


@ingested(caching)
def test_cache_misses_cost_what_writing_again_adds_and_a_compaction_is_none(store):
    assert incidents(store, "kind, left(subject, 13), tokens, round(cost_usd, 6)") == [
        ("cache_miss", "after a pause", 13_000, 0.04485),
        ("cache_miss", "with no pause", 10_000, 0.0345),
        ("compaction", "auto", 11_000, None),
    ]


@with_agent
def never_caching(trace, agent):
    trace.llm(agent, 5000, cached_input=0)
    trace.llm(agent, 6000, cached_input=0)


@ingested(never_caching)
def test_a_run_that_does_not_use_the_cache_cannot_miss_it(store):
    assert incidents(store) == []


@with_agent
def stumbling(trace, agent):
    trace.llm(agent, error="429 rate limit, retry in 20s")
    trace.add("llm_response", trace.add("llm_call", agent, model="m"), stop_reason="max_tokens")
    for _ in range(4):
        trace.llm(agent, 100, 10)
        trace.tool(agent, "poll", {"job": 1}, "waiting")
    trace.add("ending", trace.root, why="limit", limit="step limit")


@ingested(stumbling)
def test_provider_errors_limits_and_loops(store):
    assert incidents(store, "kind, subject, tokens") == [
        ("cut_off", "output length", None),
        ("cut_off", "step limit", None),
        ("loop", "poll", 330),
        ("provider_error", "m: APIError: … rate limit, retry in …", None),
    ]


def spans(name, write):
    trace = Spans(name)
    write(trace)
    return {f"{name}.jsonl": jsonl(trace.requests)}


def rising(trace):
    chain = trace.add("chain", at=(1, 9), error="index 7 is down")
    trace.add("retriever", under=chain, at=(2, 5), error="index 7 is down")
    tool = trace.tool("fetch", at=(10, 12), error="refused")
    trace.add("GET", under=tool, at=(10, 11), error="ECONNREFUSED")


@ingested(spans("rising", rising))
def test_an_error_counts_once_where_it_arose(store):
    assert incidents(store, "kind, subject, seconds") == [
        ("step_error", "retriever: index … is down", 3),
        ("tool_error", "fetch: refused", 2),
    ]


@with_agent
def crashing(trace, agent):
    trace.llm(agent)
    trace.add("error", agent, error_type="KeyError", message="'tier'")


@ingested(crashing)
def test_an_error_that_ends_the_run_is_an_incident(store):
    assert incidents(store) == [("run_error", "KeyError: …")]


def busy(trace):
    trace.add("retriever", at=(0, 100))
    lead = trace.agent("lead", at=(100, 900))
    call = trace.chat(under=lead, at=(100, 200))
    trace.add("POST", under=call, at=(101, 199))
    trace.tool("quick", under=lead, at=(200, 250))
    trace.tool("slow", under=lead, at=(201, 400))
    short, long = (trace.agent(name, under=lead, at=(400, end)) for name, end in SIDE_BY_SIDE)
    trace.tool("idle", under=short, at=(400, 600))
    trace.tool("first", under=long, at=(400, 500))
    trace.tool("second", under=long, at=(550, 800))


SIDE_BY_SIDE = [("short", 600), ("long", 800)]


@ingested(spans("busy", busy))
def test_the_critical_path_holds_what_was_waited_for_and_adds_up_to_the_run(store):
    calls = {"retriever": 100, "gpt-4o": 100, "slow": 199, "first": 100, "second": 250}
    between = {"request": 100, "lead": 101, "long": 50}
    assert dict(rows(store, "select name, seconds from critical_path")) == calls | between
    assert rows(store, "select duration_s, active_s from runs") == [(1000, 700)]


@ingested(spans("drawn", busy))
def test_the_tree_marks_the_path_and_draws_its_plain_spans(store, cli):
    (run_id,) = store.runs()["run_id"]
    lines = cli("tree", run_id).stdout.splitlines()
    marked = [line.partition("* ")[2].partition("  ")[0] for line in lines[3:-2] if "* " in line]
    assert marked == [
        *("span request", "span retriever", "lead", "model gpt-4o"),
        *("tool slow", "long", "tool first", "tool second"),
    ]
    steps = dict(store.tree(run_id).select("name", "critical_s").rows())
    assert (steps["slow"], steps["quick"], "retriever" in steps) == (199, None, False)


@with_agent
def resting(trace, agent):
    trace.llm(agent)
    trace.tool(agent, "look")
    for event in trace[-2:]:
        event["timestamp"] += 86_400


@ingested(resting)
def test_idle_days_are_no_active_time_and_belong_to_the_agent(store):
    assert rows(store, "select duration_s, active_s from runs") == [(86_405, 2)]
    path = rows(store, "select kind, seconds from critical_path")
    assert dict(path) == {"run": 1, "agent": 86_402, "llm": 1, "tool": 1}


@ingested({"chat.json": json.dumps({"messages": [{"role": "assistant", "content": "Hello."}]})})
def test_without_times_there_is_no_path_and_active_time_is_unknown(store):
    assert rows(store, "select active_s, (select count(*) from critical_path) from runs") == [
        (None, 0)
    ]


def said(role, content, **message):
    return {"type": role, "message": {"role": role, "content": content, **message}}


def noted(kind, **payload):
    return {"timestamp": "2026-03-01T10:00:00Z", "type": kind, "payload": payload}


CLAUDE_LOG = [
    said("user", "Mend the cart."),
    said("assistant", "Looking.", model=MODEL),
    said("user", "[Request interrupted by user]"),
    {"type": "system", "subtype": "compact_boundary", "compactMetadata": {"trigger": "auto"}},
    said("assistant", "API Error: 529 Overloaded", model="<synthetic>")
    | {"isApiErrorMessage": True},
]
CODEX_LOG = [
    noted("session_meta", id="0199aaaa-0000-7000-8000-000000000001", cwd="/shop"),
    noted("response_item", type="function_call", name="exec_command", arguments="{}", call_id="c"),
    noted("event_msg", type="exec_command_end", call_id="c", status="declined"),
    noted("response_item", type="function_call_output", call_id="c", output="not run"),
    noted("event_msg", type="turn_aborted", reason="interrupted"),
    noted("compacted", message=""),
]


@ingested(
    {
        "s.jsonl": jsonl(
            {"sessionId": "s", "uuid": str(n)} | line for n, line in enumerate(CLAUDE_LOG)
        )
    }
)
def test_what_claude_code_records_beside_its_calls(store):
    assert incidents(store) == [
        ("compaction", "auto"),
        ("interrupted", "by the user"),
        ("provider_error", "API Error: … Overloaded"),
    ]


@ingested({"rollout-1.jsonl": jsonl(CODEX_LOG)})
def test_what_codex_records_beside_its_calls(store):
    assert incidents(store) == [
        ("compaction", None),
        ("declined", "exec_command"),
        ("interrupted", "by the user"),
    ]


@with_agent
def refused(trace, agent):
    for message in ("Rate limit reached for 3 keys", "The server is overloaded"):
        trace.llm(agent, error=f"Error code: 429 - { {'error': {'message': message, 'code': 7}} }")


@ingested(refused)
def test_a_providers_message_is_taken_out_of_its_object(store):
    assert [subject.partition("code: … - ")[2] for _, subject in incidents(store)] == [
        "Rate limit reached for … keys",
        "The server is overloaded",
    ]


@with_agent
def failing_after_a_miss(trace, agent):
    trace.llm(agent, 10_000, 0, model=MODEL, cached_input=0, cache_write=10_000)
    trace.llm(agent, 10_000, 0, model=MODEL, cached_input=0, cache_write=10_000)
    trace.tool(agent, "look", {}, "No such order", error=True)


@ingested(failing_after_a_miss)
def test_a_failed_call_is_not_blamed_for_a_cache_miss(store):
    assert incidents(store, "kind, round(cost_usd, 6)") == [
        ("cache_miss", 0.0345),
        ("tool_error", 0.003),
    ]


def served(trace):
    trace.add("wait for hang-up", at=(1, 999))
    handler = trace.add("handler", at=(2, 3))
    trace.chat(under=handler, at=(10, 960))
    trace.add("GET", {"http.status_code": 404}, at=(0, 1), error="")
    trace.describe_root({"user.id": 7})
    trace.add("a", {"gen_ai.conversation.id": "first"}, at=(4, 4))
    trace.add("b", {"gen_ai.conversation.id": "second"}, at=(5, 5))


@ingested(spans("served", served))
def test_a_span_that_only_waits_for_the_agents_does_not_hide_them(store):
    path = dict(rows(store, "select name, seconds from critical_path where kind <> 'agent'"))
    assert path == {"gpt-4o": 950, "handler": 1, "GET": 1}
    assert incidents(store) == [("step_error", "GET: HTTP … Not Found")]
    assert json.loads(store.runs()["labels"][0]) == {"session_id": "first", "user_id": "7"}


def wrapped(trace):
    request = trace.add("request", under=trace.chat(at=(0, 100)), at=(1, 99))
    trace.tool("inner", under=request, at=(10, 90))


@ingested(spans("wrapped", wrapped))
def test_a_tool_that_runs_inside_a_model_call_keeps_its_time(store):
    path = rows(store, "select name, seconds from critical_path where kind in ('llm', 'tool')")
    assert dict(path) == {"gpt-4o": 20, "inner": 80}


@with_agent
def copying(trace, agent):
    worker = trace.worker(agent, "summariser")
    trace.llm(agent, model="lead")
    trace.llm(worker, model="helper")
    trace.report_back(worker)
    trace.finish(agent)


@ingested(copying)
def test_a_sub_agent_is_not_waited_for_before_its_first_step(store):
    path = rows(store, "select name, seconds from critical_path where kind = 'llm'")
    assert dict(path) == {"lead": 1, "helper": 1}


@ingested(caching)
def test_the_context_grows_until_it_is_compacted(store, cli):
    assert store.context("r1").select("agent", "kind", "growth", "cache_miss").rows() == [
        ("clerk", "call", None, False),
        ("clerk", "call", 2000, False),
        ("clerk", "call", 1000, True),
        ("clerk", "call", 1000, True),
        ("clerk", "compaction", None, None),
        ("clerk", "call", -11_000, False),
        ("helper", "call", None, False),
    ]
    assert "(compaction)" in cli("context", "r1").stdout


def block(role, second, **content):
    line = said(role, [content], id="msg_01EmKCTGA88TYu4RzLxm2E5i", model=MODEL)
    return line | {
        "sessionId": "p",
        "uuid": str(second),
        "timestamp": f"2026-03-01T10:00:0{second}Z",
    }


STREAMED_LOG = [
    block("assistant", 1, type="tool_use", id="a", name="Read", input={}),
    block("user", 3, type="tool_result", tool_use_id="a", content="x"),
    block("assistant", 4, type="tool_use", id="b", name="Grep", input={}),
    block("user", 9, type="tool_result", tool_use_id="b", content="y"),
]


@ingested({"p.jsonl": jsonl(STREAMED_LOG)})
def test_claude_codes_tools_start_while_the_reply_goes_on(store):
    timed = rows(store, "select tool_name, duration_s from tool_calls")
    assert dict(timed) == {"Read": 2, "Grep": 5}


@with_agent
def keeping_files(trace, agent):
    call = trace.tool(agent, "bash", {"command": "touch new.py; ls"}, "Nein.")
    trace.add("incident", call, kind="declined")


@ingested(keeping_files)
def test_a_declined_command_changes_no_file(store):
    assert rows(store, "select kind, failed from actions where seq = 1") == [("create", True)]
    assert rows(store, "from changed_files") == []
