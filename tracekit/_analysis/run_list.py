"""The table of runs: filtered, searched, sorted and paged. A reader's choices are bound values,
or keys into the lists here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.matching import terms_of
from tracekit._analysis.ordering import WITH_TASK_PLACE, natural_key
from tracekit._analysis.periods import PERIODS, local_time
from tracekit._analysis.report.costs import PROJECT
from tracekit._analysis.report.overview import Scope, spelled
from tracekit._analysis.report.totals import keyed_pieces
from tracekit._analysis.run_ids import OF_RUNS, short_ids
from tracekit._analysis.search import ROLES, BadSearch, Search, define_hits, snippets
from tracekit._analysis.selection import DEFAULT_GROUPS, Runs, select
from tracekit._sql import Connection, Row, dicts, literal, queries

# Stands for a missing value in a filter, where an empty one means "any".
NONE = "(none)"

_NEARBY_RUNS = 1000
_OWN_FACETS = ("outcome", "failure_class", "cause", "audit")
# A run has one of these for each of its calls.
_CALL_FACETS = ("model", *PERIODS)
_FIGURES = ("incidents", "llm_calls", "tool_calls", "tokens", "cost_usd", "duration_s")
# The table's columns, each with what it sorts by.
_SORTS = {"run_id": "run_id", "outcome": "severity", "title": "title_start", "project": "project"}
_SORTS |= {"architecture": "architecture", "model": "model", "task": "task_place", "trial": "trial"}
_SORTS |= {"cause": "cause", "date": "started_s"} | {name: name for name in _FIGURES}
# Runs with neither task nor grade come newest first.
_USUAL_ORDER = """severity, if(task is null and outcome = 'ungraded', -started_s, null),
    architecture, task_place, trial, run_id"""
_PLACED = f"_listed {WITH_TASK_PLACE}"


@dataclass(frozen=True)
class Listing:
    rows: list[Row]
    # The values that each filter has, by its parameter's name.
    choices: dict[str, list[str]]
    selected: int
    # The time zone of the dates.
    zone: str
    matching: int
    page: int = 1
    # Why the search of the transcripts could not be made.
    problem: str | None = None
    # The ids on this page and those around it, for going from run to run.
    nearby: Sequence[str] = ()

    page_size = 100
    hits_a_run = 3
    roles = ROLES
    sorts = _SORTS


def parameter(name: str) -> str:
    """The name in a link of the filter on a grouping. A label may be called `page` or `q`."""
    return name if name in (*DEFAULT_GROUPS, *_OWN_FACETS) else f"by.{name}"


def spending_parameter(name: str) -> str:
    """The same for a row of totals, which counts every run with a call in its model or day."""
    return name if (name := spelled(name)) in _CALL_FACETS else parameter(name)


def page(connection: Connection, scope: Scope, asked: Mapping[str, str]) -> Answer[Listing]:
    runs, facets = _define_listed(connection, scope)
    return answer(runs, [], details=_page(runs, facets, asked))


def _page(runs: Runs, facets: Sequence[str], asked: Mapping[str, str]) -> Listing:
    connection = runs.connection
    choices, selected = _choices(runs, facets)
    tests, values = _conditions(runs, facets, asked)
    search = Search(asked.get("said", ""), asked.get("role") or None, bool(asked.get("regex")))
    if search.text.strip():
        try:
            define_hits(runs, search)
        except BadSearch as problem:
            return Listing([], choices, selected, runs.names.zone, 0, problem=str(problem))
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
    return Listing(rows, choices, selected, runs.names.zone, len(matching), number, nearby=nearby)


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
    for name, source in _multiple_facets(runs).items():
        query = f"select run_id, list(value order by value) from ({source}) {OF_RUNS} group by all"
        values = dict(runs.sql(query, runs=list(run_ids)).fetchall())
        for row in rows:
            row["facets"][name] = values[row["run_id"]]
    choices, selected = _choices(runs, facets)
    return answer(runs, [], details=Listing(rows, choices, selected, runs.names.zone, len(rows)))


def _define_listed(connection: Connection, scope: Scope) -> tuple[Runs, list[str]]:
    """Defines `_listed`, with a text column `facet_N` for each filter of which a run has one
    value, and returns their names."""
    runs = select(connection, scope.asked.selection)
    project = runs.names.label_value(PROJECT)
    groups = list(dict.fromkeys([*DEFAULT_GROUPS, *[PROJECT] * bool(project), *scope.names]))
    runs = runs.grouped(groups)
    sources = {
        parameter(name): f"struct_extract_at(group_key, {place})"
        for place, name in enumerate(groups, start=1)
    } | {name: name for name in (*_OWN_FACETS, "topic")}
    columns = ", ".join(
        f"coalesce(nullif({source}::varchar, ''), {literal(NONE)}) as facet_{place}"
        for place, source in enumerate(sources.values())
    )
    started = local_time("started_at", runs.names.zone)
    described = f"""select *, {project or "null::varchar"} as project,
        strftime({started}, '%Y-%m-%d %H:%M') as date from _selected"""
    listed = f"select *, {columns} from ({queries.text('run_list/listed')})"
    listed = runs.text(f"with _described as ({described}) {listed}")
    connection.execute(f"create or replace temp view _listed as {listed}")
    return runs, list(sources)


def _multiple_facets(runs: Runs) -> dict[str, str]:
    """For each filter of which a run can have several values, a query for `run_id` and `value`."""
    sources = {
        "incident": "select run_id, concat_ws(' ', kind, nullif(subject, '')) from incidents",
        "tag": "select run_id, tag from notes where tag <> ''",
    }
    for name in _CALL_FACETS:
        by = runs.grouped([name])
        sources[name] = by.text(f"select run_id, group_key.{name} from ({keyed_pieces(by)})")
    return {
        name: f"""select distinct run_id, coalesce(nullif(value, ''), {literal(NONE)}) as value
            from _selected left join ({source}) as own(run_id, value) using (run_id)"""
        for name, source in sources.items()
    }


def _conditions(
    runs: Runs, facets: Sequence[str], asked: Mapping[str, str]
) -> tuple[list[str], list[str]]:
    offered = {name: f"facet_{place} = ?" for place, name in enumerate(facets)}
    for name, source in _multiple_facets(runs).items():
        offered[name] = f"run_id in (select run_id from ({source}) where value = ?)"
    chosen = {test: asked[name] for name, test in offered.items() if asked.get(name)}
    terms = terms_of(asked.get("q", ""))
    return [*chosen, *["contains(searched, ?)"] * len(terms)], [*chosen.values(), *terms]


def _order(sort: str) -> str:
    column = _SORTS.get(sort.removeprefix("-"))
    direction = "desc" if sort.startswith("-") else "asc"
    return f"{column} {direction} nulls last, {_USUAL_ORDER}" if column else _USUAL_ORDER


def _choices(runs: Runs, facets: Sequence[str]) -> tuple[dict[str, list[str]], int]:
    """Each filter's values, and the number of runs."""
    lists = {name: f"list(distinct facet_{place})" for place, name in enumerate(facets)}
    for name, source in _multiple_facets(runs).items():
        # The overview's links choose a period.
        lists[name] = (
            "null" if name in PERIODS else f"(select list(distinct value) from ({source}))"
        )
    query = f"select count(*), {', '.join(lists.values())} from _listed"
    ((count, *values),) = runs.sql(query).fetchall()
    ordered = (sorted(each or (), key=natural_key) for each in values)
    return dict(zip(lists, ordered, strict=True)), count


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
