"""The logs of OpenHands, OpenCode, Gemini CLI, Copilot CLI, Cline, pi and `codex exec`."""

import json
import sqlite3
from contextlib import closing

import coder_logs as logs
import pytest
from coder_logs import MODEL, copilot, hands, hands_call, hands_sees, ms, pi_reply, sdk, texts
from new_stores import empty_store
from shared_store import ingested
from traces import jsonl, rows

FIGURES = """select llm_calls, input_tokens, cached_input_tokens, output_tokens, tool_calls,
    tool_errors, delegations from runs order by all"""


def incidents(store):
    found = rows(store, "select kind from incidents where kind <> 'cache_miss' order by kind")
    return " ".join(kind for (kind,) in found)


def actions(store):
    return rows(store, "select kind, paths from actions order by all")


def one(store, columns):
    (row,) = rows(store, f"select {columns} from runs")
    return row


def warnings(store):
    return [kind for (kind,) in rows(store, "select kind from warnings order by kind")]


def changed(line, **fields):
    return line | {"message": line["message"] | fields}


def pi_session(name):
    edit = {"path": "a.py", "edits": [{"oldText": "x", "newText": "y"}]}
    return [
        logs.pi_header(name),
        logs.pi_message(1, "user", content="Go."),
        pi_reply(3, name, edit=edit),
        logs.pi_message(4, "toolResult", toolCallId="c3", content="No match.", isError=True),
        logs.pi_message(5, "bashExecution", command="rm a.py", output=""),
        pi_reply(7, name),
    ]


UNUSED = {"content": [], "usage": {"input": 0, "output": 0}}
PI_TROUBLE = [
    {"type": "compaction", "timestamp": logs.iso(8), "summary": "So far."},
    changed(pi_reply(9), stopReason="aborted", **UNUSED),
    changed(pi_reply(11), stopReason="error", errorMessage="529 overloaded", **UNUSED),
]


@ingested({"a.jsonl": jsonl(pi_session("pi-1") + PI_TROUBLE)})
def test_pi_counts_the_cache_as_input_and_not_the_users_own_commands(store):
    assert rows(store, FIGURES) == [(3, 200, 160, 10, 1, 1, 0)]
    assert one(store, "cost_usd, outcome, architecture") == (0.5, "incomplete", f"{MODEL} (pi)")
    assert incidents(store) == "compaction interrupted provider_error tool_error"
    assert actions(store) == [("edit", ["a.py"])]


PI_FORK = [logs.pi_header("pi-3", 20, parentSession="b"), *pi_session("pi-2")[1:], pi_reply(22)]


@ingested({"a-fork.jsonl": jsonl(PI_FORK), "b.jsonl": jsonl(pi_session("pi-2"))})
def test_a_fork_of_pi_counts_only_its_own_calls(store):
    assert rows(store, "select llm_calls from runs order by all") == [(1,), (2,)]


def pi_output(name):
    header, *lines = pi_session(name)
    stages = ("message_start", "message_end")
    return [header, *({"type": s, "message": line["message"]} for line in lines for s in stages)]


@ingested({"a.jsonl": jsonl(pi_session("pi-4")), "out.jsonl": jsonl(pi_output("pi-4"))})
def test_what_pi_prints_is_the_same_run_as_its_session(store):
    assert rows(store, FIGURES) == [(2, 200, 160, 10, 1, 1, 0)]


def copilot_session(name):
    done = "tool.execution_complete"
    return [
        logs.copilot_start(name),
        copilot("user.message", content="Go."),
        logs.copilot_reply("m1", 5, task={"prompt": "Look."}),
        copilot("subagent.started", "m1", toolCallId="m1", agentName="explore"),
        logs.copilot_reply("m2", 5, "m1", bash={"command": "cat a.py"}),
        copilot(done, "m1", toolCallId="m2", result={"content": "<exited with exit code 1>"}),
        copilot(done, toolCallId="m1", success=True, result={"content": "Seen."}),
        logs.copilot_reply("m3", 5, create={"path": "b.py", "file_text": "x"}),
        copilot(done, toolCallId="m3", success=False, error={"message": "No.", "code": "rejected"}),
        copilot("abort", reason="user initiated"),
        copilot("session.compaction_complete", success=True),
        logs.copilot_end(3, 300, 15),
    ]


