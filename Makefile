PYTHON ?= python3
CORES ?= all
# Words for Snakemake, which then prints its own log. For example: make run ARGS="--config study=sotu"
ARGS ?=

BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --no-compile --constraint envs/constraints.txt --editable
# On all cores, where pip would use one. A few packages ship files that are not meant to compile.
COMPILE := $(BIN)/python -m compileall -qq -j0 -x '/tests/' .venv/lib || true
# One thread to a worker, or they wait on each other.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2

.PHONY: run gpu-check bench test test-slow test-lowest test-slurm lint format docs dry-run

run: .venv/installed
ifeq ($(strip $(ARGS)),)
	@$(BIN)/unleak run $(addprefix --cores=,$(filter-out all,$(CORES)))
else
	$(BIN)/snakemake --cores $(CORES) --keep-going --rerun-incomplete --show-failed-logs $(ARGS)
endif

# Installs nothing, as a GPU node may have no network: it takes .venv if that is there, else $(PYTHON).
gpu-check:
	PYTHONPATH=workflow$${PYTHONPATH:+:$$PYTHONPATH} $(firstword $(wildcard $(BIN)/python) $(PYTHON)) -m unleak.gpu_check $(ARGS)

# Writes results/benchmark.json.
bench: .venv/installed-dev
	for part in demo sweep audit steps scale comparing; do $(BIN)/python benchmarks/$$part.py || exit; done

test: .venv/installed-dev
	$(PYTEST) --dist loadfile --no-loadscope-reorder

test-slow: .venv/installed-dev
	UNLEAK_SLOW_TESTS=all $(PYTEST) --dist worksteal -m slow

# In an environment of its own, with the lowest version of each dependency that we allow.
test-lowest: .venv-lowest/installed
	OMP_NUM_THREADS=1 .venv-lowest/bin/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

# Starts a Slurm cluster on this machine, and so needs root or sudo.
test-slurm: .venv/installed-dev
	.ci/with-slurm $(BIN)/pytest tests/workflow/test_slurm.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

format: .venv/installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/snakefmt Snakefile workflow/rules
	$(BIN)/python -m unleak.cli.reference docs/reference

# Builds the manual into site/, and fails on a broken link.
docs: .venv/installed-dev
	$(BIN)/mkdocs build --strict

dry-run: .venv/installed
	for study in workflow/studies/*.yaml; do \
		$(BIN)/snakemake --dry-run --quiet rules --config study=$$study || exit; \
	done

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit("unleak needs Python 3.11 or later: try make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

.venv/installed: .venv/pyvenv.cfg pyproject.toml envs/constraints.txt
	$(INSTALL) .
	$(COMPILE)
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) '.[dev]'
	$(COMPILE)
	touch $@

.venv-lowest/installed: pyproject.toml envs/lowest.py
	$(PYTHON) -m venv .venv-lowest
	$(PYTHON) envs/lowest.py > .venv-lowest/constraints.txt
	.venv-lowest/bin/python -m pip install --constraint .venv-lowest/constraints.txt --editable '.[dev]'
	touch $@
