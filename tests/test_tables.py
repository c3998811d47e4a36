"""Parquet and CSV whose rows are records of a format that is read."""

import csv
import io
import json

import polars
import pyarrow
import pyarrow.parquet
import pytest
from new_stores import empty_store
from shared_store import ingested
from traces import rows, simple_run


def talk(name):
    call = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": '{"n": 7}'}}
    messages = [
        {"role": "user", "content": f'Où est {name}; it\'s "late",\nreally?'},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": '{"at":  "dock"}'},
        {"role": "assistant", "content": "42"},
    ]
    return [
        {"task_id": "007", "trial": 1, "reward": 1.0, "messages": messages},
        {"task_id": name, "trial": None, "reward": 0.5, "messages": messages},
    ]


def parquet(table, **options):
    sink = io.BytesIO()
    pyarrow.parquet.write_table(table, sink, **options)
    return sink.getvalue()


def delimited(records, cell=json.dumps, heading=str, **options):
    text = io.StringIO()
    writer = csv.writer(text, **options)
    writer.writerow(map(heading, records[0]))
    for record in records:
        writer.writerow(cell(v) if isinstance(v, list | dict) else v for v in record.values())
    return text.getvalue()


def as_numpy_prints(messages):
    each = (
        repr(message).replace("[{", "array([{").replace("}]", "}], dtype=object)")
        for message in messages
    )
    return "[" + "\n ".join(each) + "]"


def as_text(records):
    return [record | {"messages": json.dumps(record["messages"])} for record in records]


def indexed(records, name):
    return [{name: n} | record for n, record in enumerate(records)]


SAVED = {
    "nested.parquet": lambda r: parquet(pyarrow.Table.from_pylist(r), row_group_size=1),
    "text.parquet": lambda r: parquet(pyarrow.Table.from_pylist(as_text(r))),
    "no-suffix": lambda r: parquet(pyarrow.Table.from_pylist(indexed(r, "__index_level_0__"))),
    "json.csv": delimited,
    "indented.csv": lambda r: delimited(r, lambda value: json.dumps(value, indent=1)),
    "pandas.csv": lambda r: delimited(indexed(r, ""), repr),
    "numpy.csv": lambda r: delimited(r, as_numpy_prints),
    "titled.csv": lambda r: "Results of May\n\n" + delimited(r, heading=str.title) + ",,,\n",
    "excel.csv": lambda r: delimited(r, repr, delimiter=";").replace("0.5", "0,5").encode("cp1252"),
    "unicode.tsv": lambda r: delimited(r, repr, delimiter="\t").encode("utf-16"),
}


@pytest.mark.parametrize("trace", [{n: save(talk(n))} for n, save in SAVED.items()], ids=SAVED)
def test_a_data_set_is_read_however_it_was_saved(store, trace):
    [name] = trace

    query = "select task, trial, outcome, score, llm_calls, labels from runs order by task"
    assert [(*row[:5], json.loads(row[5] or "{}")) for row in rows(store, query)] == [
        ("007", 1, "pass", 1.0, 2, {}),
        (name, None, "fail", 0.5, 2, {}),
    ]
    assert rows(store, "select distinct prompt from runs") == [
        (f'Où est {name}; it\'s "late",\nreally?',)
    ]
    assert rows(store, "select distinct tool_name, arguments ->> 'n' from tool_calls") == [
        ("look", "7")
    ]


@ingested(
    {"a.csv": 'task_id,role,content\nt,user,007\nt,assistant,"{""a"":  1}"\nu,user,x,y\n'},
    rejected=1,
)
def test_words_stay_as_they_were_and_a_bad_row_costs_only_itself(store):
    assert rows(store, "select task, prompt, final_output from runs") == [("t", "007", '{"a":  1}')]
    assert rows(store, "select line, reason from rejects") == [
        (4, "has more cells than the header. Quote any that hold ','")
    ]


@ingested(
    {
        "good.csv": delimited(talk("good")),
        "cut.parquet": SAVED["nested.parquet"](talk("cut"))[:-20],
        "prices.csv": "item,price\nrope,3\n",
    },
    rejected=1,
)
def test_a_damaged_or_unknown_table_is_named(store):
    [(reason,)] = rows(store, "select reason from rejects")
    assert reason.startswith("is a damaged Parquet file")
    assert rows(store, "select reason from skipped_files") == [
        ("is a table in no known format (its columns start with item, price)",)
    ]


@pytest.mark.slow
def test_the_events_view_comes_back_whole_through_a_pipe(tmp_path, monkeypatch):
    events = [event | {"host": "a"} for event in simple_run("r1")]
    (tmp_path / "run.jsonl").write_text("\n".join(map(json.dumps, events)))
    query = "select * exclude (source, line) from events order by event_id"
    with empty_store() as first, empty_store() as second:
        first.ingest(tmp_path / "run.jsonl")
        frame = io.BytesIO()
        polars.DataFrame(first.sql("from events")).write_parquet(frame)
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(frame.getvalue())))

        assert second.ingest("-").new == len(events)
        assert rows(second, query) == rows(first, query)
