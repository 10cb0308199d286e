PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: setup demo test course bench requirements

setup: $(READY)

$(READY): requirements.txt pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps -e .
	touch $@

demo: $(READY)
	$(BIN)/chainrule demo

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --exclude release .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/pytest -q -n auto --dist loadfile -m "not slow"

# Prove every assignment's tests and run every notebook. Then the slow tests, and an installed wheel.
course: $(READY)
	$(BIN)/chainrule verify --seed ci --strict
	$(BIN)/pytest -q -n auto --dist loadfile -m slow
	$(BIN)/pytest -q tests/from_wheel.py

bench: $(READY)
	$(BIN)/python -m benchmarks $(ARGS)

# After changing the dependencies in pyproject.toml. Needs uv.
requirements:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --no-header --no-annotate -q -o requirements.txt
