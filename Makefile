PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock --editable

.PHONY: demo test test-spark lint generate lock

demo: .venv/runtime
	$(BIN)/priorwatch demo $(ARGS)

test: .venv/dev
	$(BIN)/pytest --numprocesses 2 $(ARGS)

test-spark: .venv/dev
	$(BIN)/pytest -m spark $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generate: .venv/dev
	$(BIN)/python -m generate

lock:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/runtime: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/dev: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) '.[dev,xlsx,sql,postgres,s3,spark]'
	touch $@ .venv/runtime
