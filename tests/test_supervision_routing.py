import re

import pytest
from recorded import payloads, read

from tracekit.recorder import Recorder
from tracekit.supervision import AgentSpec, Intent, RoutingError, RoutingTable


@pytest.fixture
def table(monkeypatch):
    monkeypatch.delenv("MAIL_TOKEN", raising=False)
    publish = Intent("publish", scope="integration", credentials=["MAIL_TOKEN"])
    erase = Intent("erase", exclude_from_supervisor=True)
    return RoutingTable(
        [
            AgentSpec("Copy Editor", description="Edits.", intents=["edit", publish, erase]),
            AgentSpec("search"),
            AgentSpec("mailer", scope="integration", credentials="MAIL_TOKEN", intents=["edit"]),
            AgentSpec("lab", scope="research", intents=[Intent("edit", scope="supervisor")]),
            AgentSpec("legacy", exclude_from_supervisor=True),
            AgentSpec("half-built", intents=[Intent("guess", scope="research")]),
        ]
    )


def test_only_supervisor_scoped_agents_and_intents_are_offered(table):
    assert table.routes == {"edit": "Copy Editor", "search": "search"}
    assert table.route("edit").name == "Copy Editor"
    tools = [tool["function"] for tool in table.delegation_tools()]
    assert [(tool["name"], tool["description"]) for tool in tools] == [
        ("delegate_to_copy_editor", "Edits. Handles: edit."),
        ("delegate_to_search", "Handles: search."),
    ]
    with pytest.raises(RoutingError, match=r"no route for 'publish'.*edit, search"):
        table.route("publish")


def test_names_in_any_script_give_distinct_valid_tool_names():
    tools = RoutingTable(map(AgentSpec, ["検索", "要約", "Prüfer", "x" * 80])).tool_agents

    assert len(tools) == 4
    assert all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in tools)


def test_the_table_cannot_change():
    intents = ["edit"]
    agents = [AgentSpec("editor", intents=intents)]
    table = RoutingTable(agents)
    intents.append("late")
    agents.append(AgentSpec("late"))
    table.delegation_tools().clear()
    with pytest.raises(TypeError):
        table.routes["late"] = "late"
    with pytest.raises(AttributeError):
        table.routes = {}
    with pytest.raises(AttributeError):
        table.agents["editor"].scope = "research"

    assert [t["function"]["description"] for t in table.delegation_tools()] == ["Handles: edit."]


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (
            lambda: [AgentSpec("a", intents=["x"]), AgentSpec("b", intents=["x"])],
            "a and b both claim the intent 'x'",
        ),
        (lambda: [AgentSpec("a b"), AgentSpec("A-B")], "both claim the tool name"),
        (lambda: [AgentSpec("a"), AgentSpec("a", scope="research")], "Two agents are named a"),
        (lambda: [AgentSpec("a", scope="reserch")], "Use supervisor, integration, research"),
        (lambda: [AgentSpec("a", scope="integration")], "names no credentials"),
    ],
)
def test_contradictions_are_errors_at_start_up(declare, message):
    with pytest.raises(RoutingError, match=message):
        RoutingTable(declare())


def test_direct_invocation_needs_its_credentials(table, monkeypatch):
    for name, intent in (("mailer", None), ("Copy Editor", "publish")):
        with pytest.raises(RoutingError, match="Set MAIL_TOKEN in the environment"):
            table.direct(name, intent)
    assert table.direct("lab").scope == "research"
    monkeypatch.setenv("MAIL_TOKEN", "secret")
    assert table.direct("mailer").name == "mailer"


def test_a_run_records_its_table_and_is_held_to_it(table, tmp_path, monkeypatch):
    recorder = Recorder(tmp_path)
    with recorder.run("team", routing=table) as run, recorder.agent("boss"):
        for worker in ("mailer", "lab", "legacy", "half-built", "stranger"):
            with pytest.raises(RoutingError, match="not in the"), recorder.delegation(worker):
                pass
        with (
            pytest.raises(RoutingError, match="MAIL_TOKEN"),
            recorder.delegation("mailer", direct=True),
        ):
            pass
        monkeypatch.setenv("MAIL_TOKEN", "hunter2-hunter2")
        with recorder.delegation("search"), recorder.delegation("mailer", direct=True):
            pass

    events = read(run.path)
    (recorded,) = payloads(events, "routing_table")
    assert recorded["routes"] == {"edit": "Copy Editor", "search": "search"}
    scopes = [agent["scope"] for agent in recorded["agents"]]
    assert scopes[:5] == ["supervisor", "supervisor", "integration", "research", "excluded"]
    started = [(p["worker"], p["invoked"]) for p in payloads(events, "worker_start")]
    assert started == [("search", "routed"), ("mailer", "direct")]
    assert "hunter2" not in run.path.read_text()
