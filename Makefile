VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
# Named after the version, so that an environment of another Python never counts as installed.
INSTALLED := .venv/.installed-$(VERSION)
IS_RIGHT_PYTHON := -c 'import sys; sys.exit("%d.%d" % sys.version_info[:2] != "$(VERSION)")' 2> /dev/null

# Huge pages save torch a quarter of its time.
PYTEST := THP_MEM_ALLOC_ENABLE=1 $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal

.PHONY: demo test test-all test-gpu lint install benchmark

demo: $(INSTALLED)
	$(BIN)/mmseg-shm demo

test: lint
	$(PYTEST) -m "not slow"

test-all: lint
	$(PYTEST)

test-gpu: $(INSTALLED)
	$(BIN)/python -c 'import torch; torch.cuda.init()'
	$(BIN)/pytest -m gpu --numprocesses=auto --maxprocesses=4
	$(BIN)/python tools/benchmarks/side_by_side.py --cases predict train --half --rounds 20 --without "ours, ONNX"
	$(BIN)/python tools/benchmarks/side_by_side.py --cases predict --half --rounds 20 --swin l --without "ours, ONNX" transformers

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

install: $(INSTALLED)

benchmark: $(INSTALLED)
	$(BIN)/python tools/benchmarks/side_by_side.py
	$(BIN)/python tools/benchmarks/commands.py

# mmengine requires the OpenCV build that needs libGL, which servers lack.
# The headless build has the same files, so it is laid over it. pip compiles no editable package.
$(INSTALLED): .python-version requirements.txt pyproject.toml compat/mmcv/_ext.py
	@$(BIN)/python $(IS_RIGHT_PYTHON) || $(PYTHON) $(IS_RIGHT_PYTHON) || \
	  { echo "Install Python $(VERSION) as python$(VERSION), or name it: make PYTHON=/path/to/python" >&2; exit 1; }
	@{ test -x $(BIN)/pip && $(BIN)/python $(IS_RIGHT_PYTHON); } || $(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --requirement requirements.txt --editable .
	$(BIN)/pip install --quiet --no-deps --force-reinstall --constraint requirements.txt opencv-python-headless
	$(BIN)/python -m compileall -q mmseg_shm
	touch $@
