"""`show` and `diff` on code, missing calls, notices and incidents."""

import pytest
from reading_runs import WRITTEN, write_all

import tracekit


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("code")
    with tracekit.open(folder / "store.duckdb") as store:
        assert store.ingest(write_all(folder)).rejected == 0
    return folder / "store.duckdb"


@pytest.fixture
def printed(cli, path):
    return lambda *arguments: cli(*arguments, "--db", path).stdout


def test_a_coding_run_opens_with_its_work_and_shows_edits_as_diffs(printed):
    text = printed("show", "mending")
    opening = text.partition("User")[0]
    assert "  shop.json  (+1 -1, last at event e6)" in opening
    assert "  setup.cfg  (+1 -1, not traced to a call)" in opening
    assert "  read  ■····\n  edit  ·■■■·\n  test  ····✕\n" in opening
    assert '      "name": "shop",\n  -   "retries": "3"\n  +   "retries": 3\n' in text
    assert "".join(f"    {line}\n" for line in WRITTEN.split("\n")) in text
    assert "  Substitute in cart.py\n  - slow_sum\n  + fast_sum\n" in text
    assert '  → {\n      "name": "shop",' in text
    assert "bash  (tool, failed, call 5, event e12)" in text


def test_a_missing_action_is_not_blamed_on_the_greeting(printed):
    lines = printed("diff", "gave-up", "right").splitlines()
    (first,) = (line for line in lines if "←" in line)
    assert " B renew_loans" in first
    assert "cannot touch your loans.\n  ! Cause: missing action" in printed("show", "gave-up")


def test_the_wrong_value_and_the_source_of_the_right_one_are_marked(printed):
    text = printed("show", "mistook")
    assert [line.strip() for line in text.splitlines() if "←" in line] == [
        "- id: L-305  ← the wrong value"
    ]
    assert "L-204 and L-306.\n  ! Evidence for wrong argument (event e4)" in text


def test_a_text_and_a_number_that_read_alike_are_told_apart(printed):
    text = printed("diff", "text", "number")
    assert 'A arguments.retries: "3"\n' in text
    assert "B arguments.retries: 3\n" in text


def test_only_what_the_user_typed_is_the_users(printed):
    lines = printed("show", "notified").splitlines()
    speakers = [line.split()[0] for line in lines if line.startswith(("User", "Harness"))]
    assert speakers == ["Harness", "User", "Harness", "Harness"]


def test_incidents_are_marked_where_they_happened_and_are_no_findings(printed, path):
    text = printed("show", "growing")
    assert "burn  (tool, declined," in text
    assert "Box 4.\n  ! Cache miss: " in text
    assert "Box 8.\n  ! Compaction: auto · the prompt shrank by 6,500 tokens" in text
    with tracekit.open(path) as store:
        assert not any(store.show("growing")["findings"].to_list())
