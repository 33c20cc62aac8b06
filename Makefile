# Each target sets up what it needs in $(VENV). Only Python 3.11 or later is required.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# uv is quicker where it exists. Imports take twice as long without compiled bytecode, which pip always writes.
ifneq ($(shell command -v uv),)
INSTALL := uv pip install --quiet --compile-bytecode --python $(BIN)/python
else
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
endif

.PHONY: demo test lint bench

demo: $(VENV)/.has-core
	$(BIN)/volcast predict --sample

test: $(VENV)/.has-everything
	$(BIN)/python -m pytest -n 2 --dist loadfile $(TEST_ARGS)

lint: $(VENV)/.has-everything
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.has-everything
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m benchmarks $(BENCH_ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "volcast needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-core: PACKAGE := .
$(VENV)/.has-everything: PACKAGE := .[train,dashboard,dev]
$(VENV)/.has-core $(VENV)/.has-everything: pyproject.toml requirements.txt | $(BIN)/python
	grep == requirements.txt > $(VENV)/constraints.txt
	$(INSTALL) --constraint $(VENV)/constraints.txt --editable '$(PACKAGE)'
	$(BIN)/python -m compileall -q src
	touch $(VENV)/.has-core $@
