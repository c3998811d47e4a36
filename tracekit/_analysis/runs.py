"""The selected runs themselves."""

from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.ordering import naturally
from tracekit._analysis.selection import Selection, select
from tracekit._sql import Connection


def list_runs(connection: Connection, selection: Selection) -> Answer[None]:
    runs = select(connection, selection)
    query = f"""select * exclude (group_key, prompt, final_output) from _selected
        order by {naturally("architecture")}, dataset, {naturally("task")},
            trial, started_at, run_id"""
    return answer(runs, runs.sql(query), ids=["run_id"])
