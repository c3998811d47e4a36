"""Takes secrets out of rows before they are stored, and looks for them in rows that are."""

from collections.abc import Callable

from tracekit._secrets import COUNT_OF_TOKENS, HINTS, Redactor, digest_of
from tracekit._sql import Connection, as_rows, literal, rows_query
from tracekit.errors import TracekitError

_ROWS_A_FETCH = 64
# The columns of the store that hold what a trace or a user said.
_TEXTS = """
    select run_id, payload::varchar as text from _log
    union all select run_id, concat_ws(' ', run_id, event_id, metadata, extra) from _log
    union all select run_id, body::varchar from _notes
    union all select run_id, concat(reason, ' ', raw) from _rejects
"""
# A store keeps only digests of the user's patterns, since a pattern may spell out its secret.
_BUILT_IN = "built-in"


def remember_redaction(connection: Connection, redactor: Redactor) -> None:
    """Notes in the store that it is redacted, and by which patterns something was replaced."""
    rules = [_BUILT_IN, *map(digest_of, redactor.patterns_that_matched.copy())]
    connection.execute(
        f"insert into _meta (select 'redacted_by', rule from ({rows_query({'rule': 'varchar'})})) "
        "except from _meta",
        as_rows({"rule": rule} for rule in rules),
    )


def redactor_for_notes(connection: Connection) -> Redactor | None:
    return Redactor() if _remembered_rules(connection) else None


def redactor_for_traces(connection: Connection, asked: Redactor | None) -> Redactor | None:
    """A store that was redacted once stays so, or a file read again would bring secrets back."""
    rules = _remembered_rules(connection)
    if missing := rules - {_BUILT_IN, *map(digest_of, asked.patterns if asked else ())}:
        raise TracekitError(
            f"This store was redacted with {len(missing)} more of your own patterns, and what they "
            "replaced could come back, so nothing was stored. Give each again with "
            "--redact-pattern, spelled as before. To go on without them, `tracekit export` the "
            "store and ingest that into a new one."
        )
    return asked or (Redactor() if rules else None)


def _remembered_rules(connection: Connection) -> set[str]:
    rows = connection.execute("select value from _meta where key = 'redacted_by'").fetchall()
    return {rule for (rule,) in rows}


def redact_columns(
    connection: Connection, redactor: Redactor, table: str, **columns: Callable[[str], str]
) -> None:
    """Rewrites columns of a temporary table, each with its function."""
    for column, redact in columns.items():
        where = f"{column} is not null" if redactor.patterns else _is_suspect(column)
        suspects = connection.execute(f"select rowid, {column} from {table} where {where}")
        changed = []
        while rows := suspects.fetchmany(_ROWS_A_FETCH):
            changed += [
                {"place": place, "text": new} for place, old in rows if (new := redact(old)) != old
            ]
        if changed:
            connection.execute(
                f"update {table} set {column} = changed.text "
                f"from ({rows_query({'place': 'bigint', 'text': 'varchar'})}) as changed "
                f"where {table}.rowid = changed.place",
                as_rows(changed),
            )


def text_checksums(connection: Connection) -> set[tuple[str, int]]:
    """One for each run, and one, under "", for what belongs to none. Far quicker than a search."""
    query = f"select coalesce(run_id, ''), sum(hash(text)) from ({_TEXTS}) group by all"
    return set(connection.execute(query).fetchall())


def holds_secrets(connection: Connection, where: str = "true") -> bool:
    """By the built-in patterns. It stops at the first."""
    redactor = Redactor()
    suspects = connection.execute(
        f"select text from ({_TEXTS}) where ({where}) and {_is_suspect('text')}"
    )
    while rows := suspects.fetchmany(_ROWS_A_FETCH):
        for (text,) in rows:
            redactor.raw(text)
            if redactor.count:
                suspects.abort()
                return True
    return False


def _is_suspect(column: str) -> str:
    """Python reads only 1 MB a second, and most calls count tokens. "tokens" is no hint."""
    plain = rf"regexp_replace({column}, {literal(COUNT_OF_TOKENS)}, 'tokens\1', 'g')"
    # An escape such as \u0026 can hide another hint.
    is_plain = rf"json_valid({column}) and not regexp_matches({column}, '\\u00[2-7]')"
    return f"regexp_matches(if({is_plain}, {plain}, {column}), {literal(HINTS)})"
