PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python
COMPILE := $(BIN)/uv pip compile --quiet --universal --generate-hashes --no-header --upgrade --python-version $(PYTHON_VERSION)
# Stories write many small files. They go to memory where Linux has 2 GB of it that may hold programs.
IN_MEMORY = $(shell findmnt -nb -o AVAIL,OPTIONS /dev/shm 2>/dev/null | tail -1 | \
	awk '$$1 > 2^31 && !/noexec/ { print "TMPDIR=/dev/shm" }')
QUICK_PYTEST = $(IN_MEMORY) $(BIN)/pytest -q -n auto --dist worksteal -p tests.support.one_core -o tmp_path_retention_policy=failed
TESTED_EXTRAS := $(addprefix .venv/,bedrock browser foundry openai otel vertex)
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: bench demo eval test soak test-live test-system lint format lock picture schema

demo: .venv/base
	$(BIN)/factory demo

test: .venv/dev
	$(QUICK_PYTEST)

# PLANS names plan files to build, beside the generated ones.
bench: .venv/dev
	$(BIN)/python -m tests.benchmarks.ticks
	$(BIN)/python -m tests.benchmarks.own_time
	$(BIN)/python -m tests.benchmarks.serve_burst
	$(BIN)/python -m tests.benchmarks.quota
	$(BIN)/python -m tests.benchmarks.goals $(PLANS)

# CASES names the cases to run; without it, all are. It calls a paid model.
eval: .venv/dev
	$(BIN)/python -m tests.evaluation $(CASES)

soak: .venv/dev
	SOAK=1 $(QUICK_PYTEST) tests/stories/test_nothing_lost.py tests/stories/test_never_red.py \
		tests/stories/test_scale.py tests/unit/core/test_promises.py

test-system: .venv/dev .venv/claude .venv/codex tests/contract/node_modules
	$(BIN)/pytest -q -n auto $(PYTEST_FLAGS) tests/contract tests/system

# REPO names a scratch repository on GitHub, which this overwrites. The token comes from GH_TOKEN or gh.
test-live: .venv/base
	$(BIN)/python -m tests.live $(REPO)

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/dev
	$(BIN)/ruff check --fix --quiet
	$(BIN)/ruff format

picture: .venv/dev
	$(BIN)/python -m tests.picture

schema: .venv/base
	$(BIN)/python -c "from bot.config.schema import schema_file; print(schema_file())" > docs/factory.schema.json

lock: $(BIN)/uv
	echo uv | $(COMPILE) --no-annotate - -o requirements/uv.txt
	$(COMPILE) pyproject.toml -o requirements/base.txt
	for extra in bedrock browser claude codex foundry openai vertex; do \
		$(COMPILE) pyproject.toml --extra $$extra -c requirements/base.txt -o requirements/$$extra.txt || exit; \
	done
	$(COMPILE) pyproject.toml --extra otel -c requirements/base.txt -c requirements/claude.txt -c requirements/openai.txt -o requirements/otel.txt
	$(COMPILE) --group dev -c requirements/browser.txt -c requirements/claude.txt -c requirements/openai.txt -c requirements/otel.txt -o requirements/dev.txt

$(BIN)/uv: .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --require-hashes -r requirements/uv.txt

# Each job is a process, so compiling once here saves seconds on every one of them.
.venv/base: requirements/base.txt pyproject.toml | $(BIN)/uv
	$(INSTALL) --compile-bytecode --require-hashes -r $<
	$(INSTALL) --no-deps --editable .
	touch $@

.venv/dev: $(TESTED_EXTRAS)

.venv/dev .venv/claude .venv/codex $(TESTED_EXTRAS): .venv/%: requirements/%.txt .venv/base
	$(INSTALL) --compile-bytecode --require-hashes -r $<
	touch $@

tests/contract/node_modules: tests/contract/package.json
	npm install --silent --ignore-scripts --no-package-lock --no-audit --no-fund --prefix tests/contract
	touch $@
