PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo lint test test-gpu test-slow test-install test-slurm test-postgres perf-peer

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: setup
	$(BIN)/bingli demo --out runs/demo

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

test-gpu: setup
	BINGLI_TEST_GPUS=1 $(BIN)/pytest -m gpu

test-slow: setup
	$(BIN)/pytest -m slow

test-install: setup
	$(BIN)/pytest -m slow tests/bingli/test_install.py

test-slurm: setup
	tests/services/with-slurm $(BIN)/pytest -m slurm

test-postgres: setup
	tests/services/with-postgres $(BIN)/pytest -m postgres

perf-peer: setup
	$(PYTHON) -m venv .venv/peer
	.venv/peer/bin/python -m pip install --quiet 'datatrove==0.10.1' 'xxhash<4' spacy jieba orjson regex nltk tokenizers
