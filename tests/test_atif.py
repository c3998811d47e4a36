"""ATIF trajectories, alone and in Harbor's trials."""

import json

import pytest
from new_stores import empty_store
from swe_logs import atif, step, trial
from traces import write


def refers(**reference):
    return {"content": "Found.", "subagent_trajectory_ref": [reference]}


def summarises(**reference):
    return step("system", "Summarised.", observation={"results": [refers(**reference)]})


ASK, REPLY = step("user", "Do it."), step("agent", "Done.", tokens=100)
COPIES = [ASK | {"is_copied_context": True}, step("agent", "Done.", is_copied_context=True)]
HELPER = atif(ASK, step("agent", "Seen.", ("cat", "x"), tokens=30), name="helper")
FILES = {
    "plain.json": atif(
        step("user", [{"type": "text", "text": "Look."}, {"type": "image", "source": {}}]),
        step(
            "agent",
            "",
            ("ls", "a"),
            ("rm", {"content": "no", "extra": {"is_error": True}}),
            tokens=100,
        ),
        step("agent", "", ("ls", "Error: gone"), llm_call_count=0),
        step("agent", "Done.", tokens=200, llm_call_count=3),
        name="plain",
    ),
    "embeds.json": atif(
        ASK,
        step("agent", "", ("ask", refers(trajectory_id="h")), tokens=100),
        name="embeds",
        subagent_trajectories=[HELPER | {"trajectory_id": "h"}, HELPER | {"trajectory_id": "i"}],
    ),
    "parts/trajectory.json": atif(
        ASK,
        REPLY,
        summarises(trajectory_path="subs/a.json"),
        name="parts",
        continued_trajectory_ref="more.json",
    ),
    "parts/more.json": atif(*COPIES, REPLY, final_metrics={"total_prompt_tokens": 230}),
    "parts/subs/a.json": HELPER,
    "old/a.json": atif(ASK, REPLY, summarises(session_id="s2"), name="old", version="1.2"),
    "old/b.json": atif(
        ASK,
        step("agent", "Done."),
        ASK,
        step("agent", "In short.", tokens=30),
        version="1.2",
        session_id="s2",
    ),
    "inline.json": atif(ASK, REPLY, REPLY | {"extra": {"is_sidechain": True}}, name="inline"),
    "lost.json": atif(ASK, REPLY, summarises(trajectory_path="s3://b/gone.json"), name="lost"),
    "loop/a.json": atif(ASK, REPLY, name="loop", continued_trajectory_ref="b.json"),
    "loop/b.json": atif(REPLY, name="loop", continued_trajectory_ref="a.json"),
    "typed.json": atif(
        ASK, REPLY | {"observation": {"results": [{"content": "$ ls"}]}}, name="typed"
    ),
    "totals.json": atif(
        ASK,
        step("agent", "Done."),
        name="totals",
        final_metrics={
            "total_prompt_tokens": 70,
            "total_completion_tokens": 7,
            "total_cost_usd": 1,
        },
    ),
}


def lay_out_job(job):
    passed = trial(job, "sum__b", {"reward": 1}, started_at="2026-01-01T10:00:00Z")
    trial(job, "sum__a", {"reward": 0.5}, started_at="2026-01-01T11:00:00Z")
    trial(job, "sum__c", {"reward": 1}, model="other", started_at="2026-01-01T12:00:00Z")
    write(passed / "agent/own.json", {"messages": [{"role": "assistant", "content": "Done."}]})
    write(passed / "user-agent/trajectory.json", atif(REPLY, name="customer"))
    tests = [{"name": "test_total", "status": "failed"}, {"name": "test_file", "status": "passed"}]
    write(job / "sum__a/verifier/ctrf.json", {"results": {"tests": tests}})
    trial(job, "slow__a", {"reward": 0}, error="AgentTimeoutError")
    trial(job, "slow__b", {"reward": 1}, error="AgentTimeoutError")
    trial(job, "down__a", {"reward": 0}, error="ApiRateLimitError")
    trial(job, "down__b", error="EnvironmentStartTimeoutError", trajectory=False)
    trial(job, "crash__a", {"reward": 0}, error="NonZeroAgentExitCodeError")
    trial(job, "two__a", {"style": 0, "tests": 1})
    spent = {"n_input_tokens": 40, "n_output_tokens": 4}
    trial(job, "quiet__a", {"reward": 1}, trajectory=False, agent_result=spent)
    steps = [{"step_name": "one"}, {"step_name": "two"}]
    folder = trial(job, "steps__a", {"reward": 1}, trajectory=False, step_results=steps)
    for name in ("one", "two"):
        write(folder / "steps" / name / "agent/trajectory.json", atif(ASK, REPLY))
    listed = [json.loads((passed / "result.json").read_text())]
    gone = {"task_name": "gone", "trial_name": "gone__a"}
    listed.append(gone | {"verifier_result": {"rewards": {"reward": 1}}})
    write(job / "result.json", {"n_total_trials": 12, "trial_results": listed})
    own = {"type": "assistant", "sessionId": "s", "message": {"content": "Done."}}
    write(passed / "agent/sessions/projects/-app/s.jsonl", json.dumps(own) + "\n")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("atif")
    for name, document in FILES.items():
        write(folder / name, document)
    lay_out_job(folder / "job")
    with empty_store() as store:
        assert store.ingest(folder).rejected == 0
        yield store


