"""What calls did, whatever the scaffold. Each case is a run of one store."""

# ruff: noqa: E501

import subprocess
import sys

import pytest
from coding_runs import coding_run, diff, edit, sh
from new_stores import empty_store
from traces import SAMPLES, rows, write_jsonl

REWRITE = "p = 'src/a.py'\ns = open(p).read()\nopen(p, 'w').write(s.replace('one', 'two'))\n"
CODEX_PATCH = """*** Begin Patch
*** Update File: a.go
@@ func main
 keep
-one
+two
*** Add File: b.go
+new
*** Delete File: c.go
*** End Patch"""
A_DIFF = diff("a.c", "one\n", "two\n")

# A command, and each of its actions as "kind paths".
COMMANDS = {
    "cd x && sed -i 's/a/b/' m.py && pytest": "shell; edit x/m.py; test",
    "nl -ba a.py | sed -n '1,9p' | head -n 3": "read a.py",
    "sed -n -e 1p -e 2p a.py b.py": "read a.py b.py",
    "sed -i '' 's/a/b/' a.py": "edit a.py",
    "perl -pi -e 's/a/b/' a.rb": "edit a.rb",
    "awk -i inplace '{print}' a.txt": "edit a.txt",
    "grep -rn -A 3 'rm -rf' src | wc -l": "search src",
    "find src -name '*.go' | xargs grep -l x": "search src; search",
    "find . -name '*.py' -exec sed -i s/a/b/ {} \\;": "search .; edit",
    "cat > a.sh <<'EOF'\nrm -rf src\nEOF": "create a.sh",
    "cat <<EOF > a.py && python a.py\nprint(1)\nEOF": "create a.py; run",
    "cat <<EOF | sudo tee /etc/x.conf > /dev/null\na\nEOF": "shell; create /etc/x.conf",
    "cat a.py; echo x > a.py; echo y >> b.py": "read a.py; edit a.py; edit b.py",
    "make 2>&1 > build.log": "run; create build.log",
    "ls 2>/dev/null >&2": "search",
    "cp a.py lib/ && mv b.py c.py": "create lib/a.py; create c.py; delete b.py",
    "(cd web && rm 'my file.js'); cat a.py": "shell; delete web/my file.js; read a.py",
    'd=src; for f in a b; do sed -i 1d "$d/$f.c"; done': "shell; edit src/a.c src/b.c",
    "rm $UNKNOWN/a $(ls)": "delete",
    "cd /testbed && cat /testbed/a.py /etc/hosts": "shell; read a.py /etc/hosts",
    "bash -lc 'cat a.py && go test ./...'": "read a.py; test",
    "git diff; git checkout -b fix; git checkout -- a.py": "vcs; vcs; vcs a.py",
    "sudo apt-get install -y jq; python -m pip install x; npm ci": "install; install; install",
    "curl -sO https://example.org/a.tgz": "network",
    "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT": "submit",
    "export A=1; test -f a; [ -d b ]; mkdir c": "shell; shell; shell; shell",
    "# only a remark": "shell",
    "Let me look at it": "unknown",
    "npm run build; cargo build; mvn compile; gradle build -x test": "run; run; run; run",
    f"git apply <<'EOF'\n{A_DIFF}EOF": "edit a.c",
    f"cat > p.diff <<'EOF'\n{A_DIFF}EOF\npatch -p1 < p.diff": "create p.diff; edit a.c",
    f"apply_patch <<'EOF'\n{CODEX_PATCH}\nEOF": "edit a.go; create b.go; delete c.go",
    f"python3 - <<'EOF'\n{REWRITE}EOF": "run; edit src/a.py",
    f'python -c "{REWRITE}"': "run; edit src/a.py",
    "echo 'sed -i 1d a.c' > f.sh; sh f.sh": "create f.sh; run; edit a.c",
    "echo './f.sh; ./f.sh' > f.sh; ./f.sh": "create f.sh; run",
    **dict.fromkeys(
        [
            "FOO=1 timeout -s KILL 60 python3.12 -W ignore -m pytest -x 2>&1 | tail",
            "python -m unittest discover",
            "./tests/runtests.py admin",
            "python manage.py test shop",
            "uv run --with pytest pytest",
            "coverage run -m pytest",
            "bin/test a",
            "bash run_tests.sh",
            "cargo +nightly test --lib",
            "npx --yes jest a.test.js",
            "./node_modules/.bin/mocha",
            "yarn vitest run",
            "npm run test:unit",
            "mvn -q clean test -Dtest=A",
            "./gradlew :app:test",
            "bundle exec rspec",
            "vendor/bin/phpunit",
            "ctest -j4",
            "make -C build check",
            "dotnet test",
        ],
        "test",
    ),
}
# A Python script, and what it changes.
SCRIPTS = {
    "from pathlib import Path\np = Path('src') / 'a.py'\np.write_text(p.read_text()[1:])": "edit src/a.py",
    "def fix(p):\n  with open(p, 'r+') as f: f.write('')\nfix('a.c')\nfix(p='b.c')": "edit a.c; edit b.c",
    "for n in ['a', 'b']:\n  open(f'out/{n}.txt', mode='w')\n": "create out/a.txt; create out/b.txt",
    "import os\nos.remove(os.path.join('a', 'b.txt'))": "delete a/b.txt",
    "import fileinput\nfor line in fileinput.input('a.c', inplace=True): print(line)": "edit a.c",
    "def never(): open('a.c', 'w').write('')\nprint(open('b.c').read())": "",
    "import os, tempfile\nos.chdir(tempfile.mkdtemp())\nopen('a.c', 'w').write('')": "",
    "def f(): f(); open('a', 'w').write('')\nf()": "create a",
    "open('a.c', 'w').write(": "",
}
BLOCK = "------- SEARCH\none\n=======\ntwo\n+++++++ REPLACE"
# A tool and its arguments, the actions, and the old and new text of the first edit.
TOOLS = [
    (*edit("/app/a.py", "one", "two"), "edit a.py", ("one", "two")),
    ("MultiEdit", {"file_path": "a", "edits": [{"old_string": "1", "new_string": "2"}]}, "edit a", ("1", "2")),
    ("Write", {"file_path": "a", "content": "new\n"}, "create a", (None, "new\n")),
    ("edit", {"filePath": "a", "oldString": "1", "newString": "2"}, "edit a", ("1", "2")),
    ("edit", {"path": "a", "oldText": "1", "newText": "2"}, "edit a", ("1", "2")),
    ("replace", {"file_path": "a", "old_string": "1", "new_string": ""}, "edit a", ("1", "")),
    ("replace_in_file", {"path": "a", "diff": BLOCK}, "edit a", ("one\n", "two\n")),
    ("apply_patch", CODEX_PATCH, "edit a.go; create b.go; delete c.go", ("keep\none\n", "keep\ntwo\n")),
    ("file_change", {"changes": [{"path": "a", "kind": "add"}, {"path": "b", "kind": "update"}]}, "create a; edit b", None),
    ("str_replace_editor", {"command": "view", "path": "/workspace/o__p/a"}, "read a", None),
    ("file_editor", {"command": "create", "path": "a", "file_text": "x"}, "create a", (None, "x")),
    ("str_replace_editor", {"command": "insert", "path": "a", "insert_line": 0, "new_str": "x"}, "edit a", (None, "x")),
    ("str_replace_editor", {"command": "str_replace_editor str_replace a --old_str 'x y' --new_str z"}, "edit a", ("x y", "z")),
    ("mcp__files__read_file", {"path": "a"}, "read a", None),
    ("read_many_files", {"paths": ["a", "b"]}, "read a b", None),
    ("search_file_content", {"pattern": "x", "path": "src"}, "search src", None),
    ("shell", {"command": ["bash", "-lc", "cat a"], "workdir": "web"}, "read web/a", None),
    ("exec_command", {"cmd": "rg x"}, "search", None),
    ("run_shell_command", {"command": "go test"}, "test", None),
    ("bash_command", {"keystrokes": "cat a\n", "duration": 1}, "read a", None),
    ("execute_ipython_cell", {"code": REWRITE}, "run; edit src/a.py", ("one", "two")),
    ("Bash", {"description": "no command"}, "unknown", None),
    ("think", {"thought": "Refund it."}, "", None),
    ("search", {"query": "flights"}, "", None),
    ("create", {"name": "ticket"}, "", None),
    ("edit", {"order_id": 7, "text": "two bags"}, "", None),
    ("execute", {"sql": "select 1"}, "", None),
    ("update_reservation", {"path": "JFK-LAX", "content": "x"}, "", None),
]  # fmt: skip
# What a runner printed, and the failed tests; None if no test ran.
OUTPUTS = [
    ("FAILED t.py::T::test_a[x y] - Boom\n=== 1 failed, 2 passed in 0.1s ===", ["t.py::T::test_a[x y]"]),
    ("____ T.test_a ____\n\x1b[31m1 failed\x1b[0m in 0.1s\r\n", ["T.test_a"]),
    ("3 passed, 1 warning in 0.2s", []),
    ("ERROR t.py\n=== 1 error in 0.1s ===", None),
    ("bash: pytest: command not found", None),
    ("FAIL: test_a (m.T.test_a)\nRan 2 tests in 0.1s\n\nFAILED (failures=1)", ["test_a (m.T.test_a)"]),
    ("ERROR: m (unittest.loader._FailedTest)\nRan 1 test in 0.0s\nFAILED (errors=1)", None),
    ("--- FAIL: TestA (0.00s)\n    --- FAIL: TestA/b (0.00s)\nFAIL\tx/y\t0.1s", ["TestA", "TestA/b"]),
    ("ok  \tx/y\t0.01s", []),
    ("FAIL\tx/y [build failed]", None),
    ("test a::b ... FAILED\ntest result: FAILED. 1 passed; 1 failed; 0 ignored", ["a::b"]),
    ("  ● Cart › adds\n  ● Console\nTests:       1 failed, 2 passed, 3 total", ["Cart › adds"]),  # noqa: RUF001
    (" FAIL  a.test.ts > Cart > adds\n      Tests  1 failed | 2 passed (3)", ["a.test.ts > Cart > adds"]),
    ("    1) adds\n  2 passing (5ms)\n  1 failing\n\n  1) Cart\n       adds:\n     Error", ["Cart adds"]),
    ("[ERROR] a.CartTest.adds -- Time elapsed: 0.1 s <<< FAILURE!\n[ERROR] Tests run: 2, Failures: 1, Errors: 0", ["a.CartTest.adds"]),
    ("[INFO] Tests run: 2, Failures: 0, Errors: 0, Skipped: 0", []),
    ("CartTest > adds() FAILED\n3 tests completed, 1 failed\n> Task :test FAILED", ["CartTest > adds()"]),
    ("2 examples, 1 failure\nrspec ./spec/a_spec.rb:3 # Cart adds", ["Cart adds"]),
    ("1) App\\CartTest::testAdds\nFAILURES!\nTests: 2, Assertions: 2, Failures: 1.", ["App\\CartTest::testAdds"]),
    ("OK (2 tests, 3 assertions)", []),
    ("50% tests passed, 1 tests failed out of 2\n\t  2 - adds (Failed)", ["adds"]),
    ("[==========] 2 tests from 1 test suite ran.\n[  FAILED  ] Cart.Adds", ["Cart.Adds"]),
    ("not ok 1 - adds\n# pass 0\n# fail 1", ["adds"]),
]  # fmt: skip
PATCH = (
    diff("src/a.py", "one\n-- two\n", "uno\n++ dos\ntres\n")
    + diff("tests/test_a.py", None, "x\n")
    + diff("old.py", "x\n", "")
    + 'diff --git "a/caf\\303\\251.png" "b/caf\\303\\251.png"\nBinary files a and b differ\n'
)
HUGE = {
    "chain": "true && " * 100_000 + "true",
    "heredoc": "cat > a <<EOF\n" + "x\n" * 500_000 + "EOF",
    "pipes": "a|" * 50_000,
    "nested": "$(" * 20_000,
    "quotes": "echo '\"<<A (" * 20_000,
}
RUNS = [
    *(coding_run(f"command {each}", sh(each)) for each in COMMANDS),
    *(
        coding_run(
            f"script {each}", ("Write", {"path": "f.py", "content": each}), sh("python f.py")
        )
        for each in SCRIPTS
    ),
    *(coding_run(f"tool {at}", each[:2]) for at, each in enumerate(TOOLS)),
    *(
        coding_run(f"output {at}", sh("make test | tail", {"stdout": output}, names is None))
        for at, (output, names) in enumerate(OUTPUTS)
    ),
    *(coding_run(f"huge {name}", sh(command)) for name, command in HUGE.items()),
    coding_run("beside", ("think", {}), sh("ls"), ("get_order", {"id": 1}), ("finish", {})),
    coding_run("stays", sh("cd web"), sh("cat a")),
    coding_run("afresh", sh("cd web"), sh("cat a"), framework="mini-swe-agent"),
    coding_run(
        "open file",
        ("open", {"command": "open src/a.py 20"}),
        ("edit", {"command": "edit 1:2\nx\nend_of_edit"}, "Your proposed edit has introduced"),
        ("edit", {"search": "a", "replace": "b"}),
    ),
    coding_run(
        "failures",
        sh("sed -i 1d a && python b.py", "Traceback", True),
        sh("sed -i 1d x && python b.py", "sed: can't read x: No such file or directory", True),
        sh("mvn test | tail; ls", "bash: line 1: mvn: command not found"),
        sh("rm a; ls", "The user doesn't want to proceed with this tool use.", True),
        sh("echo ) > a", "bash: syntax error near unexpected token `)'", True),
    ),
    coding_run("installs", sh("jq .", "sh: 1: jq: not found", True), sh("jq . a.json")),
    coding_run("patched", sh("sed -i s/one/uno/ /srv/x/src/a.py"), patch=PATCH),
    coding_run(
        "edited",
        edit("/me/shop/a.py", "one\nkeep", "uno\ndos\nkeep"),
        ("Write", {"file_path": "/me/shop/a_test.go", "content": "1\n2\n"}),
        edit("a_test.go", "2\n", "3\n4\n"),
        sh("sed -i 1d b.py; echo x > tmp/x.py; rm -r tmp; sed -i 1d c.py; git checkout c.py"),
        (*edit("d.py", "1", "2"), "No match.", True),
        cwd="/me/shop",
        patch="No diff, only words.",
    ),
]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    events = [event for run in RUNS for event in run]
    with empty_store() as store:
        store.ingest(write_jsonl(tmp_path_factory.mktemp("actions") / "runs.jsonl", events))
        assert rows(store, "from underived_runs") == []
        yield store


