import json
import re
import warnings

import pytest
from new_stores import empty_file
from shared_store import ingested
from traces import Trace, jsonl, rows, snapshot, write_jsonl

import tracekit

# Put together here, so that no scanner takes this file for a leak.
NOISE = "Zq7Xw4Lm9Pd2Kc8Vb5Nt3Hy6Rf1Gs0Ja"
KEY = f"sk-proj-{NOISE}"
SECRETS = {
    "OPENAI_API_KEY={}": KEY,
    "first line\n{}": f"sk-ant-api03-{NOISE}",
    "key: {}.": f"AIza{NOISE}abc",
    "id {}": "AKIA" + NOISE[:16].upper(),
    "git remote {}": f"ghp_{NOISE}abcd",
    "slack {}": f"xoxb-1234567890-{NOISE}",
    "hub {}": f"hf_{NOISE}ab",
    "cookie {}": f"eyJ{NOISE}.eyJ{NOISE}.{NOISE}",
    "curl -H 'Authorization: Bearer {}'": f"b{NOISE}",
    "aws_secret_access_key = {}": f"a{NOISE}/x+y",
    "postgres://admin:{}@db.example.com/shop": "p@ss-Zq7Xw4",
    "cat id_rsa\n{}\ndone": "\n".join(
        [f"-----BEGIN RSA {'PRIVATE'} KEY-----", NOISE * 2, f"-----END RSA {'PRIVATE'} KEY-----"]
    ),
}
HARMLESS = [
    "pip install sk-learn-is-not-the-name-of-it task-0123456789abcdefghijklmn",
    "http://localhost:8080/a@b and git@example.com:shop/app.git",
    "api_key = os.environ['OPENAI_API_KEY']; Bearer YOUR_TOKEN_GOES_HERE; max_tokens: 4096",
]
PLACEHOLDER = r"\[REDACTED:[0-9a-f]{10}\]"


def leaking(run_id="r1"):
    trace = Trace(run_id, f"Use {KEY} for customer C-2044.")
    agent = trace.agent("clerk")
    trace.llm(agent, input=2044)
    for text in [*(around.format(secret) for around, secret in SECRETS.items()), *HARMLESS]:
        trace.tool(agent, "shell", {"n": 2044}, text)
    wrapped = json.dumps({"body": json.dumps({"api_key": f"c{NOISE}", "note": f"\n{KEY}"})})
    trace.tool(agent, "fetch", {}, wrapped)
    trace.finish(agent)
    trace.grade(True)
    return trace


def is_clean(store):
    return "Zq7Xw4".lower() not in repr(snapshot(store)).lower()


@pytest.mark.slow
@ingested(leaking())
def test_each_kind_goes_and_nothing_else_changes(store, load):
    redacted = load(leaking(), redact=True)
    *results, wrapped = redacted.sql("select result ->> '$' as r from tool_calls order by seq")["r"]
    assert [re.sub(PLACEHOLDER, "{}", text) for text in results] == [*SECRETS, *HARMLESS]
    inner = json.loads(json.loads(wrapped)["body"])
    assert re.fullmatch(PLACEHOLDER, inner["api_key"])
    assert inner["note"].strip() == re.search(PLACEHOLDER, results[0])[0] != inner["api_key"]
    assert is_clean(redacted)
    assert redacted.runs().drop("source").equals(store.runs().drop("source"))


def test_own_patterns_leave_ids_and_figures_alone(load):
    store = load(leaking("run-2044"), redact=[r"\d{4}", "e[0-9]"])
    query = "select run_id, input_tokens, broken_links, prompt from runs"
    ((*figures, prompt),) = rows(store, query)
    assert figures == ["run-2044", 2044, 0]
    assert re.sub(PLACEHOLDER, "#", prompt) == "Use # for customer C-#."


@pytest.mark.slow
def test_at_ingest_they_reach_no_part_of_the_store_and_are_counted(cli, tmp_path):
    (tmp_path / "t.jsonl").write_text(jsonl(leaking()) + f'{{"event_id": "x", "a": "{KEY}\n')
    (tmp_path / "grades.csv").write_text(f"run_id,passed,reason\nr1,true,Used {KEY}\n")
    said = cli("ingest", ".", "--redact", status=1).stderr
    assert f"Secrets replaced: {len(SECRETS) + 5}." in said
    assert is_clean(tracekit.open())
    assert b"Zq7Xw4" not in (tmp_path / "tracekit.duckdb").read_bytes()
    (tmp_path / "t.jsonl").write_text(jsonl(leaking()))
    assert "0 new events" in cli("ingest", "t.jsonl").stdout
    assert is_clean(tracekit.open())


@pytest.mark.slow
def test_redacting_what_is_stored_already_says_that_it_is_too_late(cli, tmp_path):
    empty_file("tracekit.duckdb").ingest(write_jsonl(tmp_path / "t.jsonl", leaking()))
    (tmp_path / "t.jsonl").touch()
    assert "stored earlier, with their secrets" in cli("ingest", "t.jsonl", "--redact").stderr


@pytest.mark.slow
@ingested(leaking())
@pytest.mark.parametrize("file_format", ["parquet", "jsonl"])
def test_an_export_warns_or_redacts_and_the_store_stays(store, cli, file_format):
    assert "--redact" in cli("export", "plain", "--format", file_format).stderr
    said = cli("export", "safe", "--format", file_format, "--redact").stderr
    assert f"Secrets replaced: {len(SECRETS) + 3}." in said
    assert is_clean(tracekit.open("safe"))
    assert not is_clean(tracekit.open())
    assert tracekit.open("safe").runs().equals(tracekit.open().runs())


@pytest.mark.slow
@ingested(leaking())
def test_a_page_warns_or_redacts(store, load, tmp_path):
    with pytest.warns(UserWarning, match="seem to hold secrets"):
        store.report(html=tmp_path / "plain.html")
    with warnings.catch_warnings(action="error"):
        store.report(html=tmp_path / "safe.html", redact=True)
        load(leaking(), redact=True).report(html=tmp_path / "stored-safe.html")
    assert "Zq7Xw4" not in (tmp_path / "safe.html").read_text()


def test_a_bad_pattern_is_refused(cli):
    assert "no regular expression" in cli("ingest", ".", "--redact-pattern", "(", status=2).stderr
