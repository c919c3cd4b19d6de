# `make demo` and `make test` set up .venv by themselves, with the CUDA extra where there is a GPU.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The newest CUDA that the driver supports: 12, 13, or nothing without a GPU.
CUDA := $(shell nvidia-smi 2>/dev/null | sed -nE 's/.*CUDA[A-Z ]* Version: *([0-9]+).*/\1/p' | head -n 1)
GPU := $(if $(CUDA),$(if $(filter 12,$(CUDA)),cuda12,cuda13))
comma := ,

.PHONY: demo test lint benchmarks

demo: $(VENV)/.installed
	$(BIN)/gputune demo

test: $(VENV)/.testing
	$(BIN)/pytest -q -n auto --maxprocesses 4

lint: $(VENV)/.testing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmarks: $(VENV)/.testing
	$(BIN)/python -m benchmarks $(ARGS)

$(VENV)/.installed: pyproject.toml setup.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e ".$(if $(GPU),[$(GPU)])"
	touch $@

# The tests run every search method, and only `gp` needs torch: any one release will do.
$(VENV)/.testing: $(VENV)/.installed
	$(BIN)/pip install -q -e ".[dev,search,gp,cluster,bench$(if $(GPU),$(comma)$(GPU))]" torch==2.13.0
	touch $@