def test_parts_and_side_files_are_no_runs(store):
    assert store.sql("select count(*) from runs").item() == 9 + 12


@pytest.mark.parametrize(
    ("agent", "figures"),
    [
        ("plain", (4, 3, 2, 300, 1)),
        ("embeds", (3, 2, 0, 160, 3)),
        ("parts", (3, 1, 0, 230, 2)),
        ("old", (2, 0, 0, 130, 2)),
        ("inline", (2, 0, 0, 200, 2)),
        ("lost", (1, 0, 0, 100, 1)),
        ("loop", (2, 0, 0, 200, 1)),
        ("totals", (1, 0, 0, 70, 1)),
    ],
)
def test_a_trajectory_counts_each_call_once(store, agent, figures):
    query = """select llm_calls, tool_calls, tool_errors, input_tokens,
            (select count(*) from agents where run_id = runs.run_id)
        from runs where architecture = ?"""
    assert store.sql(query, [f"acme/coder ({agent})"]).rows() == [figures]


def test_what_is_missing_or_only_in_text_is_named(store):
    query = "select distinct subject from warnings where kind = 'unread_part' order by 1"
    assert store.sql(query)["subject"].to_list() == [
        "commands that are only in a reply's text",
        "the agent's steps, which are in no log of a known format",
        "the missing trajectory s3://b/gone.json",
    ]


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        ("sum__b", ("pass", 1, 100)),
        ("sum__a", ("fail", 2, 100)),
        ("sum__c", ("pass", 1, 100)),
        ("slow__a", ("fail", 1, 100)),
        ("slow__b", ("pass", 2, 100)),
        ("down__a", ("incomplete", 1, 100)),
        ("down__b", ("incomplete", 2, None)),
        ("crash__a", ("fail", 1, 100)),
        ("two__a", ("fail", 1, 100)),
        ("quiet__a", ("pass", 1, 40)),
        ("gone__a", ("pass", None, None)),
        ("steps__a", ("pass", 1, 200)),
    ],
)
def test_a_trial_has_its_verdict_and_number(store, name, figures):
    query = "select outcome, trial, input_tokens from runs where (labels ->> 'trial_name') = ?"
    assert store.sql(query, [name]).rows() == [figures]


def test_two_models_of_one_job_are_two_sides(store):
    query = "select distinct architecture, dataset from runs where task = 'sum' order by 1"
    assert store.sql(query).rows() == [
        ("acme/coder (lead)", "chores"),
        ("acme/other (lead)", "chores"),
    ]


def test_the_verifier_gives_the_score_and_the_failing_tests(store):
    query = "select score, reason from grades where score = 0.5 and scorer = 'reward'"
    assert store.sql(query).rows() == [(0.5, "Target tests fail: test_total.")]


def test_a_simulated_user_is_kept_aside(store):
    assert store.sql("select party, input_tokens from side_calls").rows() == [("user", 100)]


def test_a_scorer_chooses_among_rewards(load, tmp_path):
    store = load(trial(tmp_path, "two__a", {"style": 0, "tests": 1}), scorer="tests")
    assert store.sql("select outcome from runs").item() == "pass"


@pytest.mark.slow
def test_a_trial_that_is_ingested_while_it_runs_stays_one_run(load, tmp_path):
    folder = trial(tmp_path / "job", "sum__a", {"reward": 1})
    result = (folder / "result.json").rename(tmp_path / "result")
    store = load(tmp_path / "job")
    assert store.sql("select task, outcome from runs").rows() == [("sum", "incomplete")]

    result.rename(folder / "result.json")
    store.ingest(tmp_path / "job")
    assert store.sql("select task, outcome from runs").rows() == [("sum", "pass")]


def test_a_cut_file_keeps_its_whole_steps_and_a_newer_version_is_refused(tmp_path):
    text = json.dumps(atif(ASK, REPLY, step("agent", "Cut here")))
    write(tmp_path / "cut.json", text[: text.index("Cut here")])
    write(tmp_path / "newer.json", atif(ASK, REPLY, version="2.0"))
    with empty_store() as store:
        messages = " ".join(store.ingest(tmp_path).messages)
        assert store.sql("select outcome, llm_calls from runs").rows() == [("incomplete", 1)]
    assert "cut off" in messages
    assert "ATIF-v2.0" in messages
