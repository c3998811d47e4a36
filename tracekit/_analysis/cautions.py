"""What a reader must know before trusting an answer. Every caution is worded here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from tracekit._analysis.names import words_of
from tracekit._analysis.selection import Runs, select, text_key
from tracekit._sql import Connection, Row, literal, queries, scalar

# A question names the checks that bear on its figures.
Check = Callable[[Runs], Iterable[str]]

LOOKS_ACROSS_RUNS = (
    "Its rows for one run depend on other runs. A saved detector sees only the runs of "
    "one batch at a time, so its findings will vary with how they were ingested."
)


def cautions_for(about: Runs | Connection, checks: Iterable[Check] = ()) -> list[str]:
    """Those about the store, and about the names in a selection, go with every answer."""
    if isinstance(about, Runs):
        own = (
            text
            for check in (_ambiguous_names, _undated_runs, _model_answers, *checks)
            for text in check(about)
        )
        return [*cautions_for(about.connection), *own]
    if count := underived_runs(about):
        runs = f"{count:,} run{'s' * (count > 1)}"
        hint = 'tracekit sql "from underived_runs"'
        return [f"The figures leave out {runs} that could not be derived: {hint}"]
    return []


def underived_runs(connection: Connection) -> int:
    return int(scalar(connection, "select count(*) from _cached_underived_runs"))


def underived_runs_stay(count: int) -> Iterator[str]:
    if count:
        yield (
            f"Runs that could not be derived cannot meet a condition, so they stay: {count:,}. "
            'Forget them by name: tracekit sql "from underived_runs"'
        )


def _ambiguous_names(runs: Runs) -> Iterator[str]:
    """Labels that are named like a column."""
    for name in filter(runs.names.clashes, runs.by):
        if runs.names.label_wins(name):
            yield f"{name} is the label here. The column of that name is runs.{name}."
        else:
            yield f"{name} is the column here. The label of that name is label.{name}."
    for name in filter(runs.names.clashes, words_of(runs.selection.where or "")):
        values = [f"labels ->> {literal(key)}" for key in runs.names.spellings(name)]
        label = f"{'coalesce' * (len(values) > 1)}({', '.join(values)})"
        yield (
            f"In --where, {name} is the column of `runs`. "
            f"For the label of that name, write {label}."
        )


def _undated_runs(runs: Runs) -> Iterator[str]:
    if flags := " and ".join(runs.selection.bounds):
        at_any_time = select(runs.connection, replace(runs.selection, since=None, until=None))
        if count := at_any_time.scalar("select count(*) from _selected where started_at is null"):
            yield f"Runs without times cannot meet {flags}, which leaves out {count:,}."


def rows_past_limit(rows: int, limit: int) -> Iterator[str]:
    if rows > limit:
        yield f"The query has more rows than the {limit:,} shown. Raise the limit, or narrow it."


def past_the_limit(runs: Runs, limit: int) -> Iterator[str]:
    if (count := runs.scalar("select count(*) from _selected")) > limit:
        yield f"These are {limit:,} of {count:,} runs."


def without_transcripts(*sides: Runs) -> Iterator[str]:
    query = "select count(*) from _selected where llm_calls is null"
    if count := sum(runs.scalar(query) for runs in sides):
        yield f"Runs without a transcript, whose steps cannot show an incident: {count:,}."


def means_of_some(groups: Sequence[Row]) -> Iterator[str]:
    """A group in which no run has the figure has no mean."""
    for figure in ("tokens", "cost"):
        known = f"runs_with_{figure}"
        if count := sum(row["runs"] - row[known] for row in groups if row[known]):
            runs = f"{count:,} run{'s' * (count > 1)}"
            yield f"{figure.capitalize()}: the means leave out {runs} without the figure."


def without_grades(runs: Runs) -> Iterator[str]:
    """A run that meets a limit of its own fails without any grade, so only a pass shows one."""
    query = """select count(*) as ungraded,
            count(*) filter (run_id in (select run_id from incidents)) as troubled
        from _selected
        where outcome = 'ungraded' and not exists (from _selected where outcome = 'pass')"""
    (counts,) = runs.rows(query)
    if counts["ungraded"]:
        yield (
            f"Runs with no grade: {counts['ungraded']:,}, and {counts['troubled']:,} of them had "
            "errors or other incidents. `tracekit health` says what to fix first, and with "
            "--against it compares two sets of runs. Neither needs grades."
        )


def _model_answers(runs: Runs) -> Iterator[str]:
    """Figures that rest on what a model said."""
    if not runs.names.questions:
        return
    named = {*map(str.lower, runs.by), *runs.names.in_condition(runs.selection.where or "")}
    named -= set(map(str.lower, runs.names.labels))
    for name in dict.fromkeys(q for each, q in runs.names.questions.items() if each in named):
        # A condition on the answer would hide the runs that have none.
        everything = select(runs.connection, replace(runs.selection, where=None))
        yield from about_answers(runs if name in runs.by else everything, name)
    for row in runs.rows(queries.text("review/model_verdicts")):
        yield (
            f"A model ({row['models']}), not a grader, gave {row['runs']:,} of these verdicts, by "
            f"answering {row['name']}. {_review_advice(row['name'], row['reviewed'])}"
        )


def about_answers(runs: Runs, name: str) -> Iterator[str]:
    (row,) = runs.rows(queries.text("review/answer_counts"), name=name)
    if row["answered"]:
        remarks = {
            "unsupported": "Unsupported, since the quote is not in the run",
            "partial": "Read shortened or in parts",
            "stale": "Changed since they were read",
        }
        counts = "".join(f"{text}: {row[key]:,}. " for key, text in remarks.items() if row[key])
        yield (
            f"{name} is a model's answer ({row['models']}), for {row['answered']:,} of "
            f"{row['runs']:,} runs. {counts}{_review_advice(name, row['reviewed'])}"
        )


def about_why(runs: Runs) -> Iterator[str]:
    if "why" in runs.names.questions:
        yield from about_answers(runs.narrowed("outcome in ('fail', 'incomplete')"), "why")


def _review_advice(name: str, reviewed: int) -> str:
    if reviewed:
        return (
            f"These figures are not corrected; `tracekit review {name}` gives the corrected rate."
        )
    return f"It is unchecked until you review a sample: `tracekit review {name} --draw 30`."


def about_reviews(name: str, reviewed: int, waiting: int, outside: int) -> Iterator[str]:
    if not reviewed:
        yield f"This rate comes from {name} alone. {_review_advice(name, 0)}"
    if waiting:
        yield (
            f"Drawn runs that still await review: {waiting:,}. "
            "The corrected rate holds only if none is skipped for being hard to judge."
        )
    if outside:
        yield (
            f"Reviews that do not count yet: {outside:,}. They were drawn from fewer runs than "
            "these. Select those runs with --where, or fill the gaps with --draw."
        )


def labels_not_drawn(count: int) -> Iterator[str]:
    if count:
        yield (
            f"Answers that were left out, since their runs were not drawn: {count:,}. "
            "Runs that a reader picks are no sample; --draw gives one."
        )


def groups_on_one_side(count: int) -> Iterator[str]:
    if count:
        yield f"Groups with runs on one side only cannot be compared, which leaves out {count:,}."


def doubtful_tasks(runs: Runs) -> Iterator[str]:
    """Task ids that seem to stand for several tasks."""
    for row in runs.rows(queries.text("selection/doubtful_tasks")):
        one, other = (" ".join(row[prompt].split())[:60] for prompt in ("one", "other"))
        others = f" and {row['tasks'] - 1:,} more" if row["tasks"] > 1 else ""
        yield (
            f"Task {row['task']}{others} may stand for different tasks, yet each id counts as one: "
            f"one run's prompt begins “{one}” and another's “{other}”. If they come from "
            "different data sets, ingest each with --label dataset=NAME."
        )


def paired_by_id(runs: Runs) -> Iterator[str]:
    """Where the sides are themselves data sets, only an id can pair their tasks."""
    if "dataset" in map(str.lower, runs.by) and runs.share_task_ids:
        yield (
            "Tasks of different data sets are paired by their ids here. "
            "The comparison holds only if one id means the same task in each."
        )


def counted_whole(runs: Runs) -> Iterator[str]:
    """Runs whose calls belong to more than one group."""
    if runs.in_several_groups:
        yield (
            f"A run counts whole under its first {' and '.join(runs.call_keys)}, and "
            f"{runs.in_several_groups:,} had more than one. "
            "`tracekit report --totals` splits them by their calls."
        )


def missing_programs(runs: Runs) -> Iterator[str]:
    """They hurt passing and failed runs alike, so no contrast of the two shows them."""
    for row in runs.rows(queries.text("report/missing_programs")):
        *others, last = (name[:40] for name in row["programs"][:4])
        named = f"{', '.join(others)} or {last}" if others else last
        yield (
            f"In {row['lacking']:,} of {row['selected']:,} runs the sandbox had no {named} "
            "(see missing_programs)."
        )


def rows_pool_models(runs: Runs) -> Iterator[str]:
    for models in _pooled_models(runs, runs.by):
        advice = "--by architecture,model,task keeps them apart."
        yield f"Some rows pool several models ({models}). {advice}"


def sides_pool_models(runs: Runs) -> Iterator[str]:
    for models in _pooled_models(runs, [name for name in runs.by if name != "task"]):
        yield f"A side pools several models ({models}). Choose one with --where."


def _pooled_models(runs: Runs, by: Sequence[str]) -> Iterator[str]:
    """Those of one group, if any has several."""
    query = f"""
        select list_sort(list(distinct model)) as models from _selected where model is not null
        group by {text_key(by)} having len(models) > 1 order by models limit 1"""
    if models := runs.scalar(query):
        yield ", ".join(models[:3]) + (", …" if models[3:] else "")
