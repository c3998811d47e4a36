"""Chats among agents: AutoGen's, AG2's, Magentic-One's, and any that names its speakers."""

import json

import pytest
from shared_store import ingested
from traces import rows

AGENTS = "select name, role, llm_calls, tool_calls from agents order by seq"
HANDOFFS = "select kind, from_agent, to_agent, message from handoffs order by seq"


def file(content, name="chat.json"):
    return {name: json.dumps(content)}


def says(source, content, tokens=None, kind="TextMessage", **more):
    usage = tokens and {"prompt_tokens": tokens, "completion_tokens": 1}
    return {"source": source, "models_usage": usage, "content": content, "type": kind, **more}


def autogen(task):
    call = {"id": "c1", "name": "find_account", "arguments": '{"id": 7}'}
    found = {"call_id": "c1", "name": "find_account", "is_error": False}
    found["content"] = '{"id": 7, "credit_hold": true}'
    return [
        says("user", f"{task}: refund account 7, unless it has a credit hold."),
        says("finder", "Look first.", kind="ThoughtEvent"),
        says("finder", [call], 10, "ToolCallRequestEvent"),
        says("finder", [found], kind="ToolCallExecutionEvent"),
        says("finder", "Account", kind="ModelClientStreamingChunkEvent"),
        says("finder", "Account 7 exists.", 20),
        says("SelectorGroupChatManager", ["clerk"], kind="SelectSpeakerEvent"),
        says("clerk", "I have refunded the account.", 30),
    ]


def team_state(thread):
    member = {"type": "ChatAgentContainerState", "message_buffer": thread}
    manager = {"type": "SelectorManagerState", "message_thread": thread}
    return {"type": "TeamState", "agent_states": {"clerk": member, "manager": manager}}


@pytest.mark.parametrize(
    "trace",
    [
        file(autogen("List")),
        {"chat.jsonl": "\n".join(map(json.dumps, autogen("Lines")))},
        file({"messages": autogen("Result"), "stop_reason": "Text 'DONE' mentioned"}),
        file({"task_result": {"messages": autogen("Studio")}}),
        file(team_state(autogen("State"))),
    ],
    ids=["list", "lines", "result", "studio", "state"],
)
def test_autogens_speakers_are_agents_on_which_the_detectors_work(store, trace):
    query = "select framework, outcome, llm_calls, input_tokens, output_tokens from runs"
    assert rows(store, query) == [("autogen", "ungraded", 3, 60, 3)]
    assert rows(store, AGENTS) == [("finder", "peer", 2, 1), ("clerk", "peer", 1, 0)]
    assert rows(store, HANDOFFS) == [("peer", "finder", "clerk", "Account 7 exists.")]
    assert rows(store, "select kind from findings order by 1") == [
        ("lost_fact",),
        ("phantom_action",),
    ]


@ingested(
    file(
        {
            "messages": [
                says("user", "Count the ferries.", created_at="2026-07-06T09:00:00Z"),
                says("MagenticOneOrchestrator", "Coder, count.", created_at="2026-07-06T09:00:01Z"),
                says("Coder", "```sh\nwc -l ferries\n```", 9, created_at="2026-07-06T09:00:02Z"),
                says("MagenticOneOrchestrator", "Run it.", created_at="2026-07-06T09:00:03Z"),
                says("ComputerTerminal", "4 ferries", created_at="2026-07-06T09:00:05Z"),
            ],
            "stop_reason": "Max rounds reached.",
        }
    )
)
def test_an_orchestrators_members_are_its_workers(store):
    boss = "MagenticOneOrchestrator"
    assert rows(store, HANDOFFS) == [
        ("delegation", boss, "Coder", "Coder, count."),
        ("summary", "Coder", boss, "```sh\nwc -l ferries\n```"),
        ("delegation", boss, "ComputerTerminal", "Run it."),
        ("summary", "ComputerTerminal", boss, "4 ferries"),
    ]
    assert rows(store, "select arguments ->> 'code' from tool_calls") == [("wc -l ferries\n",)]
    assert rows(store, "select duration_s, cause from runs join failures using (run_id)") == [
        (5.0, "cut_off")
    ]
    assert rows(store, "select subject from warnings where kind = 'unread_part'") == [
        (f"the model calls of {boss}, which state no usage",)
    ]


def magentic_log():
    again = [
        {"role": "Orchestrator (thought)", "content": "Updated Ledger: {}"},
        {"role": "Orchestrator (-> WebSurfer)", "content": "Open the timetable."},
        {"role": "Orchestrator (thought)", "content": "Next speaker WebSurfer"},
        {"role": "WebSurfer", "content": "I clicked 'Timetable'.\n\nYour order has been sent."},
    ]
    return [
        {"role": "human", "content": "When is the last ferry?"},
        *again * 3,
        {"role": "Orchestrator (-> Assistant)", "content": "Guess."},
        {"role": "Assistant", "content": "Nine."},
        {"role": "Orchestrator (termination condition)", "content": "Done.\nFINAL ANSWER: 9"},
    ]


@ingested(file(magentic_log()))
def test_a_magentic_one_log_names_its_speakers_in_the_role(store):
    assert rows(store, AGENTS) == [
        ("Orchestrator", "supervisor", 4, 0),
        *[("WebSurfer", "worker", 1, 1)] * 3,
        ("Assistant", "worker", 1, 0),
    ]
    assert rows(store, HANDOFFS)[0] == (
        *("delegation", "Orchestrator", "WebSurfer"),
        "Open the timetable.",
    )
    assert rows(store, "select prompt, final_output, tokens from runs") == [
        ("When is the last ferry?", "9", None)
    ]
    assert rows(store, "select kind from findings") == [("loop",)]


