PYTHON ?= python3
BIN := .venv/bin
# The tests start many interpreters, and each would compile its imports afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo quick test studies lint docs wheel benchmarks

demo: .venv/installed
	$(BIN)/python vignettes/demo.py

quick: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal --quick

# The cold start goes first and alone: on an empty cache it installs for the rest.
test: .venv/installed-dev
	$(BIN)/python -m pytest tests/cold
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal --ignore tests/cold

studies: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal --studies

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/installed-docs
	$(BIN)/python tools/manual.py

wheel: .venv/installed-wheel
	$(BIN)/python tools/platform_wheel.py

benchmarks: .venv/installed-benchmarks

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
	  "stanrvm needs Python 3.11 or newer: run make PYTHON=/path/to/python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[$*]'
	touch $@
