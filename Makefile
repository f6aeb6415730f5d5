PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-thorough install lint

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@

# Status 1 means a finding, which is what LIME, SHAP and SILO are here to show.
demo: install
	$(BIN)/faithprop check gradient --no-save
	$(BIN)/faithprop check lime shap silo --property qualitative --no-save; test $$? -eq 1

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

test-thorough: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal --thorough

lint: install
	$(BIN)/pip install --quiet --editable '.[lint]'
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
