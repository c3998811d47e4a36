"""The notes that readers have written."""

from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.run_ids import find_run
from tracekit._sql import Connection


def run_notes(connection: Connection, run: str) -> Answer[None]:
    query = "from notes where run_id = ? order by seq"
    return answer(connection, connection.sql(query, params=[find_run(connection, run)]))


def tags_in_use(connection: Connection, most: int) -> list[str]:
    """In order of first use, so that a tag keeps its key while a reader works."""
    query = "select tag from notes where tag is not null group by tag order by min(written_at), tag"
    return [tag for (tag,) in connection.execute(f"{query} limit ?", [most]).fetchall()]