@ingested({"events.jsonl": jsonl(copilot_session("co-1"))})
def test_copilot_takes_its_input_from_the_closing_total(store):
    assert rows(store, FIGURES) == [(3, 300, 150, 15, 2, 2, 1)]
    # 150 fresh at $3, 150 cached at $0.30 and 15 written at $15 a million, not its 3 "requests".
    assert one(store, "round(cost_usd, 6)") == (0.00072,)
    assert incidents(store) == "compaction declined interrupted tool_error"
    assert (actions(store), warnings(store)) == ([("create", ["b.py"]), ("read", ["a.py"])], [])


def resumed(name, *ending):
    chunk = copilot("assistant.message", messageId="m5", content="More.", chunkIndex=1)
    more = [copilot("session.resume"), logs.copilot_reply("m4", 5), chunk, *ending]
    return {"events.jsonl": jsonl(copilot_session(name) + more)}


@pytest.mark.parametrize(
    ("trace", "sent"),
    [
        (resumed("co-2", logs.copilot_end(1, 100, 5)), 400),
        (resumed("co-3", logs.copilot_end(4, 400, 20)), 400),
        (resumed("co-4"), None),
    ],
)
@ingested()
def test_a_resumed_copilot_session_counts_each_stretch_once(store, trace, sent):
    assert (one(store, "llm_calls, input_tokens, output_tokens"), warnings(store)) == (
        (4, sent, 20),
        [],
    )


def gemini_chat(name):
    failing = logs.gemini_call("c1", "run_shell_command", output="Exit Code: 2", command="cat a.py")
    refused = logs.gemini_call("c2", "write_file", "cancelled", "User did not allow", file_path="b")
    return [
        logs.gemini_header(name),
        logs.gemini_says("user", [{"text": "<session_context>"}]),
        logs.gemini_says("user", [{"text": "Go."}], 1),
        logs.gemini_reply("r1", 2),
        logs.gemini_reply("r1", 2, failing, refused),
        logs.gemini_says("user", failing["result"], 3),
        logs.gemini_says("info", "Request cancelled.", 4),
        {"$rewindTo": "r1"},
        {"$set": {"messages": [logs.gemini_says("gemini", "Got it.", 5)]}},
        logs.gemini_reply("r2", 6, logs.gemini_call("c3", "investigator") | {"agentId": "sub"}),
    ]


GEMINI_WORKER = [logs.gemini_header("sub", kind="subagent"), logs.gemini_reply("r3", 7)]
GEMINI_EARLIER = logs.gemini_header("ge-1", messages=gemini_chat("")[1:5])


@ingested(
    {
        "p/chats/session-ge-1.jsonl": jsonl(gemini_chat("ge-1")),
        "p/chats/session-ge-1.json": json.dumps(GEMINI_EARLIER, indent=1),
        "p/chats/ge-1/sub.jsonl": jsonl(GEMINI_WORKER),
        "p/.project_root": "/w\n",
    }
)
def test_gemini_counts_each_reply_once_with_its_thoughts_and_what_was_rewound(store):
    assert rows(store, FIGURES) == [(3, 300, 120, 24, 2, 2, 1)]
    assert one(store, "labels ->> 'project'") == ("/w",)
    assert (incidents(store), warnings(store)) == ("declined interrupted tool_error", [])


@ingested({"all.jsonl": jsonl(gemini_chat("ge-4")[:5] + gemini_chat("ge-5")[:4])})
def test_geminis_chats_stay_apart_in_one_file(store):
    assert rows(store, "select llm_calls, tool_calls from runs order by all") == [(1, 0), (1, 2)]


