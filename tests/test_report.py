"""What `report` groups by, and what it prints."""

import json

import pytest
from shared_store import ingested
from tallies import side, trials, words
from traces import START, Trace, simple_run, write_jsonl

import tracekit

LONG_MODEL = "some-provider/a-model-with-a-long-name-2025"
LONG_PATH = "/home/someone/projects/storefront-worktrees/storefront-checkout"


@pytest.fixture
def stored(cli, tmp_path):
    def stored(*traces, options=()):
        events = [event for trace in traces for event in trace]
        cli("ingest", write_jsonl(tmp_path / "runs.jsonl", events), *options)
        return cli

    return stored


def rows_of(result):
    return json.loads(result.stdout)


def benchmark():
    passes = [n % 3 for n in range(50)]
    return [side("a", passes, 2), side("b", [0 if n == 33 else 2 for n in range(50)], 2)]


@pytest.mark.slow
@ingested(*benchmark())
def test_a_benchmark_fits_one_screen_and_its_rows_stay(cli, store):
    text = cli("report").stdout
    assert len(text.splitlines()) <= 24
    assert max(map(len, text.splitlines())) <= 80
    for part in (
        "200 runs on 50 tasks",
        "tasks like these these tasks",
        "a 49/100 49%",
        "Of 50 tasks, 1 never passes, 33 sometimes pass and 16 always pass.",
        "Hardest tasks: 33 (0/4), 0 (2/4), 3 (2/4)",
        "Causes of 53 failures: unexplained 53.",
    ):
        assert part in words(text)
    assert "b 49 2/2 100%" in words(cli("report", "--all").stdout)

    rows = rows_of(cli("report", "--pass-k", 2, "--format", "json"))
    assert [row["task"] for row in rows] == list(map(str, range(50))) * 2
    assert list(rows[0])[:3] == ["architecture", "task", "runs"]
    assert list(rows[0])[20:25] == [
        "simulated",
        "failure_classes",
        "pass_hat_k",
        "pass_at_k",
        "tasks",
    ]
    assert len(cli("compare", "a", "b").stdout.splitlines()) < 30


def two_models(architecture):
    return [
        *side(architecture, [1, 1, 1], 1, labels={"model": LONG_MODEL}),
        *side(architecture, [1, 0, 0], 1, labels={"model": "small"}),
    ]


@pytest.mark.parametrize("trace", [two_models(None), two_models("react")])
def test_different_models_are_different_sides(store, cli, trace):
    text = words(cli("report").stdout)
    assert "a-model-with-a-long-name-2025 3/3 100%" in text
    assert "small 1/3 33%" in text
    assert "pool several models" in words(cli("report", "--format", "csv").stderr)
    compared = cli("compare", "a-model-with-a-long-name-2025", "small", "--format", "json")
    assert [rows_of(compared)[-1][name] for name in ("passed_a", "passed_b")] == [3, 1]
    assert tracekit.open().compare().select("side_a", "side_b").rows() == [("small", LONG_MODEL)]


@ingested(
    side("a", [2, 2], 2, labels={"dataset": "air"}),
    side("a", [0, 0], 2, labels={"dataset": "shop"}),
    side("b", [1, 1], 2, labels={"dataset": "shop"}),
)
def test_data_sets_that_share_task_ids_are_kept_apart(store):
    assert store.report()["task"].to_list() == ["air/0", "air/1", *["shop/0", "shop/1"] * 2]
    assert store.report(where="dataset = 'air'")["task"].to_list() == ["0", "1"]
    both = store.report("architecture", pass_k=2).select("tasks", "pass_hat_k")
    assert both.rows() == [(4, 0.5), (2, 0.0)]
    last = store.compare("a", "b").to_dicts()[-1]
    assert (last["tasks"], last["passed_a"], last["passed_b"]) == (2, 0, 2)
    query = "select dataset, pass_rate from pass_rates where architecture = 'a' and task = '0'"
    assert store.sql(query).rows() == [("air", 1.0), ("shop", 0.0)]


def task_3(run_id, prompt, trial):
    return simple_run(run_id, prompt=prompt, task="3", trial=trial)


@ingested(task_3("r1", "Please cancel my flight", 1))
@pytest.mark.parametrize(
    ("trace", "warned"),
    [
        (task_3("r2", "Return these boots, they pinch", 2), True),
        (task_3("r2", "Please cancel the order of my desk", 1), True),
        (task_3("r2", "Hello, could you please cancel my flight to Oslo", 2), False),
    ],
)
def test_one_id_for_evidently_different_tasks_is_warned_of(store, cli, trace, warned):
    assert ("--label dataset=NAME" in words(cli("report").stderr)) is warned


