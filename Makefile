PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test lint install wheel bench

demo: $(READY)
	$(BIN)/commintent demo

test: $(READY)
	$(BIN)/pytest

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(READY)

wheel: $(READY)
	$(BIN)/pip wheel --no-deps --wheel-dir dist .

bench: $(READY)
	$(BIN)/python benchmarks/recommend.py
	$(BIN)/python benchmarks/mentions.py

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "commintent needs Python 3.11 or newer. Run: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