def gemini_output(name):
    stats = {"input_tokens": 200, "output_tokens": 10, "total_tokens": 216, "cached": 80}
    events = [
        {"type": "init", "session_id": name, "model": "gemini-2.5-pro"},
        {"type": "message", "role": "assistant", "content": "Let me ", "delta": True},
        {"type": "tool_use", "tool_name": "glob", "tool_id": "c1", "parameters": {}},
        {"type": "tool_result", "tool_id": "c1", "status": "success"},
        {"type": "message", "role": "assistant", "content": "Done.", "delta": True},
        {"type": "result", "status": "success", "stats": stats},
    ]
    return [event | {"timestamp": logs.iso(n)} for n, event in enumerate(events)]


@ingested({"out.jsonl": "Loaded cached credentials.\n" + jsonl(gemini_output("ge-2"))})
def test_geminis_stream_has_only_a_total(store):
    assert rows(store, FIGURES) == [(2, 200, 80, 16, 1, 0, 0)]


def opencode_sessions(name):
    started = {"metadata": {"sessionId": f"{name}w"}}
    task = logs.opencode_tool("c1", "task", 1, {"subagent_type": "explore"}, **started)
    refusal = {"status": "error", "error": "The user rejected permission to use this tool."}
    main = logs.opencode_session(
        name,
        logs.opencode_prompt({"id": "prt_1", "type": "compaction"}),
        logs.opencode_reply(f"a{name}", 1, task),
        logs.opencode_reply(f"b{name}", 5, logs.opencode_tool("c2", "bash", 5, **refusal)),
        logs.opencode_reply(f"c{name}", 9, error={"name": "MessageAbortedError"}),
    )
    failing = logs.opencode_tool("c3", "bash", 2, metadata={"exit": 1})
    reply = logs.opencode_reply(f"w{name}", 2, failing)
    return main, logs.opencode_session(f"{name}w", reply, parentID=name)


def as_exports(name):
    return {f"{each['info']['id']}.json": json.dumps(each) for each in opencode_sessions(name)}


def as_storage(name):
    files = {}
    for session in opencode_sessions(name):
        own = session["info"]["id"]
        files[f"session/project/{own}"] = session["info"]
        for message in session["messages"]:
            said = message["info"]["id"]
            files[f"message/{own}/{said}"] = message["info"]
            files |= {f"part/{said}/{part['id']}": part for part in message["parts"]}
    return {f"storage/{path}.json": json.dumps(each, indent=1) for path, each in files.items()}


def as_database(folder):
    with closing(sqlite3.connect(folder / "opencode.db")) as db, db:
        db.executescript("""create table session (id, parent_id, directory, time_created);
            create table message (id, session_id, data);
            create table part (id, message_id, session_id, data)""")
        for session in opencode_sessions("ses_3"):
            own, parent = session["info"]["id"], session["info"].get("parentID")
            db.execute("insert into session values (?, ?, '/w', ?)", [own, parent, ms(0)])
            for message in session["messages"]:
                said = message["info"].pop("id")
                db.execute(
                    "insert into message values (?, ?, ?)", [said, own, json.dumps(message["info"])]
                )
                parts = [(part.pop("id"), said, own, json.dumps(part)) for part in message["parts"]]
                db.executemany("insert into part values (?, ?, ?, ?)", parts)


@pytest.mark.parametrize("trace", [as_exports("ses_1"), as_storage("ses_2"), as_database])
@ingested()
def test_opencode_gives_one_run_however_it_keeps_a_session(store, trace):
    assert rows(store, FIGURES) == [(3, 300, 240, 15, 2, 2, 1)]
    assert (one(store, "cost_usd"), warnings(store)) == ((0.75,), [])
    assert incidents(store) == "compaction declined interrupted tool_error"
    assert rows(store, "select distinct duration_s from llm_calls") == [(1.0,)]


REASONED = logs.opencode_session(
    "ses_4",
    logs.opencode_reply("a", 1, total=105),
    logs.opencode_reply("b", 5, total=107),
    logs.opencode_reply("c", 9, provider="google"),
    logs.opencode_reply("d", 13, error={"name": "APIError", "data": {"message": "Overloaded"}}),
)


@ingested({"a.json": json.dumps(REASONED)})
def test_opencodes_total_or_provider_tells_whether_reasoning_is_in_the_output(store):
    outputs = rows(store, "select output_tokens from llm_calls order by started_at")
    assert outputs == [(5,), (7,), (7,), (None,)]
    assert (one(store, "outcome"), incidents(store)) == (("incomplete",), "provider_error")


