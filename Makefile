PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
# DATA= reaches rcov through the environment, so that the shell never interprets a path.
ifdef DATA
export RCOV_DATA := $(value DATA)
endif
RUN = $(BIN)/rcov run $(1) $(foreach method,$(METHOD),--method $(method)) $(ARGS)

.PHONY: install demo test wheel-test reproduce-inria reproduce-eth80 reproduce-daimler
.PHONY: evaluate-fudan ui lab notebooks bench pins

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

# PHOTOS= is a folder with the FudanPed photos of Penn-Fudan in PNGImages/, and their Annotation/.
# NETWORK= is the folder of a pretrained peer: see benchmarks/network.py.
evaluate-fudan: export FUDAN := $(value PHOTOS)
evaluate-fudan: export PEER := $(value NETWORK)
evaluate-fudan: EVALUATE = $(BIN)/rcov evaluate "$$FUDAN/PNGImages" --labels "$$FUDAN/Annotation" \
	--ignore-under 100 --min-height 150 $(foreach model,fast accurate paper opencv-hog,--model $(model)) \
	$(if $(value NETWORK),--results build/network.json)
evaluate-fudan: install
	$(if $(value NETWORK),$(BIN)/python -m benchmarks.network "$$PEER" "$$FUDAN/PNGImages" build/network.json)
	$(EVALUATE) --out results/fudan/own-settings
	$(EVALUATE) --out results/fudan/timed-settings --stride 8 --scale-step 1.2

ui: install
	$(BIN)/rcov ui $(ARGS)

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2

# Installs the wheel in a new environment, so it needs the package index.
wheel-test: install
	$(BIN)/pytest -m install -p no:cacheprovider

lab: install
	$(BIN)/jupyter lab --ip 127.0.0.1 --notebook-dir notebooks $(ARGS)

notebooks: install
	$(BIN)/python -m nbconvert --to html --execute --output-dir build/notebooks notebooks/*.ipynb

bench: install
	$(BIN)/python -m benchmarks $(ARGS)

pins: install
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11.4 \
		--no-header --no-annotate --quiet --output-file requirements.txt