def named(*turns):
    return [{"role": role, "name": name, "content": text} for role, name, text in turns]


@ingested(
    file(
        {
            "question": "What is 6 times 7?",
            "ground_truth": "42",
            "is_correct": False,
            "system_prompt": {"Coder": "You write code."},
            "history": named(
                ("assistant", "Planner", "Your task: multiply."),
                ("user", "Coder", "```python\nprint(6 * x)\n```"),
                ("user", "Shell", "exitcode: 1 (execution failed)\nCode output: NameError"),
                ("assistant", "Planner", "It is 41."),
                ("user", "Coder", "TERMINATE"),
            ),
        }
    )
)
def test_in_ag2_the_name_counts_and_the_role_does_not(store):
    assert [row[::2] for row in rows(store, AGENTS)] == [
        ("Planner", 0),
        ("Coder", 1),
        ("Planner", 1),
        ("Coder", 1),
    ]
    assert rows(store, "select tool_name, failed from tool_calls") == [("Shell", True)]
    assert rows(store, "select outcome, prompt, final_output from runs") == [
        ("fail", "What is 6 times 7?", "It is 41.")
    ]
    assert rows(store, "select text from messages where role = 'system' and text like 'You%'") == [
        ("You write code.",)
    ]


def chat_result():
    call = {"id": "c1", "type": "function", "function": {"name": "add", "arguments": "{}"}}
    answer = {"tool_call_id": "c1", "role": "tool", "content": "3"}
    used = {"total_cost": 0.5, "m": {"prompt_tokens": 70, "completion_tokens": 7}}
    history = [
        {"role": "assistant", "name": "user_proxy", "content": "Add 1 and 2."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "name": "user_proxy", "content": "3", "tool_responses": [answer]},
        {"role": "user", "name": "adder", "content": "It is 3."},
    ]
    cost = {"usage_including_cached_inference": used}
    return {"chat_history": history, "summary": "It is 3.", "cost": cost}


@ingested(file(chat_result()))
def test_ag2s_result_is_written_from_the_users_side(store):
    assert rows(store, AGENTS) == [("adder", "agent", 2, 1)]
    assert rows(store, "select prompt, input_tokens, cost_usd from runs") == [
        ("Add 1 and 2.", 70, 0.5)
    ]


TALK = (("user", "Go."), ("lead", "Draft."), ("writer", "A"), ("lead", "Check."), ("critic", "B"))


@pytest.mark.parametrize(
    "trace",
    [
        file(named(*(("user" if n == "user" else "assistant", n, text) for n, text in TALK))),
        file([{"source": name, "content": text} for name, text in TALK]),
        file({"conversation": [{"speaker": name, "text": text} for name, text in TALK]}),
        file([{"role": name, "content": text} for name, text in TALK]),
        file(
            [{"type": "human" if n == "user" else "ai", "name": n, "content": t} for n, t in TALK]
        ),
    ],
    ids=["name", "source", "speaker", "role", "langchain"],
)
def test_one_who_speaks_between_all_others_leads(store, trace):
    assert rows(store, AGENTS) == [
        ("lead", "supervisor", 2, 0),
        ("writer", "worker", 1, 0),
        ("critic", "worker", 1, 0),
    ]


@pytest.mark.parametrize(
    "trace",
    [
        file(named(("user", "Bo", "Hi."), ("assistant", "Ava", "Hello."))),
        file(named(("assistant", "Ava", "Welcome."), ("user", "Bo", "Bye."))),
        file(named(("user", "Bo", "Hi."), ("user", "Cy", "Ho."), ("assistant", "Ava", "Hello."))),
        file(named(("user", "user_proxy", "Hi."), ("assistant", "Ava", "Done. TERMINATE"))),
    ],
    ids=["named", "greeting", "two people", "from the assistant's side"],
)
def test_people_who_talk_to_one_assistant_are_no_agents(store, trace):
    assert rows(store, AGENTS) == [("assistant", "agent", 1, 0)]


@ingested(
    file([{"role": "user", "content": "Hi?"}, {"role": "bot", "content": "Yes."}], "bot.json"),
    file([{"messages": [{"role": "user", "content": "Hi!"}]}] * 2, "prompts.json"),
    file(named(("user", "Bo", "Kept?"), ("assistant", "Ava", "Kept."))),
)
def test_a_file_with_no_known_reply_is_refused(store):
    [(bot,), (prompts,)] = rows(store, "select reason from skipped_files order by source")
    assert "(it has 1 of the role user; 1 of the role bot)" in bot
    assert "(it has 2 of the role user)" in prompts
    assert bot.endswith("docs/formats.md")
    assert len(store.runs()) == 1


def test_a_folders_paperwork_is_not_listed(cli, tmp_path):
    folder = tmp_path / "logs"
    folder.mkdir()
    (folder / "chat.json").write_text(json.dumps(autogen("Paper")))
    for name in ("LICENSE", "README.md", "notes.txt"):
        (folder / name).write_text("Some words.")

    said = cli("ingest", str(folder)).output

    assert "notes.txt" in said
    assert "LICENSE" not in said
    assert "README" not in said
