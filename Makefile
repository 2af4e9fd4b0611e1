PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-whole test-cluster lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/fgray demo
	@echo "To run those, first: source $(BIN)/activate"

test: install
	$(BIN)/pytest --ignore tests/whole --ignore tests/cluster

test-whole: install
	$(BIN)/pytest tests/whole

test-cluster: install
	$(BIN)/pytest tests/cluster

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
