PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
READY := .venv/.ready
COMPILED := .venv/.compiled
# Version 0.1.0, which `make bench` runs beside this checkout, on INPUTS or a generated community.
RELEASE := 7824bd0
RELEASED := .venv/release

.PHONY: demo test lint install wheel databricks environment bench

demo: $(COMPILED)
	$(BIN)/commintent demo

# With Java, Spark is started once beforehand, so that two processes do not download GraphFrames into one cache.
test: $(READY)
	! command -v java >/dev/null || $(BIN)/python -c 'import commintent_spark; commintent_spark.start_spark()'
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder --durations 15

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

install: $(COMPILED)

wheel: $(READY)
	rm -rf build dist/commintent-*.whl dist/databricks
	$(BIN)/pip wheel --no-deps --wheel-dir dist .

# The same wheel without its need of pyspark, which pip would put in the place of the platform's own.
databricks: wheel
	$(BIN)/python scripts/without_pyspark.py dist/commintent-*.whl dist/databricks

# For spark-submit --archives. The demo proves the installation, and leaves compiled kernels in it.
environment: wheel
	rm -rf dist/environment
	$(PYTHON) -m venv dist/environment
	dist/environment/bin/pip install --quiet --constraint constraints.txt dist/commintent-*.whl
	cd "$$(mktemp -d)" && $(CURDIR)/dist/environment/bin/commintent demo --quiet
	tar --format=posix --exclude=pyspark/jars -cf - -C dist/environment . | gzip -1 > dist/environment.tar.gz

bench: $(COMPILED) $(RELEASED)/.ready
	$(BIN)/python benchmarks/engines.py $(INPUTS) --engine auto --beside $(RELEASED)/bin/commintent
	$(BIN)/python benchmarks/interfaces.py
	$(BIN)/python benchmarks/engines.py
	$(BIN)/python benchmarks/introductions.py
	$(BIN)/python benchmarks/peers.py
	$(BIN)/python benchmarks/readers.py
	$(BIN)/python benchmarks/mentions.py
	$(BIN)/python benchmarks/service.py

$(RELEASED)/.ready: $(READY)
	$(PYTHON) -m venv --clear $(RELEASED)
	git archive --prefix=source/ $(RELEASE) | tar -xf - -C $(RELEASED)
	cd $(RELEASED) && bin/pip install --quiet --constraint source/constraints.txt ./source
	cd $(RELEASED) && bin/commintent demo --quiet >/dev/null
	touch $@

$(READY): pyproject.toml constraints.txt .python-version
	@command -v $(PYTHON) >/dev/null || { echo "There is no $(PYTHON) on PATH. Install it, or run: make PYTHON=PATH/TO/python"; exit 1; }
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# Numba compiles each kernel on first use, which would add ten seconds to the first command.
$(COMPILED): $(READY)
	folder="$$(mktemp -d)" && $(BIN)/commintent demo --quiet --out "$$folder" >/dev/null && rm -r "$$folder"
	touch $@
