PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
# DATA= reaches rcov through the environment, so that the shell never interprets a path.
ifdef DATA
export RCOV_DATA := $(value DATA)
endif
RUN = $(BIN)/rcov run $(1) $(foreach method,$(METHOD),--method $(method)) $(ARGS)

.PHONY: install demo test wheel-test reproduce-inria reproduce-eth80 reproduce-daimler ui notebooks bench pins

install: $(INSTALLED)

$(INSTALLED): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --no-deps --requirement requirements.txt --editable .
	touch $@

demo: install
	$(call RUN,demo)

reproduce-inria: install
	$(call RUN,$(if $(filter-out 0,$(QUICK)),inria-quick,inria))

reproduce-eth80: install
	$(call RUN,eth80)

reproduce-daimler: install
	$(call RUN,daimler)
	$(call RUN,daimler-backgrounds)

ui: install
	$(BIN)/rcov ui $(ARGS)

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

# Installs the wheel in a new environment, so it needs the package index.
wheel-test: install
	$(BIN)/pytest -m install

notebooks: install
	$(BIN)/jupyter nbconvert --to html --execute --output-dir build/notebooks notebooks/*.ipynb

bench: install
	$(BIN)/python -m benchmarks $(ARGS)

pins: install
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11.4 \
		--no-header --no-annotate --quiet --output-file requirements.txt
