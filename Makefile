# Each target sets up what it needs, in .venv. The machine needs only make and Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
PEERS ?= .peers
CONDA ?= micromamba
BIN := $(VENV)/bin

.PHONY: demo test lint bench peers

demo: $(VENV)/.installed
	$(BIN)/nedelsky demo --out demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src benchmarks
	$(BIN)/lint-imports

bench: $(VENV)/.installed
	$(BIN)/python benchmarks/speed.py --peers $(PEERS) $(ARGS)

# The programs that `make bench` times us against. The R packages need micromamba, mamba or conda.
peers:
	$(CONDA) create --yes --prefix $(abspath $(PEERS))/R --override-channels --channel conda-forge r-mirt r-sirt
	$(PYTHON) -m venv $(PEERS)/py
	$(PEERS)/py/bin/python -m pip install --quiet mirt theta-irt

# pip rather than python, because a creation that fails for want of ensurepip leaves the latter behind.
$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $(VENV)/.installed $@
