"""No two rows of a model have the same key."""

import re
from contextlib import closing

import pytest
from conversations import asks, shop_messages, shop_run
from new_stores import empty_store
from span_traces import Spans, says, usage
from traces import ROOT, SAMPLES, write_jsonl

from tracekit._derive.building import Builder
from tracekit._derive.models import Stage, per_run_models
from tracekit._derive.resources import Resources, connect_within
from tracekit._sql import queries

FOLDERS = ("structure", "findings", "verdicts", "across_runs")
# A detector's grain is that of `_detected`.
PATHS = [path for each in FOLDERS for path in queries.names(each) if "/detectors/" not in path]


def key_of(path):
    stated = re.search(r"^-- Grain: .*(?:\n--)? Key: (.+)\.$", queries.text(path), re.MULTILINE)
    assert stated, f"{path}.sql needs a line such as `-- Grain: one row per run. Key: run_id.`"
    return stated[1]


def checked_models(*sources):
    """Those that had rows. Each is built from one store, also those that no store keeps."""
    with empty_store() as store:
        store.ingest(*sources)
        with (
            store._database.read() as stored,
            connect_within(Resources()) as connection,
            closing(Builder(connection, stored.table, Stage.STRUCTURE, skip=False)) as builder,
        ):
            filled, repeated = set(), {}
            for path in PATHS:
                name, key = queries.model(path).name, key_of(path)
                rows = (builder.query if name in per_run_models() else stored.sql)(f"from {name}")
                if key != "none":
                    counts = rows.aggregate(f"count(*) as times, {key}", key).order("times desc")
                    if commonest := counts.limit(1).fetchall():
                        filled.add(name)
                        repeated |= {name: commonest[0]} if commonest[0][0] > 1 else {}
    assert not repeated, str(repeated)
    return filled


def test_the_grain_of_each_model(tmp_path):
    write_jsonl(tmp_path / "shop.jsonl", shop_run("rude", False))
    cancel = {"name": "cancel_order", "kwargs": {"id": "A-1"}}
    task = {"actions": [cancel, {"name": "refund_order", "kwargs": {}}], "outputs": ["42"]}
    wrong = [
        asks("cancel_order", "c9", id="A-2"),
        {"role": "tool", "tool_call_id": "c9", "content": "ok"},
    ]
    run = {"task_id": 1, "reward": 0, "info": {"task": task}, "traj": shop_messages() + wrong}
    write_jsonl(tmp_path / "tau.jsonl", [run | {"trial": trial} for trial in range(2)])
    spans = Spans("spans")
    agent = spans.agent(attributes=usage(900, 9))
    for tool in ("look", "book"):
        spans.chat(sent=[says("user", tool)], reply=says("assistant", "On it."), under=agent)
        spans.tool(tool, under=agent)
    write_jsonl(tmp_path / "spans.jsonl", spans.requests)
    filled = checked_models(SAMPLES, tmp_path, ROOT / "tests/stores/sources")
    assert len(filled) >= 90


@pytest.mark.slow
def test_the_grain_of_each_model_on_real_traces(corpus):
    folders = ("agent-arena", "tau-bench", "otlp", "otlp-more", "harnesses", "exports", "coding")
    filled = checked_models(*(corpus / folder for folder in folders))
    assert len(filled) >= 95