def of(store, run, columns, view="actions", order="seq"):
    quoted = run.replace("'", "''")
    return rows(store, f"select {columns} from {view} where run_id = '{quoted}' order by {order}")


def done(store, run):
    return "; ".join(" ".join([kind, *paths]) for kind, paths in of(store, run, "kind, paths"))


@pytest.mark.parametrize("command", COMMANDS)
def test_a_shell_command(runs, command):
    assert done(runs, f"command {command}") == COMMANDS[command]


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script_that_is_written_and_then_run(runs, script):
    assert done(runs, f"script {script}") == f"create f.py; run; {SCRIPTS[script]}".rstrip("; ")


@pytest.mark.parametrize("at", range(len(TOOLS)))
def test_a_tool(runs, at):
    *_, actions, texts = TOOLS[at]
    assert done(runs, f"tool {at}") == actions
    assert next(iter(of(runs, f"tool {at}", "old_text, new_text", "edits")), None) == texts


@pytest.mark.parametrize("at", range(len(OUTPUTS)))
def test_the_output_says_whether_tests_ran_and_which_failed(runs, at):
    names = OUTPUTS[at][1]
    expected = (names is not None, names, names != [])
    assert of(runs, f"output {at}", "tests_ran, failed_tests, failed") == [expected]


@pytest.mark.parametrize("name", HUGE)
def test_a_huge_command_is_read_in_part_and_says_so(runs, name):
    kinds = of(runs, f"huge {name}", "kind")
    assert len(kinds) < 1100
    assert kinds[-1] == ("unknown",)


