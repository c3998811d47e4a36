from collections import Counter
from dataclasses import replace

import pytest
from recorded import ROOT, doc_examples, owners, payloads, read

from scripts.sample_traces import write_samples
from tracekit import TracekitError
from tracekit.runner import Fault, FaultRates, sweep

NO_FAULTS = FaultRates(omitted_field=0, false_claim=0, provider_error=0, tool_error=0)
ARCHITECTURES = ["single_agent", "supervisor_worker", "peer_to_peer", "debate_critic"]


@pytest.fixture
def one(tmp_path):
    def run_one(architecture, task, rates=None, **settings):
        faults = replace(NO_FAULTS, **rates or {})
        (trial,) = sweep(tmp_path, architecture, task, trials=1, faults=faults, **settings).trials
        return trial, read(trial.path)

    return run_one


def spends(events):
    return [(p["agent"], p["tokens"]) for p in payloads(events, "budget_settle")]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.jsonl")}


def test_without_faults_only_the_fixed_format_loses_the_credit_hold(tmp_path):
    trials = sweep(tmp_path, trials=10, faults=NO_FAULTS).trials

    assert Counter(t.architecture for t in trials) == dict.fromkeys(ARCHITECTURES, 20)
    failed = Counter((t.architecture, t.task, t.faults) for t in trials if not t.grade.passed)
    dropped = (Fault("format_drop", "crm_agent", "credit_hold"),)
    assert failed == {("peer_to_peer", "task_02", dropped): 10}


@pytest.mark.slow
def test_a_trial_fails_exactly_when_a_fault_took_effect(tmp_path):
    rates = FaultRates(omitted_field=0.3, false_claim=0.3, provider_error=0.02, tool_error=0.3)
    trials = sweep(tmp_path, trials=40, faults=rates).trials

    for trial in trials:
        assert bool(trial.faults) == (trial.grade is None or not trial.grade.passed), trial
        text = trial.path.read_text()
        assert not any(fault.kind in text for fault in trial.faults + trial.harmless_faults)
    assert len({fault.kind for trial in trials for fault in trial.faults}) == 5


def test_workers_have_only_their_own_tools_and_are_the_only_ones_offered(one):
    _, events = one("supervisor_worker", "task_02")

    assert payloads(events, "supervisor_start")[0]["tools"] == [
        "delegate_to_crm_worker",
        "delegate_to_ticketing_worker",
    ]
    assert owners(events, "tool_call", "tool_name") == {
        "delegate_to_crm_worker": "supervisor",
        "get_customer_profile": "crm_worker",
        "delegate_to_ticketing_worker": "supervisor",
        "search_tickets": "ticketing_worker",
        "update_ticket": "ticketing_worker",
    }
    (table,) = payloads(events, "routing_table")
    hidden = [agent for agent in table["agents"] if agent["name"] not in table["routes"].values()]
    assert [agent["scope"] for agent in hidden] == ["integration", "research"]
    assert not any(agent["name"] in str(payloads(events, "llm_call")) for agent in hidden)
    last_prompt = payloads(events, "llm_call")[-1]["messages"]
    summaries = [finish["result"] for finish in payloads(events, "worker_finish")]
    assert [m["content"] for m in last_prompt if m["role"] == "tool"] == summaries


@pytest.mark.parametrize(("task", "field"), [("task_01", "tier"), ("task_02", "credit_hold")])
def test_an_omission_harms_only_an_agent_that_depends_on_the_summary(one, task, field):
    alone, _ = one("single_agent", task, {"omitted_field": 1})
    team, _ = one("supervisor_worker", task, {"omitted_field": 1})

    assert (alone.grade.passed, alone.faults, len(alone.harmless_faults)) == (True, (), 4)
    assert (team.grade.passed, team.faults) == (
        False,
        (Fault("omitted_field", "crm_worker", field),),
    )


def test_the_grade_comes_from_the_database_not_the_claim(one):
    trial, events = one("single_agent", "task_01", {"false_claim": 1})

    assert "escalated" in payloads(events, "run_finish")[0]["final_output"]
    assert "update_ticket" not in owners(events, "tool_call", "tool_name")
    assert "ticket 312 has status 'open', expected 'escalated'" in trial.grade.reason
    assert payloads(events, "grade") == [{"passed": False, "reason": trial.grade.reason}]


def test_a_workers_tool_errors_stay_with_it(one):
    trial, events = one("supervisor_worker", "task_01", {"tool_error": 1})

    assert [(p["tool_name"], p["error"]) for p in payloads(events, "tool_result")] == [
        ("get_customer_profile", True),
        ("get_customer_profile", True),
        ("delegate_to_crm_worker", False),
    ]
    assert trial.faults == (Fault("tool_error", "crm_worker", "get_customer_profile"),)


