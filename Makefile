# Every target works as the first command on a fresh clone. Written for GNU make 3.81, which macOS ships.
#
#   make install [PREFIX=~/.local]    put `relay` on the PATH, in an environment of its own
#   make uninstall                    take it away again
#   make demo [AGENT=claude]          watch one delivery, with no account and no key
#   make test [ARGS="-k guard"]       ARGS takes the place of pytest's default arguments
#   make quick                        lint, and the fast tests that need no agent, browser or package manager
#   make lint
#   make bench [ARGS=startup]
#   make soak [ARGS="--seed 2"]       much work at once, with kills and a failing GitHub
#   make promises                     pin new commands, keys and names, and write the reference pages
#
# PYTHON=python3.12 chooses the interpreter that a new environment is made from.

PREFIX ?= $(HOME)/.local
AGENT ?= claude
export PYTHON
# Without bytecode, every pytest worker compiles all the tests and all of Relay again.
unexport PYTHONDONTWRITEBYTECODE

# A distribution builds its Python with optimisation, and pyenv does not. That takes a third off a start of pytest or Relay.
SYSTEM_PYTHON := /usr/bin/python3
BIN := .venv/bin
VENV := .venv/.installed
PROGRAMS := tests/rig/programs/node_modules/.installed
TOOLS := tests/rig/tools
TOOLCHAINS := $(TOOLS)/node_modules/.installed $(TOOLS)/.venv/.installed
FORGES := $(TOOLS)/conda/.installed

.PHONY: help install uninstall demo test quick lint bench soak promises

help:
	@sed -n 's/^#   //p' Makefile

install uninstall:
	@scripts/install $@ "$(PREFIX)"

demo: $(VENV) $(PROGRAMS)
	@scripts/require git
	@$(BIN)/python -m tests.demo $(AGENT)

# A test often waits for an agent or a terminal, so there are more workers than cores. Past eight, memory runs out.
WORKERS = $(shell echo $$(( $$(getconf _NPROCESSORS_ONLN) * 2 )))
test: $(VENV) $(PROGRAMS) $(TOOLCHAINS) $(FORGES)
	@scripts/require git git-lfs git-crypt node npm go cargo cc tmux chromium
	@scripts/require javac mvn maven-plugins cmake ruby bundle rspec phpunit composer
	$(BIN)/pytest $(or $(ARGS),-n $(WORKERS) --maxprocesses 8 --dist loadgroup -q)

quick: lint $(PROGRAMS)
	@scripts/require git git-lfs tmux
	$(BIN)/pytest -n auto --maxprocesses 8 -q -m "not (agent or browser or toolchain or slow)" $(ARGS)

lint: $(VENV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV) $(PROGRAMS) $(TOOLCHAINS)
	@scripts/require git tmux chromium
	@$(BIN)/python -m tests.bench $(ARGS)

soak promises: $(VENV) $(PROGRAMS)
	@scripts/require git tmux
	@$(BIN)/python -m tests.$@ $(ARGS)

$(VENV): requirements-dev.txt pyproject.toml
	@scripts/make-venv .venv $(SYSTEM_PYTHON)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r requirements-dev.txt
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation -e .
	@touch $@

%/node_modules/.installed: %/package.json
	@scripts/require node npm
	cd $* && npm install --no-package-lock --no-audit --no-fund
	@touch $@

$(TOOLS)/.venv/.installed: $(TOOLS)/requirements.txt $(TOOLS)/wheels.txt
	@scripts/make-venv $(TOOLS)/.venv $(SYSTEM_PYTHON)
	$(TOOLS)/.venv/bin/python -m pip install --quiet --disable-pip-version-check -r $(TOOLS)/requirements.txt
	@rm -rf $(TOOLS)/wheels
	$(TOOLS)/.venv/bin/python -m pip download --quiet --disable-pip-version-check -r $(TOOLS)/wheels.txt -d $(TOOLS)/wheels
	@touch $@

# Each is one Go program, which needs only the system's own git and C library.
$(FORGES): $(TOOLS)/conda.txt
	@command -v micromamba >/dev/null || { echo "error: not installed: micromamba, which fetches Gitea, tea and glab" >&2; exit 1; }
	@rm -rf $(TOOLS)/conda
	micromamba create --quiet --yes --no-deps --override-channels -c conda-forge -p "$(CURDIR)/$(TOOLS)/conda" -f $<
	@touch $@
