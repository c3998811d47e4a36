"""Secrets as terminals, code and configuration show them, and the text that only looks like one."""

import json
import random
import re

import pytest
from new_stores import empty_store
from traces import Trace, rows, snapshot, write_jsonl

import tracekit
from tracekit import TracekitError
from tracekit._ingest.redacting import redact_columns
from tracekit._secrets import Redactor
from tracekit._sql import as_rows, connect, rows_query

# Put together here, so that no scanner takes this file for a leak.
NOISE = "Zq7Xw4Lm9Pd2Kc8Vb5Nt3Hy6Rf1Gs0Ja"
HEX = "3f9a1c07be5d42e8a6b1c0d9e7f2a4b8"
KEY = f"sk-proj-{NOISE}"
BEGIN, END = (f"-----{edge} {'PRIVATE'} KEY-----" for edge in ("BEGIN", "END"))
GREEN, RESET = "\x1b[01;32m\x1b[K", "\x1b[m\x1b[K"
SECRETS = [
    (f"{GREEN}{{}}{RESET}", KEY),
    (f".env:{GREEN}{{}}", f"sk-{RESET}proj-{NOISE}"),
    (f"{GREEN}JWT_SECRET{RESET}={{}}", NOISE),
    (f'\x1b[34;1m"token"\x1b[0m: {GREEN}"{{}}"{RESET}', NOISE),
    ("b'\\x1b[32m{}\\x1b[0m'", KEY),
    ("?auth=Bearer%20{}&page=2", KEY),
    ("redirect=%2F%3Fk%3D{}", f"ghp_{NOISE}abcd"),
    ("Use {}. Then stop.", f"sk-sp-{NOISE}.{NOISE}"),
    ("Use {}.Then stop.", f"sk-ws-H.AB1CD.{NOISE}"),
    ("saved to {}.json", KEY),
    ("export VAULT_TOKEN={}", f"s.{NOISE}"),
    ("JWT_SECRET={}", "correcthorse"),
    ("AZURE_OPENAI_KEY={}", HEX),
    ("OPENAI_API_KEY_2={}", HEX),
    ("SECRET_KEY_BASE: {}", HEX * 2),
    ("ENV SERVICE_TOKEN {}", NOISE),
    ("PGPASSWORD={} psql -h db", "tr0ub4dor&3"),
    ("DB_PASS={}", "opensesame"),
    ("SECRET_KEY = '{}'", "django-insecure-7k$2(x!q9@w#e4r%t^y&u*i0o-p=a+s1d2f3g4"),
    ('os.environ["MISTRAL_API_KEY"] = "{}"', NOISE),
    ('os.environ.setdefault("COHERE_API_KEY", "{}")', NOISE),
    ('api_key: Optional[str] = "{}"', NOISE),
    ('apiKey := "{}"', "9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d"),
    ("'client_secret' => '{}',", f"{NOISE[:9]}~{NOISE[9:]}"),
    ('connect(user="ada", password="{}")', "hunter2"),
    ("database:\n  password: {}\n  port: 5432", "hunter22"),
    ("Server=db;Pwd={};Encrypt=yes", "Hunter#22"),
    ("- name: API_KEY\n  value: {}", NOISE),
    ('<add key="ApiKey" value="{}"/>', NOISE),
    ("<password>{}</password>", "hunter22"),
    ("//registry.example.com/:_authToken={}", HEX),
    ("serve --api-key {} --port 80", NOISE),
    ("login --password={}", "hunter22"),
    ("curl -u ada:{} https://example.com", "hunter22"),
    ("mysql -u root -p{} shop", "hunter22"),
    ("curl -H 'Authorization: Token {}'", HEX),
    ("X-Api-Key: {}", NOISE),
    ("Authorization: Basic {}", "YWRhOmxvdmU="),
    ("Cookie: theme=dark; sessionid={}; lang=en", NOISE),
    ("https://example.com/v1?key={}&q=oslo", HEX),
    ("smtp://me@example.org:{}@mail.example.org", "hunter22"),
    ("git clone https://{}@example.com/shop.git", HEX),
    ("My API token is {}.", NOISE),
    ("token_a={}", NOISE),
    ('tokenString := "{}"', NOISE),
    ("PASS={}", "opensesame"),
    ("GITHUB_PAT_2={}", NOISE),
    ("PAT={}", NOISE),
    ("HOOK_SIG: {}", NOISE),
    ("https://example.com/v1?q=oslo&user_key={}", HEX),
    ("     1\t{}\n     5\t", f"{BEGIN}\n     2\t{NOISE * 2}\n     3\tAb3=\n     4\t{END}"),
    ("id_rsa:1:{}", f"{BEGIN}\nid_rsa-2-{NOISE * 2}\nid_rsa-3-{END}"),
    ("1→{}\n(cut off)", f"{BEGIN}\n2→{NOISE * 2}\n3→{NOISE * 2}"),
    ("$ tail -2 id_rsa\n{}", f"{NOISE * 2}\n{END}"),
]
IN_JSON = [
    lambda secret: {"http.request.header.x-api-key": [secret]},
    lambda secret: {"http.request.header.authorization": [f"Token {secret}"]},
    lambda secret: {"env": [{"name": "API_KEY", "value": secret}, {"name": "SHA", "value": HEX}]},
    lambda secret: {"key": "api_key", "value": {"stringValue": secret}},
    lambda secret: {"argv": ["serve", "--token", secret, "--commit", HEX]},
    lambda secret: {"password": secret, "commit": HEX},
]
HARMLESS = [
    "access_token = oauth2_client.fetch_access_token()",
    "secret_key = base64.urlsafe_b64encode(os.urandom(32))",
    "client_secret=settings.AUTH0_CLIENT_SECRET,",
    "const apiKey = process.env.OPENAI_API_KEY_2;",
    "self.auth_token = oauth2AccessTokenResponse",
    'api_key = config["s3_api_key_v2"]',
    'api_key_env = "AUTH0_CLIENT_SECRET"',
    'password = form.cleaned_data["password1"]; login(password=password1)',
    "def login(user: str, password: SecretStr) -> None:",
    'LABELS = {"password": "Password", "token": "Identifier"}',
    "API_KEY=${API_KEY} TOKEN=$(cat token) DB_PASSWORD=$DB_PASSWORD",
    "API_KEY=your-api-key-here-12345 SECRET=<secret> PASSWORD=********",
    "TOKEN_FILE=/run/secrets/token_v2 PWD=/home/ada/shop2 OLDPWD=/tmp",
    'CACHE_KEY = "user_profile_v2_2026"; STORAGE_KEY = "app_settings_v2_dark"',
    f"next_page_token: {NOISE}\npublic_key: {NOISE}\nkey_id: {HEX}\nkey: {HEX}",
    f"commit {HEX}\nAuthor: Ada <ada@example.com>",
    "FAIL_TO_PASS=tests/test_auth.py::test_login_2",
    "tests/test_token.py::test_token_expires_after_60_seconds PASSED",
    "max_tokens=100000 token_count: 1234567 eos_token: <|endoftext|>",
    "open http://localhost:3000?email=bob@example.com",
    "postgres://user:${PASSWORD}@db and postgres://user:password@db",
    "docker://python:3.12@sha256:" + HEX,
    f'pem = "{BEGIN}\\n" + encodePrivateKeyMaterial(key) + "\\n{END}"',
    f"{GREEN}task-0123456789abcdefghijklmn{RESET} Basic understanding",
]
PLACEHOLDER = r"\[REDACTED:[0-9a-f]{10}\]"


