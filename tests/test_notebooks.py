"""Lists and frames in, and pages out, as a notebook uses the library."""

import json

import polars as pl
import pytest
from new_stores import empty_store
from traces import ROOT, Trace, rows, simple_run

from tracekit import TracekitError

CHAT = [{"role": "user", "content": "Hello?"}, {"role": "assistant", "content": "Hello."}]
HOSTILE = '"><img src=x onerror="parent.hacked = window.hacked = 1"><script>hacked = 1</script>'


@pytest.fixture(scope="module")
def store():
    with empty_store() as store:
        store.ingest(
            [*simple_run("r1", None), *simple_run("r2", None), *simple_run("r3", None)],
            [{"task_id": "listed", "messages": CHAT}],
            grades={"r1": True, "r2": {"passed": False, "reason": "Rude."}},
            labels={"r1": {"prompt_version": "v1"}},
        )
        store.ingest(
            pl.DataFrame([{"task_id": "framed", "messages": CHAT}]),
            grades=pl.DataFrame({"run_id": ["r3"], "passed": [True], "score": [0.5]}),
            labels=pl.DataFrame({"run_id": ["r2"], "prompt_version": ["v2"]}),
        )
        yield store


def test_lists_and_frames_are_runs(store):
    query = "select task, llm_calls, final_output from runs where task <> 't1' order by task"
    assert rows(store, query) == [("framed", 1, "Hello."), ("listed", 1, "Hello.")]


def test_grades_and_labels_come_from_mappings_and_frames(store):
    query = """select outcome, score, reason, labels ->> 'prompt_version' from runs
        where task = 't1' order by run_id"""
    assert rows(store, query) == [
        ("pass", None, None, "v1"),
        ("fail", None, "Rude.", "v2"),
        ("pass", 0.5, None, None),
    ]


def test_a_label_whose_value_is_a_mapping_is_still_for_all_runs():
    with empty_store() as store:
        store.ingest(simple_run(), labels={"sampling": {"top_k": 5}})
        assert rows(store, "select labels ->> '$.sampling.top_k' from runs") == [("5",)]


def test_sql_joins_a_frame_and_forgets_it_afterwards(store):
    owners = pl.DataFrame({"run_id": ["r1", "r2"], "owner": ["ada", "ben"]})
    query = "select owner from runs join owners using (run_id) where outcome = ?"
    assert store.sql(query, ["fail"], owners=owners).rows() == [("ben",)]
    with pytest.raises(TracekitError, match="owners"):
        store.sql("from owners")


def test_a_detector_may_be_text(store):
    query = """select run_id, event_id, tool_name as subject, 'It looked.' as evidence
        from tool_calls where run_id = 'r2'"""
    assert store.detect(query, name="looked").select("run_id", "kind").rows() == [("r2", "looked")]
    with pytest.raises(TracekitError, match="needs a name"):
        store.detect(query, save=True)


@pytest.mark.parametrize(
    ("call", "accepted"),
    [
        (lambda store: store.ingest(7), "list of records, or a data frame, and was given int"),
        (lambda store: store.ingest(["a.json", {}]), "was given str and dict"),
        (lambda store: store.ingest([{"a": object()}]), "Record 1 is no JSON"),
        (lambda store: store.ingest(grades=7), "a mapping from run ids"),
        (lambda store: store.ingest(grades={"r1": [1]}), "a verdict, a score or a mapping"),
        (lambda store: store.ingest(labels="a=b"), "a mapping or a data frame"),
        (lambda store: store.ingest(tasks={}), "a path or a list of paths"),
        (lambda store: store.sql("from mine", mine=7), "data frames by name"),
        (lambda store: store.sql(None), "the text of a query"),
        (lambda store: store.detect(7), "the text of a query"),
        (lambda store: store.show(store.runs()), "a run's id"),
        (lambda store: store.runs(where=pl.col("task") == "a"), "SQL condition"),
        (lambda store: store.report(by=7), "names"),
    ],
)
def test_a_wrong_type_is_told_what_is_accepted(store, call, accepted):
    with pytest.raises(TracekitError, match=accepted):
        call(store)


@pytest.mark.slow
def test_a_kernel_shows_pages_in_which_trace_text_stays_text(browser, tmp_path):
    from jupyter_client.manager import start_new_kernel

    events = []
    for name, passed in (("good", True), ("bad", False)):
        trace = Trace(name, HOSTILE, architecture=name + HOSTILE * (not passed))
        agent = trace.agent("clerk", prompt=HOSTILE)
        trace.llm(agent)
        trace.tool(agent, "look", {"for": name + HOSTILE}, HOSTILE)
        trace.finish(agent)
        trace.grade(passed)
        events += trace
    (tmp_path / "events.json").write_text(json.dumps(events))
    manager, client = start_new_kernel(cwd=str(tmp_path))

    def shown(cell):
        outputs = []
        reply = client.execute_interactive(cell, output_hook=outputs.append, timeout=120)
        assert reply["content"]["status"] == "ok", reply["content"]
        return "".join(each["content"].get("data", {}).get("text/html", "") for each in outputs)

    try:
        shown("import json, tracekit; store = tracekit.open()")
        shown("store.ingest(json.load(open('events.json')))")
        cells = [
            "show('bad')",
            "diff('bad', 'good')",
            "report()",
            "compare()",
            "show('bad').head()",
        ]
        transcript, diff, report, comparison, head = (shown(f"store.{cell}") for cell in cells)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)

    page = browser.new_page()
    page.set_content(transcript + diff + report + comparison + head)
    page.locator("iframe").nth(2).scroll_into_view_if_needed()
    page.frame_locator("iframe").nth(2).locator(".chart svg").first.wait_for()
    _, *frames = page.frames
    assert len(frames) == 3
    assert HOSTILE in frames[0].locator("#transcript").text_content()
    assert "The first difference" in frames[1].locator("main").text_content()
    assert "good" in page.locator("pre").first.text_content()
    assert [frame.locator("img").count() for frame in page.frames] == [0] * 4
    page.close()


def test_the_manuals_example_runs(capsys):
    page = (ROOT / "docs" / "notebooks.md").read_text(encoding="utf-8")
    exec(page.split("```python")[1].split("```")[0], {})
    assert "ada   ┆ pass" in capsys.readouterr().out
