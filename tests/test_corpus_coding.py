"""Real SWE-bench and Harbor runs, against model-labelled actions and findings."""

import csv

import pytest
from new_stores import empty_store
from traces import rows


def table(corpus, name):
    with (corpus / "coding" / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def task_of(label):
    """A SWE-bench run is in trajs/TASK, and a Harbor trial in JOB/TASK__RANDOM."""
    parts = label["source"].split("/")
    return parts[3] if parts[2] == "trajs" else parts[2].rpartition("__")[0]


@pytest.fixture(scope="module")
def runs(corpus, tmp_path_factory):
    specs = tmp_path_factory.mktemp("gold") / "tasks.toml"
    gold = table(corpus, "mini-swe-agent/gold_files.csv")
    specs.write_text(
        "".join(f"task.'{row['task']}'.gold_files = {row['files'].split(';')}\n" for row in gold)
    )
    with empty_store() as store:
        store.ingest(corpus / "coding", tasks=specs)
        yield store


def test_calls_have_their_labelled_kind_and_paths(runs, corpus):
    query = """select task, call_seq, kind, flatten(list(paths))
        from actions join runs using (run_id) group by all having bool_or(is_main)"""
    found = {(task, seq): (kind, set(paths)) for task, seq, kind, paths in rows(runs, query)}
    labels = table(corpus, "actions.csv")
    pairs = [(label, *found[task_of(label), int(label["call"])]) for label in labels]
    assert sum(label["kind"] == kind for label, kind, _ in pairs) >= 0.9 * len(labels)
    same = [set(label["paths"].split(";")) == paths for label, _, paths in pairs if label["paths"]]
    assert sum(same) >= 0.9 * len(same)


def test_patched_files_are_traced_to_a_call(runs):
    """The images of astropy and Sphinx come with these files changed, and no call names them."""
    query = """select avg((event_id is not null)::int) from changed_files join runs using (run_id)
        where basis = 'patch' and not (regexp_matches(task, '^(astropy|sphinx)')
            and path in ('pyproject.toml', 'setup.py', 'tox.ini'))"""
    assert rows(runs, query)[0][0] >= 0.95


def test_the_labelled_findings_hold(runs, corpus):
    query = """select task, kind, coalesce(finding_seq = findings.seq, false), tool_calls.seq
        from findings join runs using (run_id) left join failures using (run_id)
        left join tool_calls
            on tool_calls.run_id = runs.run_id and tool_calls.event_id = findings.event_id
        order by 3"""
    found = {(task, kind): rest for task, kind, *rest in rows(runs, query)}
    for label in table(corpus, "findings.csv"):
        seen = found.get((task_of(label), label["kind"]))
        assert (seen is None) == (label["expected"] == "quiet"), label
        assert label["expected"] != "cause" or seen[0], label
        assert not label["call"] or seen[1] == int(label["call"]), label


def test_passing_runs_have_only_leads_and_contrasts(runs):
    query = "select distinct kind from findings join runs using (run_id) where outcome = 'pass'"
    assert set(rows(runs, query)) == {("changed_test",), ("other_files",)}
