"""Requests as a Batch API file, and its results read back."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path

from tracekit._analysis.ordering import grouped
from tracekit._asking.grouping import Sorting, answers_to_sort, modes_of
from tracekit._asking.jobs import Job, Reading
from tracekit._asking.material import materials
from tracekit._asking.prices import price_of
from tracekit._asking.questions import Question
from tracekit._asking.replies import Problem, Received, received
from tracekit._asking.results import Results
from tracekit._changes.answers import keep
from tracekit._database import Database
from tracekit._notes.note import Note, read_text
from tracekit._rendering.figures import plural
from tracekit._secrets import Redactor, digest_of
from tracekit._sql import Connection, Row, as_text_list
from tracekit.errors import TracekitError
from tracekit.formats.fields import parse_record, section
from tracekit.runner._models import OutputCap

# OpenAI's limits for one file.
_MOST_REQUESTS = 50_000
_MOST_BYTES = 200 * 10**6
_REQUESTS = """select arg_max(body, note_id) from _notes
    where kind = 'request' and (body ->> 'id') in (select unnest(from_json(?, '["varchar"]')))
    group by run_id, body ->> 'id' order by max(note_id)"""


def write_batch(
    database: Database,
    path: Path,
    jobs: Iterable[Job],
    question: Question,
    model: str,
    base_url: str | None,
    most_tokens: int,
    max_tokens: int,
) -> int:
    """The store remembers what each request was, so the results need no flags. Returns how many."""
    cap = OutputCap(base_url).name if base_url else "max_completion_tokens"
    notes, lines = [], []
    for job in jobs:
        prompts, left_out = job.fitted(most_tokens)
        names_modes = isinstance(job, Sorting) and not job.modes
        request: Row = {"question": asdict(question), "model": model, "step": job.step}
        request |= {"parts": len(prompts), "left_out": left_out, "names_modes": names_modes}
        text = json.dumps([request, job.fingerprints])
        request["id"] = digest_of(text) + digest_of(text[::-1])
        for place, (run_id, fingerprint) in enumerate(job.fingerprints.items()):
            own = {"run": run_id, "place": place, "fingerprint": fingerprint}
            notes.append(Note("request", request | own, run_id, question.name))
        for part, prompt in enumerate(prompts, start=1):
            line = {"custom_id": f"{request['id']}-{part}", "method": "POST"}
            body = {"model": model, "messages": prompt.messages, cap: max_tokens}
            lines.append(json.dumps(line | {"url": "/v1/chat/completions", "body": body}) + "\n")
        if len(lines) > _MOST_REQUESTS:
            break
    if len(lines) > _MOST_REQUESTS or sum(map(len, lines)) > _MOST_BYTES:
        raise TracekitError(
            f"A Batch file holds {_MOST_REQUESTS:,} requests and 200 MB at most, so none was "
            "written. Take fewer runs with --limit or --where."
        )
    keep(database, notes)
    try:
        path.expanduser().write_text("".join(lines), encoding="utf-8")
    except OSError as problem:
        raise TracekitError(f"Cannot write {path}: {problem.strerror}.") from None
    return len(lines)


def read_batch(results: Results, path: Path, prices: Path | None, redactor: Redactor) -> Question:
    """Adds the file's answers to `results`. Returns its last question."""
    lines, unread = _result_lines(path)
    with results.database.read() as connection:
        found = connection.execute(_REQUESTS, [as_text_list(list(lines))]).fetchall()
        requests = grouped((json.loads(body) for (body,) in found), lambda each: each["id"])
        if not requests:
            raise TracekitError(
                f"{path} holds no result of a request that this store wrote. Give the provider's "
                "output file, whose lines have a custom_id and a response, and the same --db."
            )
        unread += [f"{key} is no request of this store" for key in lines.keys() - requests.keys()]
        kinds = defaultdict(list)
        for members in requests.values():
            kinds[repr((members[0]["question"], members[0]["model"]))].append(members)
        for alike in kinds.values():
            question, model = Question.of(alike[0][0]["question"]), alike[0][0]["model"]
            price = price_of(connection, model, None, prices, batch=True)
            for request, job in _jobs(connection, alike, question, redactor, unread):
                own = lines[request["id"]]
                replies = [_received(own.get(str(n + 1))) for n in range(request["parts"])]
                attempt_id = digest_of(json.dumps(own, sort_keys=True))
                results.add(job, question, model, price, replies, request["left_out"], attempt_id)
    if unread:
        results.stopped = (
            f"Left out {plural(len(unread), 'result')} of {path}: "
            f"{'; '.join(unread[:5])}{'; …' if unread[5:] else ''}."
        )
    results.save()
    return question


def _result_lines(path: Path) -> tuple[dict[str, dict[str, Row]], list[str]]:
    lines: dict[str, dict[str, Row]] = defaultdict(dict)
    unread = []
    for number, text in enumerate(read_text(path.expanduser()).split("\n"), start=1):
        line = parse_record(text)
        if isinstance(line, dict) and "custom_id" in line and line.keys() & {"response", "error"}:
            key, _, part = str(line["custom_id"]).rpartition("-")
            # A retry's results may have been appended, or put first.
            if part not in lines[key] or not _received(line).problem:
                lines[key][part] = line
        elif text.strip():
            unread.append(f"line {number} is no Batch result")
    return lines, unread


def _jobs(
    connection: Connection,
    requests: list[list[Row]],
    question: Question,
    redactor: Redactor,
    unread: list[str],
) -> Iterator[tuple[Row, Job]]:
    """The jobs as they were written, but for those whose runs have changed since."""
    readings = grouped(
        (each[0] for each in requests if each[0]["step"] == Reading.step), lambda each: each["run"]
    )
    query = "select run_id, fingerprint from _given_answers where name = ?"
    answered = dict(connection.execute(query, [question.name]).fetchall())
    for run in materials(connection, list(readings), question, redactor):
        for request in readings[run.run_id]:
            job = Reading(run, question, request["model"])
            if job.fingerprints[run.run_id] != request["fingerprint"]:
                unread.append(f"run {run.run_id} has changed since it was asked about")
            elif answered.get(run.run_id) != request["fingerprint"]:
                yield request, job
    for members in (each for each in requests if each[0]["step"] == Sorting.step):
        rows = [{"run_id": each["run"], "fingerprint": each["fingerprint"]} for each in members]
        if [each["place"] for each in members] != list(range(len(members))):
            unread.append("a run that was to be grouped has been forgotten")
        else:
            modes = modes_of(answers_to_sort(connection, question, redactor))
            yield members[0], Sorting(rows, question, {} if members[0]["names_modes"] else modes)


def _received(line: Row | None) -> Received:
    if line is None:
        return Received(None, Problem("failed", "the file lacks one of the run's parts"))
    response = section(line, "response")
    body = response.get("body")
    if line.get("error") or response.get("status_code", 200) != 200:
        return Received(None, Problem("failed", json.dumps(line.get("error") or body)))
    return received(body if isinstance(body, str) else json.dumps(body))
