"""A row of a table of results stands in for a run until the run's transcript arrives."""

from tracekit._derive.models import Stage
from tracekit._ingest.log import LogWriter
from tracekit._sql import queries, scalar


def give_way_to_transcripts(writer: LogWriter) -> tuple[dict[str, str], list[str]]:
    """Makes such rows grades of their runs. Returns each row's run, and what to tell the user."""
    connection = writer.connection
    if not scalar(connection, "select exists (from _cached_runs where framework = 'results')"):
        return {}, []
    connection.execute(queries.text("load/stand_ins"))
    sure = "_stand_ins where is_sure"
    moves = dict(connection.execute(f"select row_id, run_id from {sure}").fetchall())
    doubtful = scalar(connection, "select count(distinct row_id) from _stand_ins where not is_sure")
    if moves:
        writer.append_notes_from(
            f"select 0 as place, 'grade' as kind, source, run_id, null as subject, body from {sure}"
        )
        connection.execute(f"""
            update _notes set run_id = moved.run_id
            from (from {sure}) as moved where _notes.run_id = moved.row_id;
            delete from _log where run_id in (select row_id from {sure});
            insert into _touched (run_id, stage)
            select unnest([row_id, run_id]), {Stage.STRUCTURE:d} from {sure}
        """)
        writer.derive()
    notices = {
        "Rows of results that became grades, since their runs have transcripts": len(moves),
        "Rows of results that fit several transcripts, or share one, and so may be counted twice "
        "(a `trial` column tells them apart)": doubtful,
    }
    return moves, [f"{words}: {count:,}." for words, count in notices.items() if count]
