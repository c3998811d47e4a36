"""What SWE-bench said of a run's patch."""

import re
from dataclasses import dataclass, field
from typing import Literal

from tracekit.formats import BadRecord, Check, Log, Run
from tracekit.formats._readers.swe.evaluations import Evaluation, evaluations
from tracekit.formats._readers.swe.sweeps import Sweep
from tracekit.formats.documents import side_document
from tracekit.formats.fields import Record, section

SCORER = "swe-bench"
_INSTANCE = re.compile(r"[\w.-]+__[\w.-]+-\d+")
_TESTS: dict[str, Literal["target_test", "existing_test"]] = {
    "FAIL_TO_PASS": "target_test",
    "PASS_TO_PASS": "existing_test",
}
_PATCH_FAULTS = {"no patch": "no patch", "not applied": "patch does not apply"}


@dataclass
class Verdict:
    status: str
    tests: Record = field(default_factory=dict)
    detail: str | None = None


def dataset_of(instance: str | None) -> str | None:
    """One name for all of SWE-bench's subsets, in which an instance keeps its id."""
    return "SWE-bench" if _INSTANCE.fullmatch(instance or "") else None


def grade(run: Run, log: Log, sweep: Sweep, patch: str | None, fault: str | None) -> None:
    """`patch` is None while the run goes on. `fault` is what ended it, if not the agent."""
    verdict = _find(run, log, sweep, patch)
    resolved = verdict is not None and verdict.status == "resolved"
    if verdict and verdict.status == "error":
        fault = fault or f"EvaluationError: {verdict.detail or 'SWE-bench gave no result'}"
    if fault and not resolved:
        run.fault(fault)
    if verdict is None or verdict.status == "error":
        return
    checks = checks_of(run, verdict.tests)
    if name := _PATCH_FAULTS.get(verdict.status):
        checks.append(Check("patch", name, False))
    run.grade(
        resolved,
        score=float(resolved),
        reason=None if resolved else name or reason_of(checks),
        scorer=SCORER,
        checks=checks,
        decides=resolved or not fault,
    )


def checks_of(run: Run, tests: Record) -> list[Check]:
    """A report's `tests_status` as checks, less the tests that passed before and still do."""
    checks = [
        Check(kind, str(name), outcome == "success")
        for key, kind in _TESTS.items()
        for outcome in ("failure", "success")
        for name in section(tests, key).get(outcome) or ()
    ]
    if checks:
        run.reference(
            target_tests=sorted(each.name for each in checks if each.kind == "target_test"),
            existing_tests=sorted(each.name for each in checks if each.kind == "existing_test"),
        )
    return [each for each in checks if each.kind == "target_test" or not each.passed]


def reason_of(checks: list[Check]) -> str | None:
    reasons = []
    for kind, what in (("target_test", "Target tests fail"), ("existing_test", "Tests broke")):
        if names := [each.name for each in checks if each.kind == kind and not each.passed]:
            more = f" and {len(names) - 3} more" if len(names) > 3 else ""
            reasons.append(f"{what}: {', '.join(names[:3])}{more}.")
    return " ".join(reasons) or None


def _find(run: Run, log: Log, sweep: Sweep, patch: str | None) -> Verdict | None:
    found, instance = evaluations(log, sweep), str(run.task)
    for name in found.damaged:
        run.unread(f"the damaged file {name}")
    reports, listed, is_stale = [], [], False
    for each in found.own:
        if instance in each.reports:
            reports.append(_verdict(each.reports[instance]))
        elif each.statuses is not None:
            if status := each.statuses.get(instance, each.unlisted):
                listed.append(Verdict(status))
        elif each.by_harness and _has_patch(log, each, instance, patch) is False:
            is_stale = True
        elif report := _report(run, log, each, instance):
            reports.append(report)
    if not (reports or listed):
        tied = [each for each in found.doubtful if _has_patch(log, each, instance, patch)]
        reports = [report for each in tied if (report := _report(run, log, each, instance))]
    if is_stale and not reports:
        run.unread("SWE-bench results for another patch than this run's")
        return None
    # An evaluation that failed gives way to one that did not.
    decided = [each for each in reports if each.status != "error"]
    if not (decided or (reports and any(each.status != "resolved" for each in listed))):
        decided = [each for each in listed if each.status != "error"]
    if len({each.status == "resolved" for each in decided}) > 1:
        run.unread("SWE-bench results that contradict each other")
        return None
    verdict = next(iter(decided or reports or listed), None)
    if patch is not None and not patch.strip():
        # The harness does not evaluate an empty patch, and so writes no report.
        was_evaluated = verdict or any(
            each.statuses is None and each.has_begun for each in found.own
        )
        if was_evaluated and not (verdict and (verdict.status == "resolved" or verdict.tests)):
            return Verdict("no patch")
    if verdict is None and any(_mentions(log, each, instance) for each in found.doubtful):
        run.unread("SWE-bench results that may be another sweep's")
    return verdict


def _mentions(log: Log, evaluation: Evaluation, instance: str) -> bool:
    if evaluation.statuses is None:
        return log.neighbour(evaluation.path / instance / "report.json") is not None
    return instance in evaluation.statuses or instance in evaluation.reports


def _has_patch(log: Log, evaluation: Evaluation, instance: str, patch: str | None) -> bool | None:
    """Whether this is the patch that was evaluated, if the harness's copy of that is there."""
    copy = log.neighbour(evaluation.path / instance / "patch.diff")
    return None if copy is None else _text(copy).split() == (patch or "").split()


def _report(run: Run, log: Log, evaluation: Evaluation, instance: str) -> Verdict | None:
    folder = evaluation.path / instance
    document = side_document(log.neighbour(folder / "report.json"), run)
    report = section(document, instance) or document
    if not isinstance(report.get("resolved"), bool):
        return _without_report(_text(log.neighbour(folder / "run_instance.log")))
    return _verdict(report)


def _verdict(report: Record) -> Verdict:
    if report["resolved"]:
        return Verdict("resolved", section(report, "tests_status"))
    if report.get("infra_failure"):
        return Verdict("error", detail=report.get("infra_failure_reason"))
    if report.get("patch_is_None") or report.get("patch_exists") is False:
        return Verdict("no patch")
    if report.get("patch_successfully_applied") is False:
        return Verdict("not applied")
    return Verdict("unresolved", section(report, "tests_status"))


def _without_report(harness_log: str) -> Verdict | None:
    if ">>>>> Patch Apply Failed" in harness_log:
        return Verdict("not applied")
    error = re.search(
        r"Test timed out after \d+ seconds|Error (building|in evaluating) .*", harness_log
    )
    return error and Verdict("error", detail=error[0][:200])


def _text(file: Log | None) -> str:
    try:
        return file.text() if file else ""
    except BadRecord:
        return ""
