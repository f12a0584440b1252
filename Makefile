PYTHON ?= python3
BIN := .venv/bin
SERVERS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/agentotel/servers
PEERS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/agentotel/peers

.PHONY: bench bench-throughput browser install demo test test-stack test-slow lint format

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	@$(BIN)/python examples/demo.py

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

test-stack: install $(addprefix $(SERVERS)/,otelcol jaeger promtool docker-compose node_modules kubernetes-validate)
	AGENTOTEL_TEST_SERVERS=$(SERVERS) $(BIN)/pytest -m stack

$(SERVERS)/otelcol: $(wildcard tests/stack/servers/collector/*)
	go build -C tests/stack/servers/collector -buildvcs=false -o $(abspath $@) .
	touch $@

$(SERVERS)/jaeger: $(wildcard tests/stack/servers/jaeger/*)
	go build -C tests/stack/servers/jaeger -buildvcs=false -o $(abspath $@) github.com/jaegertracing/jaeger/cmd/jaeger
	touch $@

# Debian's Prometheus, unpacked but not installed, so that no service starts and root is not needed.
APT = apt-get -qq -o Dir::State::Lists=$(SERVERS)/apt/lists -o Dir::Cache=$(SERVERS)/apt/cache
$(SERVERS)/promtool:
	mkdir -p $(SERVERS)/apt/lists/partial $(SERVERS)/apt/cache
	cd $(SERVERS)/apt && $(APT) update && $(APT) download prometheus && dpkg -x prometheus_*.deb .
	cd $(SERVERS) && mv apt/usr/bin/prometheus apt/usr/bin/promtool . && rm -r apt

$(SERVERS)/docker-compose:
	micromamba create --quiet --yes --prefix $(SERVERS)/conda --channel conda-forge docker-compose
	ln -sf conda/bin/docker-compose $@

$(SERVERS)/node_modules:
	npm install --silent --prefix $(SERVERS) @grafana/lezer-traceql@1.0.0 @lezer/lr@1

$(SERVERS)/kubernetes-validate:
	$(PYTHON) -m venv $(SERVERS)/venv
	$(SERVERS)/venv/bin/pip install --quiet kubernetes-validate==1.37.0
	ln -sf venv/bin/kubernetes-validate $@

# The report's tests drive Chromium. On Debian, as root, this installs it if it is missing.
browser:
	@command -v $${CHROMIUM:-chromium} >/dev/null || (apt-get -qq update && apt-get -qq install --no-install-recommends chromium)

test-slow: install browser
	$(BIN)/pytest -m slow

bench: install $(foreach peer,official openlit langfuse traceloop openinference,$(PEERS)/$(peer)/installed)
	$(BIN)/python -m benchmarks.overhead $(PEERS) $(BENCH_OPTIONS)

bench-throughput: install $(SERVERS)/otelcol $(PEERS)/pisama/bin/pisama
	$(BIN)/python -m benchmarks.throughput --collector $(SERVERS)/otelcol \
		--pisama $(PEERS)/pisama/bin/python $(BENCH_OPTIONS)

$(PEERS)/pisama/bin/pisama:
	$(PYTHON) -m venv $(PEERS)/pisama
	$(PEERS)/pisama/bin/pip install --quiet pisama==0.7.0

# The peers' pins conflict, so each has an environment of its own.
$(PEERS)/%/installed: benchmarks/overhead/requirements/%.txt benchmarks/overhead/requirements/common.txt | install
	$(BIN)/python -m venv --without-pip $(@D)
	$(BIN)/pip --python $(@D)/bin/python install --quiet --no-compile --requirement $<
	touch $@

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff format
	$(BIN)/ruff check --fix
	$(BIN)/agentotel rules --format markdown > docs/rules.md
