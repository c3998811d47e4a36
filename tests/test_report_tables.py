"""What the tables of `report`, `runs`, `compare` and `ledger` show, and what they leave out."""

import pytest
from scipy import stats
from shared_store import ingested
from tallies import side, trials, words
from traces import Trace, simple_run

import tracekit


@pytest.fixture
def run(cli):
    """Runs a command, and returns its words."""
    return lambda *command: words(cli(*command).output)


def chat(run_id, model, score=None, tokens=10**6, agent="main", **start):
    """A run of one model call, without a verdict."""
    trace = Trace(run_id, **{"architecture": None, "task": None} | start)
    own = trace.agent(agent)
    trace.llm(own, tokens, 0, model=model)
    trace.finish(own)
    if score is not None:
        trace.grade(None, score=score)
    return trace


@ingested(side("a", [0, 3, *[4] * 8], 5), side("b", [5, 5, *[4] * 8], 5))
def test_a_compared_task_shows_the_p_of_its_verdict_and_only_trials_it_lacks(run, store):
    text = run("compare", "a", "b")
    # Fisher's p is 2/252, and Holm multiplies the least of ten by ten.
    assert "0 0/5 0% 5/5 100% -100 pt 0.079 inconclusive 1 3/5" in text
    needed = tracekit.open().compare("a", "b")["trials_needed"]
    assert needed[0] < 5 < needed[1]
    assert f"1.000 inconclusive {needed[1]} all tasks" in text
    assert "The sides differ on 2 of 10 tasks" in text
    assert "A task's p allows for testing 10 tasks" in text
    settled = run("compare", "a", "b", "--where", "task = '0'")
    assert "0.008 worse" in settled
    assert "needed" not in settled


SCORES = {"a": [0.9, 0.7, 0.8, 0.6], "b": [0.5, 0.6, 0.4, 0.5], "c": [0.1, 0.3, 0.2, 0.4]}


@ingested(
    *(
        chat(f"{name}{task}", "m", score, architecture=name, task=str(task))
        for name, own in SCORES.items()
        for task, score in enumerate(own)
    )
)
def test_sides_with_only_scores_are_compared_on_them(run, store):
    low, high = stats.ttest_rel(SCORES["a"], SCORES["b"]).confidence_interval(1 - 0.05 / 3)
    assert f"a b +0.250 {low:+.3f} to {high:+.3f}" in run("compare")
    two = run("compare", "a", "b")
    assert "Score a run across tasks, A-B: +0.250" in two
    assert "only their scores can be compared" in two


def test_runs_are_chosen_and_grouped_by_cause(samples):
    lost = samples.sql("select run_id from failures where cause = 'lost_fact'")["run_id"]
    assert len(lost) == 9
    assert set(samples.runs(where="cause = 'lost_fact'")["run_id"]) == set(lost)
    assert samples.runs(where="Cause is null")["outcome"].to_list() == ["pass"] * 47
    assert dict(samples.report("cause").select("cause", "runs").rows())["lost_fact"] == 9


def full_and_fine():
    full = Trace("full")
    call = full.add("llm_call", full.agent(), model="m", messages=[])
    full.add("error", call, error_type="BadRequestError", message="context_length_exceeded")
    return [full, simple_run("fine")]


@ingested(*full_and_fine())
def test_runs_are_chosen_by_topic(store):
    ((topic,),) = store.sql("select topic from failures where cause = 'cut_off'").rows()
    assert store.runs(where=f"topic = '{topic}'")["run_id"].to_list() == ["full"]


@ingested(simple_run("r1", labels={"topic": "tax"}), simple_run("r2", passed=False))
def test_a_label_hides_the_built_in_of_its_name(store):
    assert store.runs(where="topic = 'tax'")["run_id"].to_list() == ["r1"]
    assert store.report("topic")["topic"].to_list() == ["tax", None]


@ingested(
    chat("r1", "big", architecture="big (coder)", labels={"project": "shop"}),
    chat("r2", "small", score=0.25, labels={"project": "blog"}),
    chat("r3", "tiny"),
)
def test_without_verdicts_spending_comes_first_and_no_column_is_empty(run, store):
    summary = run("report")
    assert summary.startswith("3 runs Use in all")
    assert "big (coder) 1 1 0 1,000,000" in summary
    assert "score ─" in summary
    assert "small 0.250 No run has passed or failed" in summary
    assert "passed rate" not in summary
    assert run("report", "--by", "project").startswith("project runs cost")
    assert "small 0.250" in run("report", "--by", "model")
    assert "3 ungraded" in run("report", "--all")
    listed = run("runs")
    assert "r1 big (coder) ungraded" in listed
    assert "r2 small ungraded" in listed


@ingested(chat("r1", "big", architecture="coder"), chat("r2", "small", architecture="coder"))
def test_a_model_that_its_architecture_does_not_name_keeps_its_column(run, store):
    assert "r1 coder big ungraded" in run("runs")


@ingested(side("a", [1, 2], 2), side("b", [0, 1, 2], 2), simple_run("r", None, task="open"))
def test_counts_of_tasks_say_which_tasks_they_count(run, store):
    text = run("report")
    assert "on 4 tasks" in text
    assert "For others, a row needs 5 graded tasks." in text
    assert "Of 3 graded tasks," in text
    assert "it takes 5 graded tasks, not 2" in run("report", "--where", "architecture = 'a'")


@ingested(
    side("a", [0, 2], 2, labels={"dataset": "air"}),
    side("a", [2, 1], 2, labels={"dataset": "shop"}),
    trials({("a", "quiz/1"): (1, 3)}, labels={"dataset": "quiz"}),
)
def test_hard_tasks_are_named_with_their_data_set_and_never_pooled(run, store):
    assert "Hardest tasks: air/0 (0/2), quiz/1 (1/3), shop/1 (1/2)." in run("report")
    assert "Hardest tasks: 0 (0/2)." in run("report", "--where", "dataset = 'air'")
    assert tracekit.open().report()["task"].to_list()[:3] == ["air/0", "air/1", "quiz/1"]
    assert "paired by their ids" in run("compare", "air", "shop", "--on", "dataset")


LONG_NAMES = [f"some-provider/model-with-a-long-name-{n}" for n in ("one", "two")]
LONG_TASK = "some-project__some-project-13977"


@ingested(
    *(side(name, [n, 1, 0, 1, n], 1) for n, name in enumerate(LONG_NAMES)),
    chat(
        "r", "m", architecture=LONG_NAMES[0], task=LONG_TASK, agent="a-worker-with-a-very-long-name"
    ),
)
def test_long_names_fold_before_a_table_splits(store, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    listed = ("runs", "--where", "run_id = 'r'")
    for command in (listed, ["ledger"], ["compare"]):
        lines = cli(*command).stdout.splitlines()
        assert sum(line.startswith("───") for line in lines) == 1, command
        assert max(map(len, lines)) <= 100
    assert LONG_TASK in cli(*listed).stdout


@ingested(chat("r1", "priced"), chat("r2", "homemade"), chat("r3", "priced", tokens=None))
def test_prices_are_advised_only_for_runs_with_usage(run, store, tmp_path):
    (tmp_path / "prices.toml").write_text("[model.priced]\ninput = 1.0\noutput = 1.0\n")
    store.ingest(prices=tmp_path / "prices.toml")
    assert "No cost is known for 2 runs. --prices FILE adds prices for 1 of them." in run("report")
    assert "--prices" not in run("report", "--where", "run_id <> 'r2'")
