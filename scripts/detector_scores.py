"""Precision and recall of the detectors. It prints the figures in the docs."""

import json
import tempfile
import tomllib
from pathlib import Path

import tracekit
from tests.traces import Trace, rows, write_jsonl
from tracekit.runner import sweep

CASES = Path(__file__).parent.parent / "tests" / "detector_cases"
FINDING_OF_FAULT = {
    "omitted_field": "lost_fact",
    "format_drop": "lost_fact",
    "false_claim": "phantom_action",
    "tool_error": "unrecovered_tool_error",
    "provider_error": "provider_error",
}


def _parsed(text):
    try:
        return json.loads(text)
    except ValueError:
        return text


def case_trace(run_id, case):
    trace = Trace(run_id, case["task"])
    boss = trace.add("supervisor_start", trace.root) if case["shape"] == "workers" else None
    parent = trace.root
    for part, following in zip(case["agent"], [*case["agent"][1:], None], strict=True):
        if boss:
            agent = trace.worker(boss, part["name"], part.get("instruction", "Do your part."))
        else:
            agent = trace.agent(part["name"], parent)
        for call in part.get("calls", []):
            arguments, result = _parsed(call["arguments"]), _parsed(call["result"])
            trace.tool(agent, call["tool"], arguments, result, call.get("error", False))
        (trace.report_back if boss else trace.finish)(agent, part["says"])
        if following and not boss:
            names = {"from_agent": part["name"], "to_agent": following["name"]}
            parent = trace.add("peer_handoff", trace.root, handoff_message=part["says"], **names)
    if boss:
        trace.add("supervisor_finish", boss, final_output=case.get("answer", "That is all."))
    return trace


def findings_in(path, columns):
    with tracekit.open(":memory:") as store:
        store.ingest(path)
        return set(rows(store, f"select {columns} from findings"))


def written_cases(name, folder):
    """What should be found and what was, as (case, kind, field)."""
    cases = [
        case | {"name": f"{path.stem}: {case['name']}"}
        for path in sorted(CASES.glob(f"{name}*.toml"))
        for case in tomllib.loads(path.read_text(encoding="utf-8"))["case"]
    ]
    events = [event for case in cases for event in case_trace(case["name"], case)]
    columns = "run_id, kind, case when kind = 'lost_fact' then subject end"
    found = findings_in(write_jsonl(folder / f"{name}.jsonl", events), columns)
    judged = {(case["name"], case["detector"]) for case in cases}
    truth = {
        (case["name"], case["detector"], case.get("subject")) for case in cases if case["fires"]
    }
    return truth, {finding for finding in found if finding[:2] in judged}


def injected_faults(trials_a_cell, folder):
    """The same for the runner's simulated faults, as (run, kind, agent)."""
    trials = sweep(folder / "sweep", trials=trials_a_cell, seed=1).trials
    truth = {
        (trial.run_id, FINDING_OF_FAULT[fault.kind], fault.agent)
        for trial in trials
        for fault in trial.faults
    }
    found = findings_in(folder / "sweep", "run_id, kind, agent")
    return truth, {finding for finding in found if finding[1] in FINDING_OF_FAULT.values()}


def scores(truth, found):
    """For each kind: true findings, precision and recall."""
    result = {}
    for kind in sorted({each[1] for each in truth}):
        wanted, seen = ({each for each in group if each[1] == kind} for group in (truth, found))
        hits = len(wanted & seen)
        result[kind] = (len(wanted), hits / max(len(seen), 1), hits / len(wanted))
    return result


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measured = {"1,000 simulated trials": injected_faults(125, Path(scratch))}
        for name in ("development", "held_out"):
            measured[name] = written_cases(name, Path(scratch))
    for name, (truth, found) in measured.items():
        for kind, (count, precision, recall) in scores(truth, found).items():
            print(f"{name:24}{kind:24}{count:5}  precision {precision:.2f}  recall {recall:.2f}")
