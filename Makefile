PYTHON ?= python3
BIN := .venv/bin
# A file's tests stay in one process, since they share a store. Without cached bytecode, each
# process that a test starts would compile the package again.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses auto --dist loadfile --quiet

.PHONY: demo test test-slow test-all lint bench

$(BIN)/tracekit: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev: $(BIN)/tracekit
	$(BIN)/pip install --quiet --editable '.[dev,grpc,llm,mcp,serve,spark]'
	touch $@

demo: $(BIN)/tracekit
	@rm -f demo.duckdb
	$(BIN)/tracekit ingest sample_traces --db demo.duckdb
	$(BIN)/tracekit report --db demo.duckdb
	$(BIN)/tracekit report --db demo.duckdb --html report.html

test: .venv/dev
	$(PYTEST) -m "not slow"

test-slow: .venv/dev
	$(PYTEST) -m slow

test-all: .venv/dev
	$(PYTEST)

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: .venv/dev
	$(BIN)/python -m benchmarks $(ARGS)