ORIGINAL = opencode_sessions("ses_5")[0]["messages"]
FORK = logs.opencode_session("ses_6", *ORIGINAL, logs.opencode_reply("e", 31), second=30)


@ingested(as_exports("ses_5") | {"ses_6.json": json.dumps(FORK)})
def test_a_fork_of_opencode_counts_only_its_own_calls(store):
    assert rows(store, "select llm_calls, delegations from runs order by all") == [(1, 0), (3, 1)]


def opencode_output(name):
    parts = logs.opencode_reply(name, 1, logs.opencode_tool("c1", "bash", 1))["parts"]
    kinds = ("step_start", "text", "tool_use", "step_finish")
    event = {"timestamp": ms(1), "sessionID": name}
    return [event | {"type": kind, "part": part} for kind, part in zip(kinds, parts, strict=True)]


CLINE_NATIVE = [
    logs.CLINE_TASK,
    logs.cline_reply("c1", "read_file", path="a.py"),
    texts("user", "[read_file for 'a.py'] Result:\nx = 1", "<environment_details>"),
    logs.cline_reply("c2", "attempt_completion", result="It is 1."),
]


@ingested({"1772359200001/api_conversation_history.json": json.dumps(CLINE_NATIVE)})
def test_clines_history_alone_leaves_the_part_read_from_the_cache_unknown(store):
    assert rows(store, FIGURES) == [(2, 200, None, 10, 2, 0, 0)]
    assert rows(store, "select result ->> '$' from tool_calls where tool_name = 'read_file'") == [
        ("x = 1",)
    ]
    assert (one(store, "labels ->> 'project'"), warnings(store)) == (("/w",), ["unread_part"])


def cline_task(name):
    diff = "------- SEARCH\nx\n=======\ny\n+++++++ REPLACE"
    history = [
        logs.CLINE_TASK,
        texts(
            "assistant",
            f"<replace_in_file><path>a.py</path><diff>\n{diff}\n</diff></replace_in_file>",
        ),
        texts("user", "[replace_in_file for 'a.py'] Result:", "Saved."),
        texts("assistant", "So.\n<execute_command>\n<command>rm b</command>\n</execute_command>"),
        texts("user", "[execute_command for 'rm b'] Result:", "The user denied this operation."),
        texts("assistant", "Then\n\n[Response interrupted by user]"),
    ]
    shown = [logs.cline_request(place, place) for place in (1, 3, 5)]
    shown.insert(1, logs.cline_request(2, 3, streamingFailedMessage="429 rate limit"))
    about = {"model_usage": [{"ts": ms(1), "model_id": MODEL}]}
    files = {"api_conversation_history": history, "ui_messages": shown, "task_metadata": about}
    return {f"{name}/{file}.json": json.dumps(content) for file, content in files.items()}


@ingested(cline_task("1772359200002"))
def test_older_cline_writes_calls_as_text_and_usage_beside_them(store):
    assert rows(store, FIGURES) == [(4, 300, 240, 15, 2, 1, 0)]
    assert (one(store, "cost_usd, model, outcome"), warnings(store)) == (
        (0.75, MODEL, "ungraded"),
        [],
    )
    assert incidents(store) == "declined interrupted provider_error"
    assert actions(store) == [("delete", ["b"]), ("edit", ["a.py"])]


def cline_session(agent):
    metrics = {"inputTokens": 100, "outputTokens": 5, "cacheReadTokens": 80, "cost": 0.25}
    reply = logs.cline_reply("c1", "run_commands", commands=["ls"]) | {"metrics": metrics}
    result = {"type": "tool_result", "tool_use_id": "c1", "content": "No.", "is_error": True}
    messages = [texts("user", "Go."), reply | {"id": agent}, {"role": "user", "content": [result]}]
    return json.dumps({"version": 1, "agent": agent, "sessionId": "cl-1", "messages": messages})


