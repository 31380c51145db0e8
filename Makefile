# Everything here needs only Python 3.11 or later. Paths are relative, so spaces do no harm.
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
OPENID_PROVIDER := .tools/provider/bin/oidc-provider-mock
UV := $(if $(shell uv --version 2>/dev/null),uv,.tools/bin/uv)

.PHONY: run test test-thorough bench bench-scale bench-risk bench-judge lint format lock wheel check-wheel check-platforms install

run: $(INSTALLED)
	$(BIN)/misstep serve --demo $(ARGS)

# Three at once even on two cores: end-to-end tests spend much of their time waiting.
test: $(INSTALLED) $(OPENID_PROVIDER)
	$(BIN)/pytest --numprocesses=3 --dist=loadgroup --no-loadscope-reorder $(ARGS)

test-thorough:
	THOROUGH=1 $(MAKE) test

bench: $(INSTALLED)
	UV=$(UV) $(BIN)/python -m benchmarks.throughput $(ARGS)

bench-scale: $(INSTALLED)
	$(BIN)/python -m benchmarks.scale $(ARGS)

bench-risk: $(INSTALLED)
	$(BIN)/python -m benchmarks.risk $(ARGS)
	$(BIN)/python -m benchmarks.risk.cost

bench-judge: $(INSTALLED)
	$(BIN)/python -m benchmarks.judge $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

format: $(INSTALLED)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

lock: $(INSTALLED)
	$(UV) pip compile --quiet pyproject.toml --universal --group dev --python-version 3.11 -o requirements.lock

wheel: $(INSTALLED)
	$(UV) build --quiet --wheel --clear

check-wheel: wheel
	UV=$(UV) $(BIN)/pytest tests/check_wheel.py

# Every locked package must have a wheel on each platform that docs/deploying.md names.
PLATFORMS := x86_64-manylinux_2_28 aarch64-manylinux_2_28 x86_64-apple-darwin aarch64-apple-darwin
check-platforms: $(INSTALLED)
	for platform in $(PLATFORMS); do \
		MACOSX_DEPLOYMENT_TARGET=14.0 $(UV) pip compile --quiet pyproject.toml --only-binary :all: \
			--constraints requirements.lock --python-version 3.11 --python-platform $$platform \
			>/dev/null || exit 1; \
	done

install: $(INSTALLED)

$(INSTALLED): pyproject.toml requirements.lock | $(filter .tools/%,$(UV))
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Misstep needs Python 3.11 or later. Name one with: make PYTHON=python3.12")'
	@echo "Installing into .venv, which takes about a minute the first time."
	@$(UV) venv --quiet --allow-existing --python "$$($(PYTHON) -c 'import sys; print(sys.executable)')" .venv
	@$(UV) pip sync --quiet --compile-bytecode --python $(BIN)/python requirements.lock
	@$(UV) pip install --quiet --python $(BIN)/python --no-deps --editable .
	@touch $@

# For the tests of single sign-on. It needs an older Authlib than Misstep does, so it lives apart.
$(OPENID_PROVIDER): | $(INSTALLED)
	@$(UV) venv --quiet --allow-existing --python $(BIN)/python .tools/provider
	@$(UV) pip install --quiet --python .tools/provider oidc-provider-mock==0.3.4 authlib==1.9.12

# --target leaves an externally managed Python alone. A Python without pip can still make one.
.tools/bin/uv:
	$(PYTHON) -m pip install --quiet --target .tools uv || \
		{ $(PYTHON) -m venv .tools && .tools/bin/python -m pip install --quiet uv; }
