PYTHON ?= python3
# cpu or gpu. On a login node without a GPU of its own: make install FAISS=gpu
FAISS ?= $(or $(patsubst .venv/faiss-%,%,$(wildcard .venv/faiss-*)),$(shell nvidia-smi -L >/dev/null 2>&1 && echo gpu || echo cpu))
BIN := .venv/bin
INSTALLED := .venv/faiss-$(FAISS)

.PHONY: demo install test lint format envs

demo: $(INSTALLED)
	$(BIN)/startover demo

install: $(INSTALLED)

# The two faiss packages share files, so both go before one comes.
$(INSTALLED): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "startover needs Python 3.11 or later: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	rm -f .venv/faiss-*
	$(BIN)/pip uninstall --quiet --quiet --yes faiss-cpu faiss-gpu
	$(BIN)/pip install --editable '.[$(FAISS),dev]'
	touch $@

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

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

envs:
	$(PYTHON) envs/render.py

# Needs Graphviz. Only the edges that carry the method are drawn.
docs/rules.svg: Snakefile $(wildcard workflow/rules/*.smk) docs/draw_rules.py
	$(BIN)/snakemake results/digits/simgcd_sel/acc.json --rulegraph | $(BIN)/python docs/draw_rules.py | dot -Tsvg >$@
