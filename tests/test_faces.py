"""Each question, asked through every face, gives the same figures and the same cautions."""

import html
import json
import re
import shutil
import warnings
from urllib.request import urlopen

import pytest
from mcp_client import connected, data_of
from new_stores import empty_file
from processes import Server
from tallies import words
from traces import START, Trace, write_jsonl

import tracekit
from tracekit._analysis.columns import MEASURES
from tracekit._cli.mcp_server.server import server_for
from tracekit._database import Database

DAYS = 120
UNDERIVED = "The figures leave out 1 run that could not be derived"


def run(name, calls, day=0, passed=None, **start):
    """Each call is a model and its cost."""
    trace = Trace(name, **start)
    agent = trace.agent("solo")
    for model, cost in calls:
        call = trace.add("llm_call", agent, model=model, messages=[])
        usage = {"input": 100, "output": 10}
        trace.add("llm_response", call, text="A refund.", usage=usage, cost_usd=cost)
    trace.tool(agent, "lookup", {"id": name}, error=passed is False or name in ("d1", "d2", "d3"))
    trace.finish(agent)
    if passed is not None:
        trace.grade(passed)
    return [event | {"timestamp": START + 86_400 * day + n} for n, event in enumerate(trace)]


def traces(graded):
    """`big` costs $3.00 and `small` $0.25, in a run that began on `big`. `odd` has one priced run,
    of $0.90, and one unpriced. `daily` runs once a day."""
    calls = [[("big", 1.0), ("small", 0.25)], [("big", 2.0)], [("odd", 0.9)], [("odd", None)]]
    for n, own in enumerate(calls):
        passed = n != 1 if graded else None
        start = {"architecture": "ab"[n // 2], "labels": {"project": f"p{n % 2}"}}
        yield from run(f"r{n}", own, 0, passed, task=f"t{n % 2}", **start)
    for day in range(0 if graded else DAYS):
        yield from run(f"d{day}", [("daily", 0.01)], day, architecture="c", labels={"project": "p"})


def partly_priced():
    """One run of $0.50, and one of $5.00 with a second call that has no price."""
    yield from run("r0", [("big", 0.5)], passed=True, architecture="a", task="t0")
    yield from run("r1", [("big", 5.0), ("big", None)], passed=False, architecture="a", task="t1")


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faces")
    kinds = {"graded": traces(True), "ungraded": traces(False), "partly": partly_priced()}
    for kind, events in kinds.items():
        file = write_jsonl(folder / f"{kind}.jsonl", events)
        empty_file(folder / f"{kind}.duckdb").ingest(file)
    shutil.copy(folder / "graded.duckdb", folder / "sound.duckdb")
    # What an ingest leaves of a run that is past the memory limit; see test_deriving.py.
    for kind in kinds:
        with tracekit.open(folder / f"{kind}.duckdb")._database.write() as connection:
            connection.execute("insert into _cached_underived_runs (run_id) values ('heavy')")
    return folder


@pytest.fixture(params=["graded", "ungraded"])
def db(request, stores):
    return stores / f"{request.param}.duckdb"


QUESTIONS = {
    "report": lambda store: store.report(),
    "report --by model --pass-k 1": lambda store: store.report("model", pass_k=1),
    "report --by day --totals": lambda store: store.report("day", totals=True),
    "runs --where tokens>110": lambda store: store.runs(where="tokens>110"),
    "compare a b": lambda store: store.compare("a", "b"),
    "compare a b --flips": lambda store: store.compare("a", "b", flips=True),
    "compare a b --why": lambda store: store.compare("a", "b", why=True),
    "compare": lambda store: store.compare(),
    "check --min-pass-rate 0.5": lambda store: store.check(min_pass_rate=0.5),
    "health": lambda store: store.health(),
    "health --by week --since 2026-01-01": lambda store: store.health("week", since="2026-01-01"),
    "health --against tokens>110": lambda store: store.health(against="tokens>110"),
    "failures": lambda store: store.failures(),
    "failures --impact": lambda store: store.failures(impact=True),
    "failures --by model": lambda store: store.failures("model"),
    "failures --endings": lambda store: store.failures(endings=True),
    "leads": lambda store: store.leads(),
    "explain r1": lambda store: store.explain("r1"),
    "show r1": lambda store: store.show("r1"),
    "show r1 --turns 2:3 --outline": lambda store: store.show("r1", turns="2:3", outline=True),
    "tree r1": lambda store: store.tree("r1"),
    "diff r0 r1": lambda store: store.diff("r0", "r1"),
    "note r0": lambda store: store.note("r0"),
    "search refund --limit 2": lambda store: store.search("refund", limit=2),
    "context r0": lambda store: store.context("r0"),
    "runs --sort cost --limit 2": lambda store: store.runs(sort="cost", limit=2),
    "ledger": lambda store: store.ledger(),
    "audit": lambda store: store.audit(),
    "detect --list": lambda store: store.detectors(),
    "sql from(pass_rates)": lambda store: store.sql("from pass_rates"),
}


def comparable(row):
    """Without times and JSON, which each face gives in its own types."""
    return [
        value for name, value in row.items() if not re.search("_at$|labels|failure_classes", name)
    ]


@pytest.mark.parametrize("command", QUESTIONS)
def test_the_command_and_the_method_agree(cli, db, command):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        frame = QUESTIONS[command](tracekit.open(db))
    assert UNDERIVED in str(caught[0].message)
    assert {warning.filename for warning in caught} == {__file__}
    arguments = [*command.replace("(pass_rates)", '"pass_rates"').split(), "--db", db]
    result = cli(*arguments, "--format", "json", status=int(command.startswith("check")))
    rows = json.loads(result.stdout)
    assert all(list(row) == frame.columns for row in rows)
    assert list(map(comparable, rows)) == list(map(comparable, frame.to_dicts()))
    assert words(result.stderr).startswith(" ".join(str(each.message) for each in caught))


TOOL_CALLS = {
    "report --by model": {"by": "model"},
    "compare a b --why": {"a": "a", "b": "b", "why": True},
    "failures --by model --where tokens>110": {"by": "model", "where": "tokens>110"},
    "health --against tokens>110": {"against": "tokens>110"},
    "explain r1": {"run": "r1"},
    "show r1 --turns 2:": {"run": "r1", "turns": "2:"},
    "diff r0 r1": {"a": "r0", "b": "r1"},
    "search refund --limit 2": {"text": "refund", "limit": 2},
}


@pytest.mark.slow
def test_the_command_and_the_mcp_tool_agree(cli, stores):
    db = stores / "graded.duckdb"
    with server_for(Database(db), None, "", False, 20_000) as server, connected(server) as client:
        for command, arguments in TOOL_CALLS.items():
            result = cli(*command.split(), "--db", db, "--format", "json")
            data = data_of(client.call(command.split()[0], format="json", **arguments))
            assert UNDERIVED in data
            assert words(data.replace("Caution: ", "")) == words(result.stderr + result.stdout)


def text_of(markup):
    return words(html.unescape(re.sub("<[^>]*>", " ", markup)))


def table(page, label):
    """Each row's text, or None if the page has no such table."""
    found = re.search(rf'(?s)aria-label="{label}">.*?<tbody>(.*?)</table>', page)
    return found and [text_of(row) for row in found[1].split("</tr>")[:-1]]


@pytest.fixture(params=["file", pytest.param("served", marks=pytest.mark.slow)])
def faces(request, cli, monkeypatch, tmp_path):
    """Gives the lines of `report` at a terminal, and the overview and the list of runs."""
    monkeypatch.setenv("COLUMNS", "200")

    def faces(db, *options):
        result = cli("report", "--db", db, *options)
        assert UNDERIVED in result.stderr
        lines = list(map(words, result.stdout.splitlines()))
        if request.param == "file":
            # The overview is the same whichever runs' pages the file has room for.
            monkeypatch.setattr("tracekit._report_file.writing._MOST_RUNS", 0)
            cli("report", "--db", db, *options, "--html", "page.html")
            page = (tmp_path / "page.html").read_text(encoding="utf-8")
            pages = re.findall(r'(?s)<template data-link="#/(?:runs)?">(.*?)</template>', page)
        else:
            with Server(db, "--read-only", *options) as server:
                pages = [urlopen(server.url + path).read().decode() for path in ("/", "/runs")]
        assert [UNDERIVED in page for page in pages] == [True, True]
        return lines, pages[0]

    return faces


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_each_call_counts_under_its_own_model(faces, db):
    lines, page = faces(db, "--by", "model")
    wanted = {"big 2 $3.00 2 200 20", "odd 2 ≥$0.9000 2 200 20", "small 1 $0.2500 1 100 10"}
    assert wanted <= set(rows := table(page, "Totals by model"))
    assert {row.replace("In all", "in all") for row in rows} <= set(lines)
    totals = tracekit.open(db).report("model", totals=True)
    costs = dict(totals.select("model", "priced_cost_usd").rows())
    assert (costs["big"], costs["odd"], costs["small"]) == (3.0, 0.9, 0.25)
    # Without verdicts, no face sets means of whole runs beside totals that split them.
    assert ("Means a run" in lines) == bool(table(page, "Means per run")) == (db.stem == "graded")


def test_every_day_is_shown(faces, stores):
    lines, page = faces(stores / "ungraded.duckdb", "--by", "day")
    *days, in_all = table(page, "Totals by day")
    assert len(days) == len(table(page, "Means per run")) == DAYS
    assert set(days) <= set(lines)
    assert in_all.startswith("In all 124 ≥$5.35")


@pytest.mark.slow
def test_without_grades_the_overview_has_the_totals_of_report(cli, faces, stores):
    _, page = faces(db := stores / "ungraded.duckdb")
    assert "124 runs cost at least $5.35 from 2026-01-01 to 2026-04-30" in text_of(page)
    for name, size in (("project", 3), ("model", 4), ("day", DAYS)):
        printed = cli("report", "--totals", "--by", name, "--db", db).stdout.splitlines()
        *rows, in_all = table(page, f"Totals by {name}")
        assert len(rows) == size
        assert {*rows, in_all.replace("In all", "in all")} <= set(map(words, printed))
    bars = re.findall(r'aria-label="([\d-]+): (\S+) in', page)
    assert bars == sorted((row.split()[0], row.split()[2]) for row in rows)
    costliest = [row.split()[3:5] for row in table(page, "Costliest runs")[:3]]
    assert costliest == [["r1", "$2.00"], ["r0", "$1.25"], ["r2", "$0.9000"]]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_overview_has_the_incidents_of_health(cli, faces, db):
    _, page = faces(db)
    printed = words(cli("health", "--db", db).stdout)
    rows, groups = table(page, "Top incidents"), tracekit.open(db).health().to_dicts()
    assert [group["runs"] for group in groups] == [1 if db.stem == "graded" else 3]
    for row, group in zip(rows, groups, strict=True):
        assert (
            row.replace("Tool error", "tool_error").replace("Example", group["run_id"]) in printed
        )
        assert f'run?id={group["run_id"]}&amp;at={group["event_id"]}"' in page


def test_the_rates_means_and_causes_agree(faces, stores):
    lines, page = faces(stores / "graded.duckdb", "--by", "architecture")
    assert re.findall(r'class="trials">(.*?)<', page) == ["2/2", "1/2"]
    assert [line.split()[:2] for line in lines[2:4]] == [["a", "1/2"], ["b", "2/2"]]
    # The page also counts each group's runs.
    means = [re.sub(r" \d+ \d+ \d+", "", row, count=1) for row in table(page, "Means per run")]
    assert set(means) <= set(lines)
    assert means[1].startswith("a 1.5 1.0 50.0% 165.0 $1.62")


def test_a_cost_that_leaves_out_a_run_is_a_lower_bound(faces, stores):
    lines, page = faces(stores / "graded.duckdb")
    assert "b odd 2 2 220 ≥$0.9000 $0.9000 –" in lines  # noqa: RUF001
    assert table(page, "Means per run")[0].endswith("≥$0.9000")
    assert re.findall(r"Causes of 1 failure: (\w+) 1", "\n".join(lines)) == re.findall(
        r'runs\?outcome=fail&amp;cause=(\w+)"', page
    )


def test_a_run_that_is_priced_in_part_counts_that_part(faces, stores):
    lines, page = faces(db := stores / "partly.duckdb")
    assert "3 2 330 ≥$5.50 $0.5000" in lines
    assert any(line.startswith("No full cost is known for 1 run.") for line in lines)
    assert table(page, "Means per run")[0].endswith("≥$5.50")
    assert "Cost: the means leave out 1 run" in page
    with pytest.warns(UserWarning, match=UNDERIVED):
        assert tracekit.open(db).report("architecture", totals=True)["priced_cost_usd"][0] == 5.5


def test_forgetting_by_a_condition_says_that_an_underived_run_stays(cli, stores):
    db, stays = stores / "graded.duckdb", "cannot meet a condition, so they stay: 1"
    assert stays in words(cli("forget", "--where", "false", "--db", db).stderr)
    with pytest.warns(UserWarning, match=stays):
        assert tracekit.open(db).forget(before="2001-01-01") == []


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_measure_is_a_column_of_report_and_compare(stores):
    store = tracekit.open(stores / "graded.duckdb")
    reported, compared = store.report("architecture").row(0, named=True), store.compare("a", "b")
    for measure in MEASURES:
        assert compared[f"{measure.name}_a"][-1] == reported[measure.name]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_gate_fails_while_a_run_is_underived(cli, stores):
    sound, damaged = stores / "sound.duckdb", stores / "graded.duckdb"
    bar = ("check", "--min-pass-rate", "0.9", "--where", "architecture = 'b'")
    cli(*bar, "--db", sound)
    cli(*bar, "--db", sound, "--baseline", sound)
    assert "derived for all runs" in cli(*bar, "--db", damaged, status=1).stderr
    summary = cli(*bar, "--db", sound, "--baseline", damaged, "--summary", "-", status=1).stdout
    assert "1 run in the baseline could not be derived" in summary
    with pytest.raises(AssertionError, match="1 run in the store could not be derived"):
        tracekit.open(damaged).check(min_pass_rate=0, raises=True)


@pytest.mark.slow
def test_comparisons_and_exports_say_what_they_leave_out(cli, stores, tmp_path):
    db = stores / "graded.duckdb"
    assert "Cost: the means leave out 1 run" in words(cli("compare", "a", "b", "--db", db).stderr)
    assert UNDERIVED in cli("export", tmp_path / "chat", "--format", "chat", "--db", db).stderr
    with Server(db, "--read-only") as server:
        assert UNDERIVED in urlopen(f"{server.url}/compare?a=r0&b=r1").read().decode()


def test_the_help_groups_the_commands_and_cuts_no_summary(cli):
    text = cli("--help").stdout
    assert re.search(r"See which side wins:\n +report ", text)
    assert "..." not in text.partition("Options:")[2]
    assert "and the commonest causes, for each side." in words(text)
