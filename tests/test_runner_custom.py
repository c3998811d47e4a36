import threading

import pytest
from recorded import payloads, read

from tracekit import TracekitError
from tracekit.runner import (
    Agent,
    Architecture,
    Reply,
    Task,
    Tool,
    ToolRequest,
    single_agent,
    supervisor_worker,
    sweep,
)
from tracekit.supervision import KillSwitch

TASK = Task("greet", "Say hello.", lambda state, output: output == "hello")


class Scripted:
    name, provider, max_tokens = "script", "test", 10

    def __init__(self, *replies):
        self.replies = iter(replies)

    def complete(self, messages, tools):
        return next(self.replies)


def test_a_models_bad_calls_come_back_as_tool_errors(tmp_path):
    ran = []
    secret = Tool("secret", "", ran.append)
    team = supervisor_worker(
        Agent("boss", tools=[Tool("note", "", lambda state, text: text)]),
        [Agent("helper", tools=[secret]), Agent("lab", scope="research")],
    )
    mistakes = [
        ToolRequest("secret", {}),
        ToolRequest("delegate_to_lab", {"instruction": "Go"}),
        ToolRequest("delegate_to_helper", {"task": "Go"}),
        ToolRequest("note", '{"text": '),
        ToolRequest("note", {"txt": "typo"}),
    ]
    model = Scripted(Reply(tool_calls=mistakes), Reply("hello"))

    (trial,) = sweep(tmp_path, team, TASK, trials=1, model=model).trials

    events = read(trial.path)
    assert [result["error"] for result in payloads(events, "tool_result")] == [True] * 5
    assert (ran, payloads(events, "worker_start"), trial.grade.passed) == ([], [], True)


def test_concurrency_is_bounded_and_used(tmp_path):
    three_inside, running, peaks = threading.Barrier(3), [], []

    def run(trial):
        running.append(trial)
        three_inside.wait(10)
        peaks.append(len(running))
        three_inside.wait(10)
        running.remove(trial)
        return "hello"

    sweep(tmp_path, Architecture("mine", run), TASK, trials=9, concurrency=3)

    assert peaks == [3] * 9


def test_an_operator_kill_keeps_finished_trials_and_grades_no_other(tmp_path):
    switch, started = KillSwitch(), []

    def run(trial):
        started.append(trial)
        if len(started) == 3:
            switch.trip("operator", "lunch")
        with trial.recorder.agent("a"):
            return "hello"

    result = sweep(
        tmp_path, Architecture("mine", run), TASK, trials=9, concurrency=1, kill_switch=switch
    )

    assert result.stopped_by == ("operator", "lunch")
    assert [len(payloads(read(t.path), "grade")) for t in result.trials] == [1, 1, 0]
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("where", ["setup", "grader"])
def test_a_bug_in_the_users_code_stops_the_sweep(tmp_path, where):
    parts = {"grader": TASK.grader, where: lambda *_: 1 / 0}
    with pytest.raises(ZeroDivisionError):
        sweep(tmp_path, Architecture("mine", lambda _: ""), Task("t", "", **parts), trials=50)

    assert len(list(tmp_path.iterdir())) <= (0 if where == "setup" else 4)


def test_the_simulated_model_admits_that_it_knows_one_world(tmp_path):
    with pytest.raises(TracekitError, match="Pass a model of your own"):
        sweep(tmp_path, single_agent(Agent("a")), TASK)


def test_changing_another_ticket_fails_the_task(tmp_path):
    right = {"ticket_id": 312.0, "status": "escalated", "tier": "enterprise"}
    for updates, passed in (([right], True), ([right, right | {"ticket_id": 301}], False)):
        calls = [ToolRequest("update_ticket", update) for update in updates]
        model = Scripted(Reply(tool_calls=calls), Reply("Done"))
        (trial,) = sweep(tmp_path, "single_agent", "task_01", trials=1, model=model).trials
        assert trial.grade.passed == passed
