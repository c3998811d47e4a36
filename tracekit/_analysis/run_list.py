"""The table of runs: filtered, searched, sorted and paged. A reader's choices are bound values,
or keys into the lists here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.matching import terms_of
from tracekit._analysis.ordering import natural_key, naturally
from tracekit._analysis.report.overview import Scope
from tracekit._analysis.run_ids import OF_RUNS, short_ids
from tracekit._analysis.search import ROLES, BadSearch, Search, define_hits, snippets
from tracekit._analysis.selection import DEFAULT_GROUPS, Runs, select
from tracekit._sql import Connection, Row, dicts, literal, queries

# Stands for a missing value in a filter, where an empty one means "any".
NONE = "(none)"

_NEARBY_RUNS = 1000
_OWN_FACETS = ("outcome", "failure_class", "cause", "audit")
_FIGURES = ("trial", "llm_calls", "tool_calls", "tokens", "cost_usd", "duration_s")
_SORTS = {name: name for name in ("run_id", "architecture", "cause", *_FIGURES)}
_SORTS |= {"outcome": "severity", "task": "task_place"}
_USUAL_ORDER = "severity, architecture, task_place, trial, run_id"
# Tasks are far fewer than runs, and a natural order is costly.
_PLACED = f"""_listed left join (
    select task, row_number() over (order by {naturally("task")}) as task_place
    from (select distinct task from _selected where task is not null)
) using (task)"""


@dataclass(frozen=True)
class Listing:
    rows: list[Row]
    # The values that each filter has, by its parameter's name.
    choices: dict[str, list[str]]
    selected: int
    matching: int
    page: int = 1
    # Why the search of the transcripts could not be made.
    problem: str | None = None
    # The ids on this page and those around it, for going from run to run.
    nearby: Sequence[str] = ()

    page_size = 100
    hits_a_run = 3
    roles = ROLES


def parameter(name: str) -> str:
    """The name in a link of the filter on a grouping. A label may be called `page` or `q`."""
    return name if name in (*DEFAULT_GROUPS, *_OWN_FACETS) else f"by.{name}"


def page(connection: Connection, scope: Scope, asked: Mapping[str, str]) -> Answer[Listing]:
    runs, facets = _define_listed(connection, scope)
    return answer(runs, [], details=_page(runs, facets, asked))


def _page(runs: Runs, facets: Sequence[str], asked: Mapping[str, str]) -> Listing:
    connection = runs.connection
    choices, selected = _choices(runs, facets)
    tests, values = _conditions(facets, asked)
    search = Search(asked.get("said", ""), asked.get("role") or None, bool(asked.get("regex")))
    if search.text.strip():
        try:
            define_hits(runs, search)
        except BadSearch as problem:
            return Listing([], choices, selected, 0, problem=str(problem))
        tests.append("run_id in (select run_id from _hits)")
    query = f"""select run_id from {_PLACED} where {" and ".join(tests) or "true"}
        order by {_order(asked.get("sort", ""))}"""
    matching = [run_id for (run_id,) in connection.execute(runs.text(query), values).fetchall()]

    size, wanted = Listing.page_size, asked.get("page", "")
    number = max(min(int(wanted[:9]), -(-len(matching) // size)), 1) if wanted.isdecimal() else 1
    start = (number - 1) * size
    run_ids = matching[start : start + size]
    nearby = matching[max(start - _NEARBY_RUNS, 0) : start + size + _NEARBY_RUNS]
    found = _rows(runs, run_ids, "columns(lambda c: c !~ 'searched|facet_.*') from _listed")
    if search.text.strip() and run_ids:
        _add_hits(connection, found, asked.get("all_hits", ""))
    rows = [found[run_id] for run_id in run_ids]
    return Listing(rows, choices, selected, len(matching), number, nearby=nearby)


def sample(connection: Connection, scope: Scope, examples: Sequence[str], most: int) -> list[str]:
    """Ids of the runs most worth embedding in a file, best first."""
    _define_listed(connection, scope)
    found = connection.execute(
        queries.text("run_list/sample"), {"examples": list(examples), "most": most}
    )
    return [run_id for (run_id,) in found.fetchall()]


def of_runs(connection: Connection, scope: Scope, run_ids: Sequence[str]) -> Answer[Listing]:
    """These runs, with all that a file needs to filter and sort them itself."""
    runs, facets = _define_listed(connection, scope)
    rows = list(_rows(runs, run_ids, f"* from {_PLACED}", _USUAL_ORDER).values())
    for row in rows:
        row["facets"] = {name: [row.pop(f"facet_{place}")] for place, name in enumerate(facets)}
        row["facets"]["tag"] = row["tags"] or [NONE]
    return answer(runs, [], details=Listing(rows, *_choices(runs, facets), len(rows)))


def _define_listed(connection: Connection, scope: Scope) -> tuple[Runs, list[str]]:
    """Defines `_listed`, with a text column `facet_N` for each filter, and returns their names.

    The filter on tags is apart, since a run can have several.
    """
    groups = list(dict.fromkeys([*DEFAULT_GROUPS, *scope.names]))
    runs = select(connection, scope.asked.selection, groups)
    sources = {
        parameter(name): f"struct_extract_at(group_key, {place})"
        for place, name in enumerate(groups, start=1)
    } | {name: name for name in (*_OWN_FACETS, "topic")}
    columns = ", ".join(
        f"coalesce(nullif({source}::varchar, ''), {literal(NONE)}) as facet_{place}"
        for place, source in enumerate(sources.values())
    )
    listed = runs.text(f"select *, {columns} from ({queries.text('run_list/listed')})")
    connection.execute(f"create or replace temp view _listed as {listed}")
    return runs, list(sources)


def _conditions(facets: Sequence[str], asked: Mapping[str, str]) -> tuple[list[str], list[str]]:
    offered = {name: f"facet_{place} = ?" for place, name in enumerate(facets)}
    offered["tag"] = f"list_contains(if(len(tags) > 0, tags, [{literal(NONE)}]), ?)"
    chosen = {test: asked[name] for name, test in offered.items() if asked.get(name)}
    terms = terms_of(asked.get("q", ""))
    return [*chosen, *["contains(searched, ?)"] * len(terms)], [*chosen.values(), *terms]


def _order(sort: str) -> str:
    column = _SORTS.get(sort.removeprefix("-"))
    direction = "desc" if sort.startswith("-") else "asc"
    return f"{column} {direction} nulls last, {_USUAL_ORDER}" if column else _USUAL_ORDER


def _choices(runs: Runs, facets: Sequence[str]) -> tuple[dict[str, list[str]], int]:
    """Each filter's values, and the number of runs."""
    lists = ", ".join(f"list(distinct facet_{place})" for place in range(len(facets)))
    tags = "select list(distinct tag) from notes semi join _selected using (run_id) where tag <> ''"
    query = f"select count(*), {lists}, list_append(({tags}), {literal(NONE)}) from _listed"
    ((count, *values),) = runs.sql(query).fetchall()
    ordered = (sorted(each or (), key=natural_key) for each in values)
    return dict(zip([*facets, "tag"], ordered, strict=True)), count


def _rows(runs: Runs, run_ids: Sequence[str], source: str, order: str = "run_id") -> dict[str, Row]:
    rows = runs.rows(f"select {source} {OF_RUNS} order by {order}", runs=list(run_ids))
    short = short_ids(runs.connection, run_ids)
    return {row["run_id"]: row | {"short_id": short[row["run_id"]], "found": None} for row in rows}


def _add_hits(connection: Connection, rows: Mapping[str, Row], all_of: str) -> None:
    shown = ("role", "part", "before", "match", "after", "link")
    for hit in dicts(snippets(connection, list(rows), Listing.hits_a_run, all_of)):
        row = rows[hit["run_id"]]
        row["found"] = row["found"] or {"count": hit["run_hits"], "hits": []}
        row["found"]["hits"].append({name: hit[name] for name in shown})
