# Each target sets up .venv on first use, from nothing but Python 3.11+ and make.
# `make test BIN=` uses the active environment instead, such as conda's.
PYTHON ?= python3
BIN ?= .venv/bin/
NOTEBOOKS ?=
OPTIONS ?=

ready = $(if $(filter .venv/bin/,$(BIN)),.venv/ready-$(1))
PYTEST = $(BIN)pytest -q -rfEs --numprocesses 2 --dist loadfile

.PHONY: book lab test unit validate lint refresh bench
.NOTPARALLEL:

# Run every notebook and build the site in book/_build/html.
book: $(call ready,read)
	$(BIN)scenecat book $(NOTEBOOKS) $(OPTIONS)

lab: $(call ready,read)
	$(BIN)scenecat lab $(OPTIONS)

test: export SCENECAT_OFFLINE = 1
test: unit book validate

unit: $(call ready,develop)
	$(PYTEST) -m "not book"

# After `book`: its runs and its site, JupyterLab, and every notebook once more under nbval. The
# book ran the solutions, so nbval runs the blanks: one pass tests the results and the handouts.
validate: $(call ready,develop)
	$(PYTEST) --nbval-lax --nbval-current-env --blank-solutions -m book notebooks tests

lint: $(call ready,develop)
	$(BIN)ruff check .
	$(BIN)ruff format --check .
	$(BIN)mypy
	$(BIN)lint-imports

# Store outputs in the notebooks, and redraw the README's figure. `make book OPTIONS=--reuse` then
# builds the site from these runs.
refresh: $(call ready,read)
	$(BIN)scenecat refresh $(NOTEBOOKS) $(OPTIONS)
	$(BIN)python -c "from scenecat_lib.display.verdicts import plot_verdicts; \
		plot_verdicts().savefig('book/_static/verdicts.png')"

bench: $(call ready,bench)
	$(BIN)python -m benchmarks $(OPTIONS)

.venv/bin/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "scenecat needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv --without-pip .venv

# uv installs the locked versions. Where it is missing, pip fetches it into .venv.
UV := $(or $(shell command -v uv),.venv/bin/uv)
.venv/bin/uv: | .venv/bin/python
	.venv/bin/python -m ensurepip || $(PYTHON) -m pip --python .venv/bin/python install pip
	.venv/bin/python -m pip install --quiet --disable-pip-version-check uv

SYNC_read = --no-dev
SYNC_bench = --extra bench
.venv/ready-%: pyproject.toml uv.lock | .venv/bin/python $(filter .venv/%,$(UV))
	UV_PROJECT_ENVIRONMENT=.venv $(UV) sync --frozen --inexact --compile-bytecode --python .venv/bin/python $(SYNC_$*)
	@touch $@