def showing(*results, run_id="r1"):
    trace = Trace(run_id, "Show the settings.")
    agent = trace.agent("clerk")
    for result in results:
        trace.tool(agent, "shell", {}, result)
    trace.finish(agent)
    return trace


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """What a store that redacts keeps of each text."""
    texts = [around.format(secret) for around, secret in SECRETS] + HARMLESS
    given = [*texts, *(holding(NOISE) for holding in IN_JSON)]
    path = tmp_path_factory.mktemp("secrets") / "trace.jsonl"
    write_jsonl(path, [*showing(*given), *showing("ok", run_id=f"for-{KEY}")])
    with empty_store() as store:
        store.ingest(path, redact=True)
        kept = rows(store, "select result from tool_calls where run_id = 'r1' order by seq")
        runs = rows(store, "select run_id, tool_calls, broken_links from runs where run_id <> 'r1'")
    masked = (json.loads(re.sub(PLACEHOLDER, "{}", result)) for (result,) in kept)
    return dict(zip(map(str, given), masked, strict=True)) | {"runs": runs}


@pytest.mark.parametrize(("around", "secret"), SECRETS)
def test_the_whole_secret_goes_and_nothing_around_it(stored, around, secret):
    assert stored[around.format(secret)] == around


@pytest.mark.parametrize("holding", IN_JSON)
def test_a_name_in_json_covers_the_values_below_it(stored, holding):
    assert stored[str(holding(NOISE))] == holding("{}")


