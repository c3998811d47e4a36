"""mini-swe-agent and SWE-agent trajectories."""

import hashlib
import json

import pytest
from new_stores import empty_store
from swe_logs import PATCH, SUBMIT, completion, fenced, mini, told
from traces import write


def output(code, text="out"):
    return told(f"<returncode>{code}</returncode>\n<output>\n{text}</output>")


def asks(*commands):
    actions = [{"command": each, "tool_call_id": f"id-{each}"} for each in commands]
    extra = {"actions": actions, "response": completion("Next."), "cost": 0.01}
    return {"role": "assistant", "content": "Next.", "extra": extra}


def ran(command, code=0, **extra):
    answer = {"role": "tool", "tool_call_id": f"id-{command}", "content": f"{command} ran"}
    return answer | {"extra": {"returncode": code} | extra}


def exits(status, text=""):
    return {"role": "exit", "content": text, "extra": {"exit_status": status, "submission": text}}


RESPONSE = {
    "object": "response",
    "model": "coder-1",
    "output": [{"type": "function_call", "call_id": "r", "name": "bash", "arguments": "{}"}],
    "usage": {"input_tokens": 70, "output_tokens": 7},
    "extra": {"actions": [{"command": "ls", "tool_call_id": "r"}], "cost": 0.02},
}
NOT_RUN = {"code": -1, "exception_info": "action was not executed"}
MALFORMED = {"interrupt_type": "FormatError", "response": completion("Oops", 50), "cost": 0.01}
MINI = {
    "text": mini("text", [
        fenced("ls"), output(0), fenced("a", "b"), told("One block, please."), fenced(),
        told("One block, please."), fenced("false"), output(1), fenced("sleep 99"),
        told("The last command <command>sleep 99</command> timed out"), fenced(SUBMIT), told(PATCH),
    ], model="@acme/coder"),
    "tools": mini("tools", [
        asks("ls", "false"), ran("ls"), ran("false", 1), told("No call.", **MALFORMED),
        asks(SUBMIT), exits("Submitted", PATCH),
    ]),
    "responses": mini("responses", [
        RESPONSE,
        {"type": "function_call_output", "call_id": "r", "output": "x", "extra": {"returncode": 2}},
        RESPONSE, exits("Submitted"),
    ], settings={"model_kwargs": {"reasoning": {"effort": "high"}}}),
    "interactive": mini("interactive", [
        asks("rm"), ran("rm", **NOT_RUN), told("No.", interrupt_type="UserRejection"),
        asks(SUBMIT), ran(SUBMIT, **NOT_RUN), exits("Submitted"),
    ]),
    "tags": mini("tags", [{"role": "assistant", "content": "<run>ls</run>"}, output(0)],
                 agent={"action_regex": "<run>(.*?)</run>"}),
    "odd-pattern": mini("odd-pattern", agent={"action_regex": "(a+)+$"}),
    "steps": mini("steps", [fenced("ls"), output(0), told("")], status="LimitsExceeded", patch="",
                  agent={"step_limit": 1, "cost_limit": 3}, stats={"api_calls": 1}),
    "context": mini("context", [fenced("ls"), output(0)], status="ContextWindowExceededError"),
    "outage": mini("outage", [asks("ls"), ran("ls"), exits("APIError", "503")], status="APIError",
                   stats={"api_calls": 2}),
    "running": mini("running", [asks("ls"), ran("ls")], status="", patch=""),
    "unpriced": mini("unpriced", [fenced(SUBMIT, cost=0.0), told(PATCH)],
                     settings={"cost_tracking": "ignore_errors"}, stats={"instance_cost": 0.0}),
    "run-cost": mini("run-cost", [fenced(SUBMIT, cost=None), told(PATCH)],
                     stats={"instance_cost": 0.5, "api_calls": 1}),
    "no-sandbox": {"info": {"exit_status": "CalledProcessError", "mini_version": "1.9.0"},
                   "messages": []},
    "bare": [told("Mend it."), fenced("ls"), output(0)],
}  # fmt: skip


def did(action, observation="ok", **fields):
    return {"action": action, "observation": observation, "response": "Next."} | fields


def swe_agent(steps, status="submitted", calls=None, **fields):
    stats = {"instance_cost": 0.4, "tokens_sent": 900, "tokens_received": 90}
    stats["api_calls"] = calls or len(steps)
    history = [
        {"role": "user", "content": "A demonstration.", "is_demo": True},
        {"role": "user", "content": "Mend it."},
        {
            "role": "assistant",
            "action": "look a.py",
            "tool_calls": [
                {"id": "1", "function": {"name": "look", "arguments": '{"at": "a.py"}'}}
            ],
        },
    ]
    info = {"exit_status": status, "submission": PATCH, "model_stats": stats}
    return {"trajectory": steps, "history": history, "info": info, "environment": "main"} | fields


