PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test lint install test-stacks benchmark

demo: $(INSTALLED)
	$(BIN)/mmseg-shm demo

test: lint
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(INSTALLED)

test-stacks:
	PYTHON=$(PYTHON) tools/other_stacks.sh

benchmark: $(INSTALLED)
	$(BIN)/python tools/benchmarks/side_by_side.py
	$(BIN)/python tools/benchmarks/commands.py

# mmengine requires the OpenCV build that needs libGL, which servers lack.
# The headless build has the same files, so it is laid over it.
$(INSTALLED): requirements.txt pyproject.toml compat/mmcv/_ext.py
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "The pinned packages need Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt --editable .
	$(BIN)/pip install --quiet --no-deps --force-reinstall --constraint requirements.txt opencv-python-headless
	touch $@