@ingested({f"cl-1/{agent}.messages.json": cline_session(agent) for agent in ("lead", "subagent")})
def test_a_session_of_clines_sdk_is_one_run_with_its_sub_agent(store):
    assert (rows(store, FIGURES), warnings(store)) == ([(2, 200, 160, 10, 2, 2, 1)], [])


def exec_output(name):
    return [
        logs.exec_start(name),
        logs.exec_item("i0", "agent_message", text="Looking."),
        logs.exec_item("i1", "command_execution", "started", command="bash -lc 'cat a.py'"),
        logs.exec_command("i1", "bash -lc 'cat a.py'", exit_code=1, status="failed"),
        {"type": "error", "message": "Reconnecting... 1/5"},
        logs.exec_item("i2", "file_change", changes=[{"path": "b.py", "kind": "add"}]),
        logs.exec_end(100, 10),
    ]


def claude_output(name):
    said = {"id": name, "model": MODEL, "content": "Done."}
    lines = [{"type": "system", "subtype": "init"}, {"type": "assistant", "message": said}]
    return [line | {"session_id": name} for line in (*lines, {"type": "result"})]


def exec_turn(name):
    return [
        logs.exec_start(name),
        {"type": "turn.started"},
        *exec_output(name)[1:3],
        exec_output(name)[-1],
    ]


@pytest.mark.parametrize(
    ("trace", "outcome"),
    [
        ({"out.jsonl": jsonl(output(f"{output.__name__}-{outcome}")[:end])}, outcome)
        for output in (claude_output, gemini_output, exec_turn)
        for end, outcome in [(None, "ungraded"), (-1, "incomplete")]
    ],
)
def test_output_that_stops_before_its_last_line_is_incomplete(store, trace, outcome):
    assert one(store, "outcome") == (outcome,)


RESUMED = [logs.exec_start("ex-1"), logs.exec_command("i1", "rm b.py", status="declined")]


@ingested({"a.jsonl": jsonl([*exec_output("ex-1"), *RESUMED, logs.exec_end(300, 20)])})
def test_codex_exec_states_a_running_total(store):
    assert rows(store, FIGURES) == [(3, 300, 150, 20, 3, 2, 0)]
    assert (one(store, "outcome"), incidents(store)) == (
        ("ungraded",),
        "declined provider_error tool_error",
    )
    assert actions(store) == [("create", ["b.py"]), ("delete", ["b.py"]), ("read", ["a.py"])]


EARLY = [
    {"type": "exec_command_begin", "call_id": "c1", "command": ["bash", "-lc", "cat a.py"]},
    {"type": "exec_command_end", "call_id": "c1", "stdout": "x", "exit_code": 0},
    {"type": "agent_message", "message": "Done."},
    {"type": "token_count", "info": {"total_token_usage": logs.exec_end(100, 10)["usage"]}},
]
SETTINGS = {"workdir": "/w", "model": "gpt-5", "sandbox": "read-only", "approval": "never"}


@ingested(
    {"a.jsonl": jsonl([SETTINGS, {"prompt": "Go."}, *({"id": "0", "msg": m} for m in EARLY)])}
)
def test_early_codex_exec_prints_its_inner_events(store):
    assert (rows(store, FIGURES), one(store, "model")) == ([(2, 100, 50, 10, 1, 0, 0)], ("gpt-5",))


def spent(event, calls):
    metrics = logs.hands_metrics(*"r" * calls)
    return event | {"llm_metrics": metrics | {"token_usages": []}}


def hands_events(day):
    first = hands_call(1, "ls", "cat a.py")
    second = first | {"id": 3, "timestamp": logs.iso(3)}
    second["tool_call_metadata"] = first["tool_call_metadata"] | {"tool_call_id": "cat a.py"}
    return [
        logs.hands_prompt("Go.", day),
        spent(first, 1),
        hands_sees(2, 1, metadata={"exit_code": -1}),
        spent(second, 1),
        hands_sees(4, 3, metadata={"exit_code": 1}),
        hands(5, "condensation"),
        spent(hands(6, "message", content="Done."), 2),
    ]


def hands_folder(day):
    files = {f"events/{event['id']}.json": json.dumps(event) for event in hands_events(day)}
    return files | {"event_cache/0-25.json": json.dumps(hands_events(day))}