@pytest.mark.parametrize("text", HARMLESS)
def test_code_and_stand_ins_stay(stored, text):
    assert stored[text] == text


def searched(texts):
    """Those of the texts that DuckDB hands to the redactor."""
    seen = set()
    with connect() as connection:
        given = as_rows({"text": text} for text in texts)
        connection.execute(f"create table said as {rows_query({'text': 'varchar'})}", given)
        redact_columns(connection, Redactor(), "said", text=lambda text: seen.add(text) or text)
    return seen


def test_counts_of_tokens_are_not_searched():
    usage = {"llm.token_count.prompt": 90, "llm.token_count.total": "98", "span.kind": "LLM"}
    usage["output"] = json.dumps({"token_usage": {"input_token_details": {"audio": 0}}})
    assert searched([json.dumps(usage), json.dumps(usage, separators=(",", ":"))]) == set()


def test_no_secret_is_passed_over_beside_counts_of_tokens():
    chance = random.Random(0)
    names = ["token_count", "llm.token_count.prompt", "token_usage", "token_pwd", "token", "n"]
    names += ["value", "Values", "default", "stringValue", "string_value", "arrayValue"]
    secrets = [around.format(secret) for around, secret in SECRETS] + [h(NOISE) for h in IN_JSON]

    def written(value):
        text = json.dumps(value, separators=chance.choice([(",", ":"), (", ", ": ")]))
        sign = chance.choice("&=<")
        return text.replace(sign, rf"\u{ord(sign):04x}")

    def fields(depth):
        values = [7, 12345678, "12345678", None, {}, NOISE, [NOISE], chance.choice(secrets)]
        values += [fields(depth - 1), written(fields(depth - 1))] * 2 if depth else []
        return {name: chance.choice(values) for name in chance.sample(names, chance.randint(1, 3))}

    texts = [written(fields(2)) for _ in range(2000)]
    texts += [written({"token_count": 7, "n": each}) for each in secrets * 4]
    texts.append(f'"token_count": 7, "{NOISE}"')
    found = {text for text in texts if Redactor().raw(text) != text}
    assert len(found) > 1000
    assert found <= searched(texts)


def test_a_key_in_an_id_goes_and_the_run_stays_whole(stored):
    ((run_id, *figures),) = stored["runs"]
    assert re.fullmatch(f"for-{PLACEHOLDER}", run_id)
    assert figures == [1, 0]


@pytest.mark.slow
def test_a_store_goes_on_redacting_and_asks_for_the_patterns_that_it_was_given(tmp_path):
    store = tracekit.open(tmp_path / "store.duckdb")
    first = write_jsonl(tmp_path / "first.jsonl", showing("Wilhelmina"))
    later = write_jsonl(tmp_path / "later.jsonl", showing(f"Wilhelmina: {KEY}", run_id="r2"))
    store.ingest(first, redact=["Wilhelmina", "a typing error"])

    with pytest.raises(TracekitError, match="--redact-pattern"):
        store.ingest(later, redact=True)
    store.ingest(later, redact=["Wilhelmina"])
    store.note("r1", text=f"It used {KEY}.")

    assert len(store.runs()) == 2
    assert not re.search(f"Wilhelmina|{NOISE}", repr(snapshot(store)))
    assert b"Wilhelmina" not in (tmp_path / "store.duckdb").read_bytes()


@pytest.mark.slow
def test_one_ingest_without_the_flag_brings_nothing_back(cli, tmp_path):
    cli("ingest", write_jsonl(tmp_path / "t.jsonl", showing("nothing yet")), "--redact")
    said = cli("ingest", write_jsonl(tmp_path / "u.jsonl", showing(KEY, run_id="r2"))).stderr
    assert "Secrets replaced: 1." in said
    assert NOISE not in repr(snapshot(tracekit.open()))
