PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test quick lint install

demo: install
	$(BIN)/tts-graph run strategies/self_refine.yaml --k 3

test: install
	$(BIN)/pytest

quick: install
	$(BIN)/pytest -m "not real_model"

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