@pytest.mark.parametrize("trace", [{"a.json": json.dumps(hands_events(1))}, hands_folder(2)])
@ingested()
def test_openhands_counts_a_response_once_and_a_plain_message_by_the_running_total(store, trace):
    assert rows(store, FIGURES) == [(2, 200, 40, 10, 2, 1, 0)]
    assert (one(store, "cost_usd"), incidents(store)) == ((0.5,), "compaction tool_error")


STOPPED = [
    hands_sees(7, None, "error", "Agent reached maximum iteration in headless mode."),
    hands_sees(8, None, "agent_state_changed", "", agent_state="error"),
]


@ingested({"a.json": json.dumps(hands_events(6) + STOPPED)})
def test_openhands_events_tell_of_a_limit(store):
    assert rows(store, "select cause from failures") == [("cut_off",)]


def hands_result(number, **more):
    about = {"agent_class": "CodeActAgent", "llm_config": {"model": MODEL}}
    result = {"instance_id": f"a__b-{number}", "metadata": about, "history": hands_events(3)}
    tested = {"git_patch": "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-x\n+y\n"}
    return result | {"test_result": tested, "metrics": logs.hands_metrics("r1", "r6")} | more


PAIRS = [[logs.hands_prompt("Go.", 4), {}], [hands(1, "run", command="ls"), hands_sees(2, None)]]
RESULTS = [
    hands_result(1, report={"resolved": True}),
    hands_result(2),
    hands_result(3, error="RuntimeError: Agent reached maximum iteration in headless mode."),
    hands_result(4, error="Timeout of the sandbox", history=None, metrics=None),
    hands_result(5, history=PAIRS, metrics={"accumulated_cost": 0.125}),
]


@ingested(
    {
        "output.jsonl": jsonl(RESULTS),
        "report.json": json.dumps({"resolved_ids": [], "unresolved_ids": ["a__b-2"]}),
        "llm_completions/a__b-1/1.json": json.dumps(
            {
                "messages": [texts("user", "Go.")],
                "response": hands_call(1, "ls")["tool_call_metadata"]["model_response"],
            }
        ),
    }
)
def test_openhands_evaluation_output_has_verdicts_limits_and_faults(store):
    assert rows(
        store, "select outcome, llm_calls, tool_calls, cost_usd from runs order by task"
    ) == [
        ("pass", 2, 2, 0.5),
        ("fail", 2, 2, 0.5),
        ("fail", 2, 2, 0.5),
        ("incomplete", 0, 0, None),
        ("ungraded", 1, 1, 0.125),
    ]
    assert rows(store, "select distinct architecture from runs") == [(f"{MODEL} (openhands)",)]
    assert (rows(store, "select distinct path from changed_files"), warnings(store)) == (
        [("a.py",)],
        [],
    )


def sdk_folder(name):
    seen = {"content": [{"type": "text", "text": "No."}], "exit_code": 2}
    events = [
        sdk(0, "MessageEvent", "user", llm_message=texts("user", "Go."), id=name),
        logs.sdk_call(1, "r1", "ls"),
        logs.sdk_call(2, "r1", "rm a.py"),
        sdk(3, "ObservationEvent", "environment", tool_call_id="ls", observation=seen),
        sdk(4, "UserRejectObservation", "environment", tool_call_id="rm a.py"),
        sdk(5, "Condensation", "environment"),
        sdk(6, "MessageEvent", llm_message=texts("assistant", "Done."), llm_response_id="r2"),
    ]
    by_use = {"agent": logs.hands_metrics("r1", "r2"), "condenser": logs.hands_metrics("r9")}
    files = {
        f"events/event-{n:05}-0a1b2c3d.json": json.dumps(each) for n, each in enumerate(events)
    }
    return files | {"base_state.json": json.dumps({"stats": {"usage_to_metrics": by_use}})}


@ingested(sdk_folder("sdk-1"))
def test_the_openhands_sdk_keeps_usage_beside_its_events(store):
    assert rows(store, FIGURES) == [(3, 300, 120, 15, 2, 2, 1)]
    assert (one(store, "cost_usd, model"), warnings(store)) == ((0.75, MODEL), [])
    assert incidents(store) == "compaction declined tool_error"


