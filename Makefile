PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test check

demo: .venv/encode
	$(BIN)/rtifmt demo demo --force

test: .venv/dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

check: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# torch goes in first and pinned, so that no other package chooses its build.
.venv/encode: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) torch==2.13.0
	$(INSTALL) --editable ".[encode]"
	touch $@

# Only the weights in the lpips wheel are used; its own requirements would bring another torch.
.venv/dev: .venv/encode requirements-dev.txt
	$(INSTALL) --editable ".[all]" --requirement requirements-dev.txt
	$(INSTALL) --no-deps lpips
	touch $@
