"""Causes on real benchmark runs, against a plain comparison that shares nothing with the SQL."""

import json
from collections import Counter

import pytest
from traces import rows, write

# From the benchmark's own code: the tools that write to its database.
WRITING = ("book_", "cancel_", "update_", "send_")
REFERENCE_KINDS = "'missing_action', 'wrong_argument', 'extra_action', 'missing_answer'"


def true_differences(run):
    """The tools whose successful writing calls are not as expected, and unsaid answers."""
    messages, task = run["traj"], run["info"]["task"]
    made = [
        (call["function"]["name"], json.loads(call["function"]["arguments"]))
        for place, message in enumerate(messages)
        for offset, call in enumerate(message.get("tool_calls") or [], start=1)
        if not messages[place + offset]["content"].startswith("Error")
    ]
    differing = []
    for action in task["actions"]:
        call = (action["name"], action["kwargs"])
        (made.remove if call in made else differing.append)(call)
    said = " ".join(each["content"] or "" for each in messages if each["role"] == "assistant")
    return {tool for tool, _ in differing + made if tool.startswith(WRITING)} | {
        answer for answer in task["outputs"] if answer.lower() not in said.lower().replace(",", "")
    }


@pytest.fixture(scope="module")
def airline(corpus):
    return (corpus / "tau-bench" / "gpt-4o-airline.json").read_text()


@pytest.fixture(scope="module")
def truth(airline):
    return {
        (str(run["task_id"]), run["trial"]): true_differences(run) for run in json.loads(airline)
    }


def renamed(airline):
    """The runs with tool names that say nothing, and a table of the former names."""
    runs, names = json.loads(airline), {}
    for run in runs:
        calls = [call["function"] for each in run["traj"] for call in each.get("tool_calls") or []]
        results = [each for each in run["traj"] if each["role"] == "tool"]
        for named in (*calls, *results, *run["info"]["task"]["actions"]):
            named["name"] = names.setdefault(named["name"], f"op{len(names)}")
    return runs, {new: old for old, new in names.items()}


def right(found, truth, former):
    subjects = ((key, (subject or "").split(".")[0]) for *key, subject in found)
    return sum(former.get(tool, tool) in truth[tuple(key)] for key, tool in subjects)


@pytest.mark.parametrize(("blinded", "least_right"), [(False, 111), (True, 110)])
def test_causes_against_the_reference(load, tmp_path, airline, truth, blinded, least_right):
    runs, former = renamed(airline) if blinded else (json.loads(airline), {})
    for run in runs if blinded else ():
        if graded := run["info"]["reward_info"]:
            del graded["info"], graded["actions"]
    store = load(write(tmp_path / "runs.json", json.dumps(runs)))
    found = rows(store, "select task, trial, subject from failures join runs using (run_id)")
    assert len(found) == 116
    assert right(found, truth, former) >= least_right
    flagged = f"""select run_id from findings join runs using (run_id)
        where outcome = 'pass' and kind in ({REFERENCE_KINDS}, 'phantom_action')"""
    assert rows(store, flagged) == []
    assert store.failures()["runs"][:5].sum() >= 70


def test_divergences_without_a_reference_or_telling_names(load, tmp_path, airline, truth):
    runs, former = renamed(airline)
    for run in runs:
        del run["info"]
    found = rows(
        load(write(tmp_path / "runs.json", json.dumps(runs))),
        """select task, trial, subject
        from runs left join (from divergences where seq = 1) using (run_id)
        where outcome = 'fail' and task in (select task from runs where outcome = 'pass')""",
    )
    assert len(found) == 60
    assert right(found, truth, former) >= 56


def test_the_ways_in_which_patches_failed(load, corpus):
    store = load(corpus / "harnesses" / "mini-swe-agent" / "reports-by-instance" / "run")
    query = """select topic, split_part(task, '-', -1) from findings join runs using (run_id)
        where kind = 'failed_check' order by all"""
    assert rows(store, query) == [
        *(("broke passing tests", task) for task in ("10435", "11141", "13977", "14170", "7606")),
        *(("target tests still fail", n) for n in ("10435", "10999", "13977", "16667", "7205")),
    ]


def test_the_causes_that_were_read_against_their_transcripts(load, corpus):
    harnesses = corpus / "harnesses"
    store = load(harnesses / "tau2", harnesses / "inspect" / "tools-errors-zstd" / "logs")
    query = "select dataset, cause from failures join runs using (run_id) where outcome = 'fail'"
    assert Counter(rows(store, query)) == {
        ("airline", "missing_action"): 32,
        ("airline", "extra_action"): 14,
        ("airline", "wrong_argument"): 13,
        ("airline", "cut_off"): 1,
        ("telecom-workflow", "missing_action"): 6,
        ("telecom-workflow", "wrong_argument"): 2,
        ("shop_support", "cut_off"): 2,
        ("shop_support", "failed_check"): 2,
    }