@ingested(side("a", [2], 2, labels={"prompt": "v1"}), side("a", [0], 2, labels={"prompt": "v2"}))
def test_a_label_named_like_a_column_is_not_hidden(cli, store):
    by_label = cli("report", "--by", "prompt", "--format", "json")
    assert [(row["prompt"], row["passed"]) for row in rows_of(by_label)] == [("v1", 2), ("v2", 0)]
    assert "runs.prompt" in by_label.stderr
    assert len(rows_of(cli("report", "--by", "runs.prompt", "--format", "json"))) == 1
    with pytest.warns(UserWarning, match="is the label"):
        assert tracekit.open().compare("v1", "v2", on="prompt")["difference"][-1] == 1
    in_sql = cli("report", "--where", "prompt = 'v2'")
    assert "No run is selected" in in_sql.stdout
    assert "(labels ->> 'prompt')" in words(in_sql.stderr)


def numbered_runs():
    values = ["10", "9", "0.7", "0.74", "1", "1.10", "1.1"]
    return [e for n in values for e in simple_run(n, task=f"t{n}", labels={"n": n})]


@ingested(numbered_runs())
def test_numeric_labels_compare_and_sort_as_numbers(store):
    assert store.report("n")["n"].to_list() == ["0.7", "0.74", "1", "1.1", "1.10", "9", "10"]
    assert store.runs(where="n >= 9")["task"].to_list() == ["t9", "t10"]
    for where, expected in {
        "n > '9'": {"10"},
        "n = 1": {"1"},
        "0.7 = n": {"0.7"},
        "n between 2 and 10": {"9", "10"},
        "n in (9, 0.74)": {"9", "0.74"},
        "n = '1.10'": {"1.10"},
        "n like '0.%' and n <> '0.7'": {"0.74"},
    }.items():
        assert set(store.runs(where=where)["run_id"]) == expected, where


def conversation(run_id, project, *calls):
    """An ungraded run. Each call is (day, model, millions of input tokens)."""
    trace = Trace(run_id, architecture="coder", task=None, labels={"project": project})
    agent = trace.agent("main")
    for day, model, millions in calls:
        trace.llm(agent, millions * 10**6, 0, model=model)
        for event in trace[-2:]:
            event["timestamp"] += day * 86_400
    trace.finish(agent)
    trace[-1]["timestamp"] = START + 10**6
    return trace


@pytest.mark.slow
def test_what_ungraded_runs_cost_by_project_model_and_day(stored, tmp_path):
    prices = tmp_path / "prices.toml"
    prices.write_text(
        "[model.big]\ninput = 10.0\noutput = 10.0\n[model.small]\ninput = 1.0\noutput = 1.0\n"
    )
    cli = stored(
        conversation("r1", "shop", (0, "big", 1), (0, "small", 2), (1, "big", 3)),
        conversation("r2", "blog", (1, "small", 4), (1, "homemade", 5)),
        options=("--prices", prices),
    )
    for by, expected in {
        "model": [("big", 1, 40, 40), ("homemade", 1, None, None), ("small", 2, 6, 6)],
        "day": [("2026-01-01", 1, 12, 12), ("2026-01-02", 2, None, 34)],
        "project": [("blog", 1, None, 4), ("shop", 1, 42, 42)],
    }.items():
        rows = tracekit.open().report(by, totals=True)
        assert rows.select(by, "runs", "cost_usd", "priced_cost_usd").rows() == expected
        text = words(cli("report", "--by", by).stdout)
        assert "in all 2 ≥$46.00 5 15,000,000 0" in text
        assert "unpriced calls of 1 run (homemade)" in text
    assert "small 2 $6.00 2 6,000,000 0" in words(cli("report").stdout)
    whole_runs = cli("report", "--by", "day", "--format", "json")
    assert [row["total_cost_usd"] for row in rows_of(whole_runs)] == [None]
    assert "--totals` splits them" in words(whole_runs.stderr)


@ingested(trials({("a", None): (3, 9)}))
def test_a_run_without_a_task_has_no_interval_across_tasks(store):
    (row,) = store.report([]).to_dicts()
    assert (row["tasks"], row["task_ci_note"]) == (0, "the graded runs name no task")


@pytest.mark.slow
def test_a_page_warns_of_secrets_or_replaces_them(stored, tmp_path):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    cli = stored(simple_run(prompt=f"Push with {secret}", task=secret))
    assert "--redact" in cli("report", "--html", "page.html").stderr
    for paths in ((), ("runs.jsonl",)):
        result = cli("report", *paths, "--html", "page.html", "--redact")
        assert result.stderr.count("Secrets replaced") == 1
        assert secret not in words(result.stdout) + (tmp_path / "page.html").read_text("utf-8")
    assert tracekit.open().report(redact=True)["task"].to_list() != [secret]


@ingested(
    conversation("r1", LONG_PATH, (0, "big", 1000)), conversation("r2", "blog", (0, "big", 1))
)
def test_a_long_name_folds_between_its_parts_and_the_table_stays_whole(cli, store):
    totals = cli("report", "--by", "project", "--totals").stdout
    assert totals.count("project ") == 1
    assert (
        "".join(line.split()[0] for line in totals.splitlines() if "store" in line or "/" in line)
        == LONG_PATH
    )
