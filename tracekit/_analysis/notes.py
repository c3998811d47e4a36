"""The notes that readers have written."""

from collections import Counter

from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.run_ids import find_run
from tracekit._sql import Connection


def run_notes(connection: Connection, run: str) -> Answer[None]:
    query = "from notes where run_id = ? order by seq"
    return answer(connection, connection.sql(query, params=[find_run(connection, run)]))


def tags_in_use(connection: Connection, most: int) -> list[str | None]:
    """Each keeps its place, and so its key, while any run has it. The next new tag fills a gap."""
    query = """select distinct on (run_id, id, withdraws)
            run_id, body ->> 'id' as id, body ->> 'withdraws' as withdraws, body ->> 'tag'
        from _notes where kind = 'note' order by note_id"""
    places: list[str | None] = []
    tag_of: dict[tuple[str, str], str] = {}
    uses: Counter[str] = Counter()
    for run_id, note_id, withdrawn, tag in connection.execute(query).fetchall():
        if tag:
            tag_of[run_id, note_id] = tag
            uses[tag] += 1
            if uses[tag] == 1:
                gap = [*places, None].index(None)
                places[gap : gap + 1] = [tag]
        elif tag := tag_of.pop((run_id, withdrawn), None):
            uses[tag] -= 1
            if not uses[tag]:
                places[places.index(tag)] = None
    return places[:most]
