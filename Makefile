PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test suite bounds lint docs faults fuzz matrix

demo: .venv/main
	$(BIN)/errband demo

test: suite bounds

suite: .venv/test
	$(BIN)/pytest -n auto --dist worksteal

# Much of this is compiling, which optimising would lengthen and a second process repeat.
bounds: .venv/test
	NUMBA_BOUNDSCHECK=1 NUMBA_OPT=0 $(BIN)/pytest tests/kernels --ignore tests/kernels/test_compile.py

lint: .venv/lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/docs
	$(BIN)/mkdocs build --strict

faults: .venv/test
	$(BIN)/pytest -s --thorough tests/faults

fuzz: .venv/test
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -s --fuzz-minutes 10 tests/fuzzing

matrix:
	.ci/matrix

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/main: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/test .venv/lint .venv/docs: .venv/%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
