-- What the models of coding runs share.

-- `ReadFile`, `read_file` and `mcp__files__read_file` are one tool.
create or replace temp macro tool_key(name) as
    regexp_replace(lower(name), '^.*(__|[.:/])|[-_ ]', '', 'g');

-- A folder named `test` or `testing` deep in a Python package often holds the package's own helpers.
create or replace temp macro is_test_path(path) as regexp_matches(path,
    '(^|/)(tests|__tests__|__snapshots__|testdata|testsuite|src/test)/|^(test|testing|spec|t)/|\.Tests?/'
    '|/(test|spec)/.*\.([cm]?[jt]sx?|java|kt|rb|php|exs|rs|c|cc|cpp|h)$'
    '|(^|/)(test_[^/]*|tests?\.(py|js|ts|rs|c)|conftest\.py)$|[._-](test|tests|spec|unittest)\.\w+$|[a-z]Tests?\.\w+$');

create or replace temp macro is_coding_scaffold(framework) as regexp_matches(framework,
    '^(harbor|terminal-bench|(mini-)?swe-agent|openhands|claude-code|codex|opencode|gemini-cli|copilot-cli|cline|pi$)');

-- What agents write to try something out. It is asked only of files that are new.
create or replace temp macro is_scratch_path(path) as regexp_matches(path,
    '(?i)^/tmp/|\.(bak|backup|orig|rej|log|tmp|patch|diff|pyc)$|^(repro|(debug|check|verify|tmp|temp|scratch|apply|fix|patch)[-_.\d])[^/]*$');

-- What a sandbox's set-up changes, to pin a package or make tests verbose.
create or replace temp macro is_build_path(path) as regexp_matches(path,
    '(^|/)(setup\.(py|cfg)|tox\.ini|pyproject\.toml|requirements[^/]*\.txt|package(-lock)?\.json|[\w-]+\.lock|go\.sum|Dockerfile)$');

-- A test's name as words, from its file or module down. `test_a (m.Case)` becomes " m Case test_a".
create or replace temp macro test_key(name) as ' ' || trim(regexp_replace(
    regexp_replace(regexp_replace(name, '^(\w+) ?\(([\w.$]+?)(?:\.test\w*)?\)$', '\2.\1'), '\[.*|\(\)$|\.py\b', '', 'g'),
    '[\s:./#>›\\]+', ' ', 'g'));

-- A list in a sentence of evidence.
create or replace temp macro first_few(items) as
    array_to_string(items[:3], ', ') || if(len(items) > 3, ' and ' || thousands(len(items) - 3) || ' more', '');
