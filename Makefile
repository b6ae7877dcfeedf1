# Each target sets up what it needs in .venv, from Python 3.11+ alone.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint requirements.lock

# Many tests wait for a server or a clock, so there are more workers than a small machine has cores. In the order of
# their names, the files with few but slow tests start first.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder
NEEDS_ALL_EXTRAS := tests/tasks/train tests/tasks/export/test_export_loading.py tests/api/test_tables.py \
	tests/api/test_hosts.py tests/scorers/checks/test_math_check.py

.PHONY: demo test test-all smoke lint wheel floors lock

demo: .venv/demo.stamp
	$(BIN)/saiten demo saiten-demo

# The source is compiled once, for the tests' many processes.
test: .venv/test.stamp
	$(BIN)/python -m compileall -q -x '/\.|/build/|/starters/' .
	$(PYTEST) -m "not slow" $(addprefix --ignore=,$(NEEDS_ALL_EXTRAS))

test-all: test .venv/all.stamp
	$(PYTEST) -m slow

# Spends real money: up to 5 cents with each provider whose key is set.
smoke: .venv/test.stamp
	$(BIN)/python benchmarks/smoke.py

lint: .venv/all.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

# Build the wheel, install it in a new environment and use it outside the checkout.
wheel: $(BIN)/uv
	UV=$(abspath $(BIN)/uv) PYTHON=$(abspath $(BIN)/python) .ci/check-wheel

floors: $(BIN)/uv
	UV=$(abspath $(BIN)/uv) PYTHON=$(abspath $(BIN)/python) .ci/check-floors

# Versions only: unlike uv.lock, this file names no index, so it works behind any mirror.
lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --group dev --no-header --no-annotate \
		--output-file requirements.lock pyproject.toml

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Saiten needs Python 3.11+. Try: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -x $(BIN)/pip || $(BIN)/python -m ensurepip --default-pip
	$(BIN)/python -m pip install --quiet uv

.venv/demo.stamp: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --editable '.[local]'
	touch $@

.venv/test.stamp: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --editable '.[local,dask,s3,gcp]' --group test
	$(BIN)/uv pip install --quiet --python $(BIN)/python --target .venv/duckdb-1.1 duckdb==1.1.0
	touch $@

# pip installs torch, and uv then keeps it: pip can be pointed at a CPU build (PIP_FIND_LINKS, PIP_EXTRA_INDEX_URL),
# which spares the gigabytes of CUDA libraries that the default build brings on Linux.
.venv/all.stamp: .venv/test.stamp
	$(BIN)/python -m pip install --quiet --no-deps --no-compile "$$(grep '^torch==' requirements.lock)"
	$(INSTALL) --editable '.[local,dask,errant,math,mcp,s3,gcp,train]' --group dev
	touch $@
