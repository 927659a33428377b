# Every target does its own set-up. They need Python 3.11 or newer, Git and make.
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

# The tests that install packages, drive browsers, databases and agent clients, or run many seeded rounds.
SLOW := tests/checks/commands/test_real_runners.py tests/checks/ecosystems tests/checks/results \
	tests/checks/toolchains tests/cli/test_installed.py tests/clients/test_real_clients.py tests/doctor \
	tests/git/test_snapshot.py tests/http tests/landing/test_kills.py tests/landing/test_lost_work.py \
	tests/landing/test_stress.py tests/resources tests/verify/test_probable_support.py \
	tests/verify/test_reuse_property.py

.PHONY: demo test test-slow lint bench

demo: $(INSTALLED)
	@PATH="$(CURDIR)/$(BIN):$$PATH" sh docs/demo.sh

test: $(INSTALLED)
	$(BIN)/pytest -q -n auto $(SLOW:%=--ignore=%)

test-slow: $(INSTALLED)
	$(BIN)/pytest -q -n auto $(SLOW)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: $(INSTALLED)
	$(BIN)/python -m tests.bench $(ROWS)

# uv installs the rest several times faster than pip would.
$(INSTALLED): pyproject.toml
	@test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet uv; }
	@$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --editable '.[dev]'
	@touch $@