def test_a_common_tool_counts_beside_coding_tools(runs):
    assert of(runs, "beside", "call_seq, kind") == [(1, "plan"), (2, "search"), (4, "submit")]


def test_the_folder_lasts_unless_the_scaffold_starts_a_shell_for_each_command(runs):
    assert (done(runs, "stays"), done(runs, "afresh")) == ("shell; read web/a", "shell; read a")


def test_an_editor_keeps_its_file_open(runs):
    assert done(runs, "open file") == "read src/a.py; edit src/a.py; edit src/a.py"
    assert of(runs, "open file", "failed") == [(False,), (True,), (False,)]


def test_a_failure_goes_to_the_command_that_had_it(runs):
    assert of(runs, "failures", "call_seq, kind, failed, is_main") == [
        *[(1, "edit", False, True), (1, "run", True, False)],
        *[(2, "edit", True, True), (2, "run", True, False)],
        *[(3, "test", True, True), (3, "search", False, False)],
        *[(4, "delete", True, True), (4, "search", True, False)],
        (5, "unknown", True, True),
    ]


def test_a_missing_program_is_named(runs):
    query = """select run_id, program, found_later from missing_programs order by 1"""
    assert rows(runs, query) == [("failures", "mvn", False), ("installs", "jq", True)]


def test_a_patch_gives_the_changed_files(runs):
    columns = "path, change, added, removed, is_test, event_id is not null"
    assert of(runs, "patched", columns, "changed_files", "path") == [
        ("café.png", "edit", None, None, False, False),
        ("old.py", "delete", 0, 1, False, False),
        ("src/a.py", "edit", 3, 2, False, True),
        ("tests/test_a.py", "create", 1, 0, True, False),
    ]
    assert "".join(text for (text,) in of(runs, "patched", "diff", "patches")) == PATCH


def test_without_a_patch_the_edits_that_lasted_do(runs):
    assert of(runs, "edited", "path, added, removed, is_test", "changed_files", "path") == [
        ("a.py", 2, 1, False),
        ("a_test.go", 3, 0, True),
        ("b.py", None, None, False),
    ]


@pytest.mark.slow
def test_other_runs_do_not_load_the_parser():
    program = f"""import sys, tracekit
tracekit.open(":memory:").ingest({str(next(SAMPLES.glob("*.jsonl")))!r})
sys.exit(any("tree_sitter" in name or "_derive.coding" in name for name in sys.modules))"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
