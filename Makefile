PYTHON ?= python3.11
READY := .venv/.installed

.PHONY: demo test lint install

demo: install
	.venv/bin/vp run

test: install
	.venv/bin/pytest

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

install: $(READY)

# Where the given Python already has PyBullet, as in a conda environment, the venv borrows it.
$(READY): pyproject.toml constraints.txt
	@command -v $(PYTHON) >/dev/null || { echo "$(PYTHON) was not found. Install Python 3.11, or name it: make PYTHON=..." >&2; exit 2; }
	@$(PYTHON) scripts/check_platform.py
	$(PYTHON) -m venv $$($(PYTHON) scripts/check_platform.py --venv-options) .venv
	.venv/bin/pip install --quiet -c constraints.txt torch==2.13.0
	.venv/bin/pip install --quiet -c constraints.txt -e ".[dev]"
	@touch $@
