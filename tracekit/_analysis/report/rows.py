"""What `report` is asked for, and its rows for scripts."""

from collections.abc import Sequence
from dataclasses import dataclass

from tracekit._analysis import cautions
from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.columns import MEASURES
from tracekit._analysis.groups import figures, task_sums
from tracekit._analysis.ordering import key_order
from tracekit._analysis.report.totals import totals_query
from tracekit._analysis.selection import DEFAULT_GROUPS, Selection, select
from tracekit._sql import Connection, queries
from tracekit.errors import TracekitError

# Scripts may read columns by position, so a new measure goes after these.
_COLUMNS = """runs passed failed incomplete ungraded pass_rate raw_pass_rate ci_low ci_high
    mean_llm_calls mean_tool_calls mean_delegations mean_tokens tool_error_rate mean_duration_s
    mean_cost_usd runs_with_tokens runs_with_cost simulated failure_classes {chances} tasks
    mean_score task_ci_low task_ci_high task_se task_ci_note total_cost_usd cost_per_pass_usd
    grader_errors pass_rate_without_grader_errors"""


@dataclass(frozen=True)
class Request:
    # None leaves the grouping to tracekit.
    by: Sequence[str] | None
    selection: Selection
    pass_k: int | None = None
    totals: bool = False

    def __post_init__(self) -> None:
        if self.pass_k is not None and self.pass_k < 1:
            raise TracekitError("--pass-k must be 1 or more.")
        if self.totals and self.pass_k:
            raise TracekitError("--totals is about spending, so --pass-k does not go with it.")

    @property
    def row_groups(self) -> Sequence[str]:
        """Scripts rely on the columns of the default rows, whatever the store holds."""
        if self.by is not None:
            return self.by
        return ("model",) if self.totals else DEFAULT_GROUPS


def report_rows(connection: Connection, asked: Request) -> Answer[None]:
    runs = select(connection, asked.selection, asked.row_groups)
    keys, order = "unnest(group_key), " if runs.by else "", key_order(runs.by)
    if asked.totals:
        query = f"""select {keys}* exclude (group_key, is_total)
            from ({totals_query(runs)}) where not is_total order by {order}"""
        return answer(runs, runs.sql(query))
    released = _COLUMNS.format(chances="pass_hat_k pass_at_k" if asked.pass_k else "").split()
    columns = dict.fromkeys([*released, *(measure.name for measure in MEASURES)])
    query = f"""select {keys}{", ".join(columns)} from (
        select * replace (coalesce(failure_classes, '{{}}'::json) as failure_classes)
        from ({figures(task_sums(), asked.pass_k)})
        left join ({queries.text("report/failure_classes")}) using (group_key)
    ) order by {order}"""
    pooled = [cautions.rows_pool_models] if asked.by is None else []
    checks = [cautions.doubtful_tasks, *pooled, cautions.counted_whole, cautions.missing_programs]
    return answer(runs, runs.sql(query), checks=checks)
