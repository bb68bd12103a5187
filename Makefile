VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
# What is installed stays the choice, until another is named.
CHOSEN := $(subst -, ,$(patsubst .venv/build-%,%,$(wildcard .venv/build-*)))
# cpu or gpu. On a login node without a GPU of its own: make install FAISS=gpu
FAISS ?= $(or $(word 1,$(CHOSEN)),$(shell test -e .venv/faiss-gpu || nvidia-smi -L >/dev/null 2>&1 && echo gpu || echo cpu))
# The CUDA that torch is built for, with FAISS=gpu: 12 serves the most drivers and cards, or 13.
CUDA ?= $(or $(word 2,$(CHOSEN)),12)
$(if $(filter 12 13,$(CUDA)),,$(error CUDA must be 12 or 13))
DEVICE ?= cuda
BIN := .venv/bin
IS_RECENT := import sys; sys.exit(sys.version_info < tuple(map(int, "$(VERSION)".split("."))))
EXTRAS := $(FAISS),dev
INSTALLED := .venv/build-$(FAISS)
ifeq ($(FAISS),gpu)
EXTRAS := $(EXTRAS),cuda$(CUDA)
INSTALLED := $(INSTALLED)-$(CUDA)
endif

.PHONY: demo install gpu-check test quick-test lint format config envs

demo: $(INSTALLED)
	$(BIN)/startover demo

install: $(INSTALLED)

# The two faiss packages share files, and so do NVIDIA's libraries for two versions of CUDA.
# So one build goes before another comes.
$(INSTALLED): pyproject.toml
	@$(PYTHON) -c '$(IS_RECENT)' || { echo "startover needs Python $(VERSION): make PYTHON=/path/to/python"; exit 1; }
	$(BIN)/python -c '$(IS_RECENT)' 2>/dev/null && test -x $(BIN)/pip || $(PYTHON) -m venv --clear .venv
	test -e $@ || $(BIN)/pip freeze 2>/dev/null | grep -iE '^(faiss|nvidia|torch)' | cut -d= -f1 | xargs -r $(BIN)/pip uninstall --quiet --yes
	rm -f .venv/faiss-* .venv/build-*
	$(BIN)/pip install --editable '.[$(EXTRAS)]'
	touch $@

gpu-check: $(INSTALLED)
	$(BIN)/python -m benchmarks.gpu --device $(DEVICE) $(if $(WORK),--work '$(WORK)')

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

quick-test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not slow'

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

format: $(INSTALLED)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(BIN)/snakefmt Snakefile workflow

config: $(INSTALLED)
	$(BIN)/python -m workflow.render_config

envs:
	$(PYTHON) envs/render.py

# Needs Graphviz. Only the edges that carry the method are drawn.
docs/rules.svg: Snakefile $(wildcard workflow/rules/*.smk) docs/draw_rules.py
	$(BIN)/snakemake results/digits/simgcd_sel/acc.json --rulegraph | $(BIN)/python docs/draw_rules.py | dot -Tsvg >$@
