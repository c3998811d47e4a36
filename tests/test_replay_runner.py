"""Replay of the bundled runner's runs, which need no command."""

from pathlib import Path

import pytest
from browsing import chromium, texts, watched
from providers import KEY, Provider, Say
from recorded import read
from traces import ROOT, SAMPLES, rows

from tracekit import TracekitError
from tracekit.runner import FaultRates, OpenAIModel, sweep

SPEC = """
[[task.task_01.expect]]
tool = "update_ticket"
arguments = { ticket_id = 312, status = "escalated", tier = "enterprise" }
"""


@pytest.mark.slow
def test_every_finished_sample_replays_as_recorded(samples):
    query = "select run_id from runs where llm_calls > 0 and outcome <> 'incomplete' and trial < 3"
    checks = [samples.replay(run, check=True).row(0, named=True) for (run,) in rows(samples, query)]

    assert len(checks) > 10
    assert [check["problem"] for check in checks if not check["passed"]] == []


def forgetful(architecture, task):
    rates = FaultRates(omitted_field=1, false_claim=0, provider_error=0, tool_error=0)
    return lambda folder: sweep(folder, architecture, task, trials=1, faults=rates)


@pytest.mark.parametrize(
    ("trace", "fact"),
    [
        (forgetful(architecture, task), fact)
        for architecture in ("supervisor_worker", "peer_to_peer")
        for task, fact in (("task_01", "tier"), ("task_02", "credit_hold"))
    ],
)
def test_a_lost_fact_is_put_back_under_the_runs_own_fault_rates(store, trace, fact):
    frame = store.replay(store.runs()["run_id"].item(), trials=10)

    assert frame.select("passed", "failed").rows() == [(0, 10), (10, 0)]
    ((tag, note),) = rows(store, "select tag, text from notes")
    assert tag == "replay"
    assert note.startswith(
        f"Restoring {fact} repaired 10 of 10 simulated runs, against 0 of 10 without (p < 0.001)."
    )


def test_a_harmful_edit_is_called_that(samples):
    ((run, event),) = rows(
        samples,
        """select run_id, event_id from runs join tool_calls using (run_id)
        where outcome = 'pass' and architecture = 'single_agent' and tool_name = 'update_ticket'
        order by all limit 1""",
    )

    frame = samples.replay(run, at=event, reply="I would rather not.")

    assert frame["conclusion"][0].startswith("Editing the reply made it worse: 0 of 10")


@pytest.mark.slow
def test_the_result_shows_in_explain_and_on_the_page(cli):
    (trace,) = SAMPLES.glob("*-929cd90b*")
    cli("ingest", trace)
    run = read(trace)[0]["metadata"]["run_id"]

    sentence = cli("replay", "929cd90b").stdout.splitlines()[-1]

    assert sentence.startswith("Restoring credit_hold repaired")
    assert sentence in (ROOT / "docs/replay.md").read_text(encoding="utf-8")
    assert sentence in " ".join(cli("explain", "929cd90b").stdout.split())
    cli("report", "--html", "report.html")
    report = Path("report.html").absolute().as_uri()
    with chromium() as browser, watched(browser, report) as page:
        page.goto(f"{report}#/run?id={run}")
        page.locator(".note").wait_for()
        assert sentence in texts(page, ".note")[0]


def test_a_simulated_run_takes_no_server(samples):
    with Provider() as provider, pytest.raises(TracekitError, match="Drop --base-url"):
        samples.replay("929cd90b", base_url=provider.url)


@pytest.mark.slow
def test_a_real_models_wrong_argument_gets_its_expected_value(load, tmp_path, monkeypatch):
    def careless(request):
        change = {"ticket_id": 312, "status": "escalated", "tier": "starter"}
        return (
            Say("Done.") if request["messages"][2:] else Say(calls=[("c", "update_ticket", change)])
        )

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    (tmp_path / "spec.toml").write_text(SPEC)
    with Provider(careless) as provider:
        model = OpenAIModel("m", provider.url, max_tokens=77)
        (trial,) = sweep(tmp_path, "single_agent", "task_01", trials=1, model=model).trials
        store = load(trial.path, tasks=tmp_path / "spec.toml")
        provider.requests.clear()
        frame = store.replay(trial.run_id, trials=4, base_url=provider.url)

    assert frame["conclusion"][0].startswith("Correcting update_ticket.tier repaired 4 of 4 runs")
    assert [(len(r["messages"]), r["max_tokens"]) for r in provider.requests] == [(4, 77)] * 8
