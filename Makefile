# Each target sets up the virtual environment that it needs.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Tests and benchmarks start hundreds of processes, which would each compile arena again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-model lint bench stress docs

demo: $(VENV)/.core
	rm -rf build/demo
	$(BIN)/arena demo build/demo

test: $(VENV)/.dev
	$(BIN)/pytest -n auto --dist worksteal

# A real model behind a real server. It needs micromamba, and about 1.5 GB under build/model.
test-model: $(VENV)/.dev build/model/llama/bin/llama-server build/model/smollm2.gguf
	$(BIN)/pytest -m model

build/model/llama/bin/llama-server:
	micromamba create --yes --quiet --prefix $(abspath build/model/llama) -c conda-forge 'llama.cpp=*=cpu*'

build/model/smollm2.gguf: tests/fetch_model.py
	$(PYTHON) -m venv build/model/env
	build/model/env/bin/pip install --quiet --disable-pip-version-check gguf huggingface_hub safetensors
	build/model/env/bin/python tests/fetch_model.py $@

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

# `make bench ONLY="ledger league"` runs some of the benchmarks, and `ONLY=all` adds the long ones.
bench: $(VENV)/.peers
	$(BIN)/python -m tests.benchmarks $(ONLY)

# Longer runs of the crash tests: every file operation of every command, and 1,000 random kills.
stress: $(VENV)/.dev
	rm -rf build/stress
	$(BIN)/python -m tests.arena.league.crashes build/stress/commands
	$(BIN)/python -m tests.ledger.stress kills build/stress/kills 1000

docs: $(VENV)/.dev
	$(BIN)/python -m tests.cli.reference

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.dev $(VENV)/.peers: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev,$*]"
	@touch $@
