"""Finding runs by what was said in them. Hits are found first, and only those shown are quoted."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import duckdb

from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.matching import phrase_pattern
from tracekit._analysis.ordering import WITH_TASK_PLACE
from tracekit._analysis.selection import Runs, Selection, select
from tracekit._sql import Connection, Relation, as_text_list, cause_of, is_among, queries, scalar
from tracekit.errors import TracekitError

# Reasoning and arguments are parts of what the assistant, or a simulated user, wrote.
ROLES = ("system", "user", "assistant", "tool", "reasoning", "arguments", "error", "grader")
MOST_CHARS = 1000
_FOR_DISPLAY = ("before", "after", "run_hits", "layers", "original", "repeats")
# Any letter case, and `^` and `$` at each line.
_FLAGS = "(?im)"
_IN_ORDER = """select unnest(ids) as run_id, generate_subscripts(ids, 1) as place
    from (select from_json($runs, '["varchar"]') as ids)"""


class BadSearch(TracekitError):
    """The text, pattern or role cannot be searched for."""


@dataclass(frozen=True)
class Search:
    text: str
    role: str | None = None
    regex: bool = False


def search_rows(
    connection: Connection, selection: Selection, search: Search, limit: int | None
) -> Answer[None]:
    if limit is not None and limit < 1:
        raise TracekitError(f"The limit is a number of runs, 1 or more, not {limit}.")
    runs = select(connection, selection)
    quoted = snippets(connection, _runs_found(runs, search)[:limit])
    shown = (f'"{name}"' for name in quoted.columns if name not in _FOR_DISPLAY)
    return answer(runs, quoted.select(*shown))


def first_hits(
    connection: Connection, selection: Selection, search: Search, limit: int, each: int
) -> Answer[tuple[int, int]]:
    """Some hits of some runs, for people. The details count all hits, and all runs with one."""
    runs = select(connection, selection)
    found = _runs_found(runs, search)
    counts = scalar(connection, "select count(*) from _hits"), len(found)
    return answer(runs, snippets(connection, found[:limit], each), details=counts, ids=["run_id"])


def _runs_found(runs: Runs, search: Search) -> list[str]:
    define_hits(runs, search)
    query = f"""select run_id from _selected semi join _hits using (run_id) {WITH_TASK_PLACE}
        order by architecture, task_place, trial, run_id"""
    return [run_id for (run_id,) in runs.sql(query).fetchall()]


def define_hits(runs: Runs, search: Search) -> None:
    """Defines `_hits`, one row for each text of the runs in `_selected` that matches."""
    _define_hits(runs, *_patterns(runs.connection, search), _known_role(search.role), False)


def all_texts(connection: Connection, run_ids: Sequence[str]) -> dict[str, list[list[Any]]]:
    """All that a search reads in each run, as `readHeldTexts` in search.js takes it."""
    among = is_among("run_id", run_ids)
    _define_hits(select(connection, Selection()).narrowed(among), "^", "^", None, repeats=True)
    # A number of JavaScript's holds 53 bits of a hash.
    columns = "run_id, role, part, link, original >> 12, repeats >> 12, layers"
    texts = defaultdict(list)
    for run_id, *about, layers in snippets(connection, run_ids).select(columns).fetchall():
        texts[run_id].append([*about, *dict.fromkeys(layers)])
    return texts


def _define_hits(runs: Runs, pattern: str, sieve: str, role: str | None, repeats: bool) -> None:
    for name, value in (("pattern", pattern), ("sieve", sieve)):
        runs.connection.execute(f"set variable {name} = ?", [_FLAGS + value])
    runs.connection.execute(queries.text("search/macros"))
    hits = f"create or replace temp table _hits as {runs.text(_over_texts('hits'))}"
    runs.connection.execute(hits, {"role": role, "all": repeats})


def snippets(
    connection: Connection, run_ids: Sequence[str], each: int | None = None, but: str = ""
) -> Relation:
    """At most `each` hits of each run, but all those of the run `but`."""
    query = f"with _selected as materialized ({_IN_ORDER}) from ({_over_texts('snippets')})"
    return connection.sql(query, params={"runs": as_text_list(run_ids), "each": each, "but": but})


def _over_texts(name: str) -> str:
    texts, query = map(queries.text, ("search/texts", f"search/{name}"))
    return f"with _texts as ({texts}) from ({query})"


def _known_role(role: str | None) -> str | None:
    if role is None or role.lower() in ROLES:
        return role and role.lower()
    raise BadSearch(f"There is no role {role[:40]!r}. Choose one of {', '.join(ROLES)}.")


def _patterns(connection: Connection, search: Search) -> tuple[str, str]:
    """What a text must match, and a looser pattern that it matches even while it is escaped."""
    text = search.text.encode(errors="replace").decode()
    if not text.strip():
        raise BadSearch("There is nothing to search for. Give a word or a phrase.")
    if len(text) > MOST_CHARS:
        raise BadSearch(f"Search for at most {MOST_CHARS:,} characters; this has {len(text):,}.")
    if search.regex:
        _check_regex(connection, text)
        return text, rf"\\|{text}"
    # JSON never escapes these characters.
    longest = max(re.findall("[A-Za-z0-9_.-]+", text), key=len, default="")
    pattern = phrase_pattern(text)
    return pattern, phrase_pattern(longest) or rf"\\|{pattern}"


def _check_regex(connection: Connection, pattern: str) -> None:
    try:
        matches_nothing = scalar(connection, "select regexp_matches('', ?)", [pattern])
    except duckdb.InvalidInputException as problem:
        cause = cause_of(problem).removeprefix("Invalid Input Error: ")
        advice = (
            "Look-ahead, look-behind and back-references are not supported."
            if re.search(r"\(\?<?[=!]|\\[1-9]", pattern)
            else "A backslash before a sign makes it plain text."
        )
        raise BadSearch(f"The regular expression is not valid: {cause}\n{advice}") from None
    if matches_nothing:
        raise BadSearch(
            "This regular expression matches empty text, so it would find everything. "
            "Make it ask for at least one character, as + does in place of *."
        )
