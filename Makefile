PYTHON ?= python3
BIN := .venv/bin
SERVERS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/agentotel/servers

.PHONY: install demo test test-stack test-slow lint format

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	@$(BIN)/python examples/demo.py

test: install
	$(BIN)/pytest

test-stack: install $(SERVERS)/otelcol $(SERVERS)/jaeger
	AGENTOTEL_TEST_SERVERS=$(SERVERS) $(BIN)/pytest -m stack

$(SERVERS)/otelcol: $(wildcard tests/stack/servers/collector/*)
	go build -C tests/stack/servers/collector -buildvcs=false -o $(abspath $@) .
	touch $@

$(SERVERS)/jaeger: $(wildcard tests/stack/servers/jaeger/*)
	go build -C tests/stack/servers/jaeger -buildvcs=false -o $(abspath $@) github.com/jaegertracing/jaeger/cmd/jaeger
	touch $@

test-slow: install
	$(BIN)/pytest -m slow

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff format
	$(BIN)/ruff check --fix