def test_a_provider_error_leaves_no_grade(one):
    trial, events = one("single_agent", "task_01", {"provider_error": 1})

    assert (trial.grade, payloads(events, "grade")) == (None, [])
    assert spends(events) == [("support_agent", 0)]


def test_limits_and_the_step_cap_apply_to_model_runs(one):
    pooled, events = one("debate_critic", "task_01", pool_tokens=1500)
    assert not pooled.grade.passed
    assert payloads(events, "budget_refused")
    assert 0 < sum(tokens for _, tokens in spends(events)) <= 1500

    _, events = one("supervisor_worker", "task_01", max_depth=0)
    assert owners(events, "depth_refused", "worker") == {"crm_worker": "supervisor"}

    capped, events = one("single_agent", "task_01", max_steps=2)
    assert (len(payloads(events, "llm_call")), capped.grade.passed) == (2, False)


def test_the_tree_spends_42500_over_twelve_agents(one):
    trial, events = one("delegation_tree", "extract_clean")

    assert (len(dict(spends(events))), sum(dict(spends(events)).values())) == (12, 42_500)
    assert trial.grade.passed


def test_the_tree_is_refused_at_the_first_verifier(one):
    _, events = one("delegation_tree", "extract_clean", pool_tokens=20_000)

    assert len(spends(events)) == 6
    refusal = {"agent": "w:verify-1", "requested": 4000, "remaining": 0}
    assert payloads(events, "budget_refused") == [refusal]


def test_the_watcher_stops_its_own_tree_only(tmp_path):
    trials = sweep(tmp_path, "delegation_tree", trials=2).trials

    assert [trial.grade.passed for trial in trials] == [True, False, True, False]
    events = read(trials[1].path)
    assert [agent for agent, _ in spends(events)] == [
        *["planner", "lead:extract", "w:extract-1", "w:extract-2"]
    ]
    assert [kill["by"] for kill in payloads(events, "kill")] == ["output-watcher"]


def test_other_settings_never_share_an_id_or_a_file(tmp_path):
    variants = [{}, {"seed": 1}, {"pool_tokens": 9000}, {"max_depth": 3}, {"max_steps": 9}]
    variants.append({"faults": NO_FAULTS})
    trials = [t for v in variants for t in sweep(tmp_path, trials=1, **v).trials]

    assert len({trial.run_id for trial in trials}) == len(contents(tmp_path)) == 48


def test_the_same_sweep_keeps_whole_traces_and_repeats_cut_ones(tmp_path):
    first = sweep(tmp_path, trials=1).trials
    first[0].path.write_bytes(first[0].path.read_bytes()[:900])
    before = contents(tmp_path)

    second = sweep(tmp_path, trials=1, concurrency=1).trials

    assert before.items() < contents(tmp_path).items()
    assert second[0].run_id != first[0].run_id
    assert second[1:] == tuple(replace(trial, reused=True) for trial in first[1:])


def test_the_sample_traces_regenerate_byte_for_byte(tmp_path):
    samples = ROOT / "sample_traces"
    write_samples(tmp_path)

    assert contents(tmp_path) == contents(samples), "run python -m scripts.sample_traces"
    assert sum(map(len, contents(samples).values())) < 2_000_000
    runs = [read(path, validate=path.match("*-001-*")) for path in samples.glob("*.jsonl")]
    assert all(events[0]["payload"]["labels"]["simulated"] is True for events in runs)
    payload_of_each = [event["payload"] for events in runs for event in events]
    assert {(p["model"], p["provider"]) for p in payload_of_each if "model" in p} == {
        ("simulated", "simulated")
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"architectures": "swarm"}, "no architecture 'swarm'. Choose from single_agent"),
        ({"architectures": "delegation_tree", "tasks": "task_01"}, "It runs extract_clean"),
        ({"architectures": "single_agent", "tasks": ["task_01", "extract_clean"]}, "Use deleg"),
        ({"trials": 0}, "trials must be a whole number, 1 or more"),
        ({"pool_tokens": -1}, "pool_tokens must be"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(tmp_path, arguments, message):
    with pytest.raises(TracekitError, match=message):
        sweep(tmp_path / "out", **arguments)
    assert not (tmp_path / "out").exists()


def test_the_documented_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (example,) = doc_examples("runner.md")
    exec(example, {})

    assert capsys.readouterr().out == "[True, True]\n"
    for path in (tmp_path / "traces").iterdir():
        events = read(path)
        assert payloads(events, "tool_result")[0]["result"] == {"in_stock": 12}
        assert events[0]["payload"]["labels"]["simulated"] is False
