PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs

# The examples are faulty on purpose, hence --exit-zero.
demo: .venv/.product
	$(BIN)/onnxdoctor check examples --exit-zero

test: .venv/.tools
	$(BIN)/python -m pytest -q

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/.product
	$(BIN)/python scripts/generate_rule_pages.py
	$(BIN)/python scripts/generate_completions.py
	$(BIN)/python scripts/generate_man_pages.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.tools: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ .venv/.product
