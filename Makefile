PYTHON ?= python3
BIN := .venv/bin
# PyTorch is the tests' oracle. Its default Linux build carries gigabytes of CUDA libraries.
TORCH_CPU_INDEX ?= https://download.pytorch.org/whl/cpu

.PHONY: lab test

lab: .venv/lab-installed
	$(BIN)/borch lab $(ARGS)

test: .venv/test-installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/pytest -n 2 $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("borch needs Python 3.11 or newer. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/lab-installed: pyproject.toml $(wildcard kernel/kernelspec/*) | $(BIN)/python
	$(BIN)/python -m pip install -e '.[lab]'
	touch $@

.venv/test-installed: pyproject.toml $(wildcard kernel/kernelspec/*) tests/requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --no-deps --retries 1 --index-url $(TORCH_CPU_INDEX) \
		"$$(grep '^torch==' tests/requirements.txt)" \
		|| echo "No CPU build of PyTorch was found there, so the default build is used."
	$(BIN)/python -m pip install -e '.[lab,bfloat16]' -r tests/requirements.txt
	touch $@
