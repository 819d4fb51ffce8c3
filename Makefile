# Each target sets up what it needs, in .venv. The machine needs only make and Python 3.15 or later.
PYTHON ?= python3
VENV ?= .venv
PEERS ?= .peers
CONDA ?= micromamba
BIN := $(VENV)/bin

.PHONY: app demo test test-slow lint wheel bench peers

demo: $(VENV)/.installed
	$(BIN)/nedelsky demo --out demo

# A file's tests share their fits, so each file goes to one process. BLAS's idle threads would slow the others.
app: $(VENV)/.installed
	$(BIN)/nedelsky app $(ARGS)

test: $(VENV)/.installed-dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --dist loadfile -m "not slow" $(ARGS)

# The tests of bias and coverage, and most that start processes. Run them after any change to the fit.
test-slow: $(VENV)/.installed-dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto -m slow $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src benchmarks
	$(BIN)/lint-imports

# Runs the demo outside the checkout, installed from a wheel and then from this repository's last commit.
wheel: $(VENV)/.installed-dev
	set -e; away=$$(mktemp -d); trap 'rm -rf $$away' EXIT; \
	$(BIN)/python -m build --wheel --outdir $$away >/dev/null; \
	$(PYTHON) -m venv $$away/venv; cd $$away; \
	for source in "$$(echo *.whl)" "--force-reinstall --no-deps git+file://$(CURDIR)"; do \
	  venv/bin/pip install --quiet --disable-pip-version-check $$source; \
	  rm -rf demo; venv/bin/nedelsky demo >/dev/null; test -s demo/report.html; \
	done

bench: $(VENV)/.installed
	$(BIN)/python benchmarks/speed.py --peers $(PEERS) $(ARGS)

# The programs that `make bench` times us against. The R packages need micromamba, mamba or conda.
peers:
	$(CONDA) create --yes --prefix $(abspath $(PEERS))/R --override-channels --channel conda-forge r-mirt r-sirt r-tam r-sfsmisc
	$(PYTHON) -m venv $(PEERS)/py
	$(PEERS)/py/bin/python -m pip install --quiet mirt polars matplotlib theta-irt

# pip rather than python, because a creation that fails for want of ensurepip leaves the latter behind.
$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $(VENV)/.installed $@