def trial(name, files):
    result = {
        "task_name": "sort",
        "trial_name": name,
        "verifier_result": {"rewards": {"reward": 1}},
    }
    return {f"agent/{path}": text for path, text in files.items()} | {
        "result.json": json.dumps(result)
    }


@pytest.mark.parametrize(
    ("trace", "calls", "sent"),
    [
        (trial("t1", {"pi.txt": jsonl(pi_output("pi-5"))}), 2, 200),
        (trial("t2", {"copilot-cli.jsonl": jsonl(copilot_session("co-5")[1:])}), 3, 300),
        (trial("t3", {"gemini-cli.trajectory.jsonl": jsonl(gemini_chat("ge-3"))}), 2, 200),
        (trial("t4", {"opencode.txt": jsonl(opencode_output("ses_7"))}), 1, 100),
        (trial("t5", cline_task("1772359200003")), 4, 300),
        (trial("t6", {"codex.txt": "Reading stdin...\n" + jsonl(exec_output("ex-2"))}), 2, 100),
        (trial("t7", hands_folder(5)), 2, 200),
        (trial("t8", sdk_folder("sdk-2")), 3, 300),
    ],
)
@ingested()
def test_each_is_read_as_a_trials_own_log(store, trace, calls, sent):
    assert one(store, "task, outcome, llm_calls, input_tokens") == ("sort", "pass", calls, sent)


@pytest.mark.slow
def test_home_folders_make_no_noise_and_logs_that_grow_stay_one_run(tmp_path):
    whole = {
        ".pi/agent/sessions/w/a.jsonl": pi_session("pi"),
        ".copilot/session-state/co/events.jsonl": copilot_session("co"),
        ".gemini/tmp/p/chats/session-ge.jsonl": gemini_chat("ge")[:-1],
        ".openhands/sessions/a.jsonl": hands_events(1),
        ".cline/data/tasks/1772359200001/api_conversation_history.json": CLINE_NATIVE,
        "out/codex.jsonl": exec_output("ex"),
        "out/opencode.jsonl": opencode_output("ses_1"),
    }
    saved_chat = [{"role": role, "parts": [{"text": "Hi."}]} for role in ("user", "model")]
    others = {".gemini/tmp/p/checkpoint-a.json": saved_chat, ".gemini/tmp/p/logs.json": []}
    others |= {".copilot/config.json": [{"theme": "dark"}], ".pi/agent/auth.json": [{"a": 1}]}
    homes = {tmp_path / name.partition("/")[0] for name in whole}
    with empty_store() as store:
        for end in (-1, None):
            for name, lines in (whole | others).items():
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(jsonl(lines[:end] if name in whole else lines))
            result = store.ingest(*homes)
            assert not [each for each in result.messages if each.startswith("Skipped")]
            assert result.rejected == 0
        figures = "select framework, llm_calls, input_tokens, tool_calls from runs order by all"
        assert rows(store, figures) == [
            ("cline", 2, 200, 2),
            ("codex-exec", 2, 100, 2),
            ("copilot-cli", 3, 300, 2),
            ("gemini-cli", 1, 100, 2),
            ("opencode", 1, 100, 1),
            ("openhands", 2, 200, 2),
            ("pi", 2, 200, 1),
        ]
        assert rows(store, "select count(*) from skipped_files") == [(4,)]


@pytest.mark.slow
def test_a_log_that_was_stored_as_plain_chat_becomes_the_same_run(tmp_path):
    path = tmp_path / "api_conversation_history.json"
    path.write_text(json.dumps(CLINE_NATIVE[:2]))
    with empty_store() as store:
        store.ingest(path, input_format="chat")
        (run_id,) = one(store, "run_id")
        for end in (2, 4):
            path.write_text(json.dumps(CLINE_NATIVE[:end]))
            store.ingest(path)
        assert one(store, "run_id, framework, llm_calls, input_tokens") == (run_id, "cline", 2, 200)
