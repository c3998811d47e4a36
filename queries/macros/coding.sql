-- What the models of coding runs share.

-- `ReadFile`, `read_file` and `mcp__files__read_file` are one tool.
create or replace temp macro tool_key(name) as
    regexp_replace(lower(name), '^.*(__|[.:/])|[-_ ]', '', 'g');

-- A folder named `test` or `testing` deep in a package often holds the package's own helpers.
create or replace temp macro is_test_path(path) as regexp_matches(path,
    '(^|/)(tests|__tests__|__snapshots__|testdata|testsuite|src/test)/|^(test|testing|spec|t)/|\.Tests?/'
    '|(^|/)(test_[^/]*|tests?\.(py|js|ts|rs|c)|conftest\.py)$|[._-](test|tests|spec|unittest)\.\w+$|[a-z]Tests?\.\w+$');

create or replace temp macro is_coding_scaffold(framework) as regexp_matches(framework,
    '^(harbor|terminal-bench|(mini-)?swe-agent|openhands|claude-code|codex|opencode|gemini-cli|copilot-cli|cline|pi$)');