CONFIG = json.dumps({"agent": {"model": {"name": "acme/coder"}}})
ATTEMPT = swe_agent([did("ls"), did("submit")], replay_config=CONFIG)
SWE_AGENT = {
    "m1__lite__default__t-0.00__p-0.95__c-3.00__install-1/old": swe_agent(
        [did("open a.py\n"), did("python a.py\n"), did("exit_cost")], "submitted (exit_cost)", 2
    ),
    "new/calls/calls": swe_agent(
        [did("look a.py"), did("", ""), did("vim", "", execution_time=0.0), did("submit")],
        replay_config=CONFIG,
    ),
    "new/api/api": swe_agent([did("ls"), did("", thought="Exit due to retry")], "exit_api", 1),
    "new/retries/retries": {"attempts": [ATTEMPT, ATTEMPT]} | swe_agent([], calls=4),
    "new/retries/attempt_0/retries": ATTEMPT,
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swe")
    for name, document in MINI.items():
        write(folder / "mini" / name / f"{name}.traj.json", document)
    for name, document in SWE_AGENT.items():
        write(folder / f"{name}.traj", document)
    with empty_store() as store:
        assert store.ingest(folder).rejected == 0
        yield store


def of_task(store, task, columns, view="runs", order="run_id"):
    source = "runs" if view == "runs" else f"{view} semi join its using (run_id)"
    query = f"with its as (from runs where task = $1) select {columns} from {source}"
    return store.sql(
        f"{query} where run_id in (select run_id from its) order by {order}", [task]
    ).rows()


@pytest.mark.parametrize(
    ("task", "figures"),
    [
        ("text", ("ungraded", 6, 4, 2, 600, 0.06)),
        ("tools", ("ungraded", 3, 3, 1, 250, 0.03)),
        ("responses", ("ungraded", 2, 2, 1, 140, 0.04)),
        ("interactive", ("ungraded", 2, 1, 0, 200, 0.02)),
        ("tags", ("ungraded", 1, 1, 0, None, None)),
        ("steps", ("fail", 1, 1, 0, 100, 0.01)),
        ("context", ("fail", 1, 1, 0, 100, 0.01)),
        ("outage", ("incomplete", 2, 1, 0, 100, 0.01)),
        ("running", ("incomplete", 1, 1, 0, 100, 0.01)),
        ("unpriced", ("ungraded", 1, 1, 0, 100, None)),
        ("run-cost", ("ungraded", 1, 1, 0, 100, 0.5)),
        ("bare", ("ungraded", 1, 1, 0, 100, 0.01)),
        ("old", ("fail", 2, 2, 0, 900, 0.4)),
        ("calls", ("ungraded", 4, 2, 0, 900, 0.4)),
        ("api", ("incomplete", 1, 1, 0, 900, 0.4)),
        ("retries", ("ungraded", 4, 4, 0, 900, 0.4)),
    ],
)
def test_a_run_has_its_calls_and_cost(store, task, figures):
    columns = "outcome, llm_calls, tool_calls, tool_errors, input_tokens, round(cost_usd, 6)"
    assert of_task(store, task, columns) == [figures]


@pytest.mark.parametrize(
    ("task", "side"),
    [
        ("text", "acme/coder (mini-swe-agent)"),
        ("no-sandbox", "acme/coder (mini-swe-agent)"),
        ("responses", "acme/coder (mini-swe-agent, reasoning_effort=high)"),
        ("old", "m1 (swe-agent)"),
        ("calls", "acme/coder (swe-agent)"),
    ],
)
def test_a_side_is_a_model_with_its_agent(store, task, side):
    assert of_task(store, task, "architecture") == [(side,)]


def test_a_command_has_its_output_and_the_last_one_the_patch(store):
    for task in ("text", "tools"):
        columns = "arguments ->> 'command', result ->> '$'"
        assert (SUBMIT, PATCH) in of_task(store, task, columns, "tool_calls")


def test_swe_agent_names_tools_by_their_calls_or_their_first_word(store):
    assert of_task(store, "calls", "tool_name", "tool_calls", "1") == [("look",), ("submit",)]
    assert of_task(store, "old", "tool_name", "tool_calls", "1") == [("bash",), ("open",)]


def test_a_demonstration_is_no_part_of_the_run(store):
    said = of_task(store, "calls", "role, text", "messages", "seq")
    assert [text for role, text in said if role == "user"] == ["Mend it."]


def test_commands_that_cannot_be_found_are_named(store):
    unread = store.sql(
        "select task, subject from warnings join runs using (run_id) where kind = 'unread_part'"
    )
    assert unread.rows() == [("odd-pattern", "commands marked by a custom action_regex")]


def test_a_transcript_keeps_the_id_that_format_version_1_gave_it(store):
    digest = hashlib.sha256(json.dumps(MINI["text"], sort_keys=True).encode()).hexdigest()
    released = hashlib.sha256(f"{digest}{digest}1".encode()).hexdigest()[:20]
    assert of_task(store, "text", "run_id") == [(released,)]


@pytest.mark.slow
def test_a_file_that_is_cut_or_grows_stays_one_run(tmp_path):
    turns = [asks("ls"), ran("ls"), asks("pwd"), ran("pwd"), asks(SUBMIT), exits("Submitted")]
    whole = json.dumps(mini("a", turns), indent=1)
    # The exit status comes first in the file, so a cut one still says that the run has ended.
    versions = [
        (mini("a", turns[:2], status=""), ("incomplete", 1, 0)),
        (whole[: whole.index(SUBMIT)], ("ungraded", 2, 1)),
        (whole, ("ungraded", 3, 0)),
    ]
    unread = "select count(*) from warnings where kind = 'unread_part'"
    with empty_store() as store:
        for content, row in versions:
            store.ingest(write(tmp_path / "a.traj.json", content))
            assert store.sql(f"select outcome, tool_calls, ({unread}) from runs").rows() == [row]


def test_two_trials_that_start_alike_are_two_runs(load, tmp_path):
    for name in ("first", "second"):
        write(tmp_path / name / "a.traj.json", mini("a", [fenced("ls"), output(0, name)]))
        write(tmp_path / name / "sweep" / "b.traj", swe_agent([did("ls"), did(f"echo {name}")]))
    assert load(tmp_path).sql("select count(*) from runs").item() == 4
