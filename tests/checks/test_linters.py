"""Tests run without the linter, and with everything else."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay_cli.checks import linters


@pytest.mark.parametrize(
    "command",
    [
        *("cd x && ruff check .", "npx --yes eslint@9 .", "pnpm exec prettier --check .", "yarn eslint .", "xo"),
        *("python3 -m mypy", "uv run --with black black .", "uv run python -m flake8", ".venv/bin/pylint a"),
        *("tsc -p . --noEmit", "pnpm tsc --noEmit", "go vet ./...", "cargo +nightly fmt --check", "cargo clippy"),
        *('test -z "$(gofmt -l .)"', "git ls-files | xargs shellcheck", "CI=1 pre-commit run -a", "tox -e lint"),
        *("npm run lint", "pnpm -r lint", "make -C web lint", "yarn format:check", "npm run -s typecheck"),
        *("bash -c 'ruff check && mypy'", "run-p lint typecheck", "ruff check >/dev/null 2>&1 || exit 1"),
    ],
)
def test_command_that_only_lints_is_left_out(command):
    assert linters.without(command) is None


@pytest.mark.parametrize(
    "command",
    [
        *("sh build.sh", "./gradlew build", "npm run build", "tsc", "tsc --noEmit false", "make", "cargo build"),
        *("pytest tests/test_format.py", "pytest -k black", "python lint.py", "python black", "node standard"),
        *("vitest run --typecheck", "npm run test:format", "npm run lint-and-test", "make -C lint", "go test ./fmt"),
        *("pnpm --filter lint test", "uv run --with ruff pytest", "echo 'a && ruff check'", "true", "echo 'open"),
        *("gen | prettier --parser ts", "prettier a.ts > b.ts", "cat <<EOF\nruff check\nEOF\n", "tox -e lint,py"),
        *("case $1 in\nruff|mypy) a;;\nesac", "black() { a; }", "tools=(ruff mypy)", "a # ; ruff"),
    ],
)
def test_any_other_command_stays_as_it_is(command):
    assert linters.without(command) == command


@pytest.mark.parametrize(
    ("command", "left"),
    [
        ("pnpm lint && vitest run --typecheck", "true && vitest run --typecheck"),
        ("npm run build; eslint 'a b' \\\n  c\nnpm test", "npm run build; true\nnpm test"),
        ('test -z "$(gofmt -l .)" && go test', 'test -z "$(true)" && go test'),
        ("! gofmt -l . | grep . && go test", "! true | grep . && go test"),
        (
            "if ! ruff check; then exit 1; fi; (cd a && mypy) && pytest",
            "if ! true; then exit 1; fi; (cd a && true) && pytest",
        ),
        ("make lint test", "make test"),
        ("run-s lint unit", "run-s unit"),
        ('sh -c "flake8 && pytest"', 'sh -c "true && pytest"'),
        ("ruff check && grep -q a b", "true && grep -q a b"),
    ],
)
def test_linter_gives_way_to_true(command, left):
    assert linters.without(command) == left


@given(
    st.lists(
        st.sampled_from([*"\"'`()\\\n|&;<>#= ", "$(", "<<", " ruff ", " make ", " lint ", "sh -c ", "npx ", "uv run "])
    )
)
def test_any_text_is_read_without_an_error(parts):
    linters.without("".join(parts))


def edits(world, files, *commands):
    return {path: text.decode() for path, text in linters.edits(world.repo, world.commit(files), commands).items()}


def test_package_scripts_that_the_tests_reach_lose_their_linters(world):
    scripts = {"pretest": "eslint . && tsc", "test": "run-s lint unit:*", "unit:a": "xo && ava", "release": "xo && np"}
    manifest = json.dumps({"name": "a", "scripts": scripts})
    found = edits(world, {"package.json": manifest, "test/fixtures/package.json": manifest}, "npm test")
    left = scripts | {"pretest": "true && tsc", "test": "run-s unit:*", "unit:a": "true && ava"}
    assert {path: json.loads(text) for path, text in found.items()} == {"package.json": {"name": "a", "scripts": left}}
    assert edits(world, {}, "pytest") == edits(world, {}, "npm run build") == {}


def test_recipes_and_the_scripts_that_they_name_lose_their_linters(world):
    makefile = (
        "PY := python3\ntest: lint build\n\t@{}\n\t./ci/all\nlint:\n\t{}\nbuild:\n\tcc a.c\nrelease:\n\truff check\n"
    )
    scripts = {"ci/all": '#!/bin/sh\n{}\nsh "$(dirname "$0")/unit.sh"\n', "ci/unit.sh": "{} && pytest\n"}
    files = {path: text.format("shellcheck ci/*") for path, text in scripts.items()} | {"other.sh": "ruff check\n"}
    files["Makefile"] = makefile.format("$(PY) -m flake8 \\\n\t  src", "./own-linter")
    left = {path: text.format("true", "true") for path, text in (scripts | {"Makefile": makefile}).items()}
    assert edits(world, files, "make test") == edits(world, {}, "make") == left


def test_just_recipe_loses_its_linter(world):
    justfile = "test *args: typecheck\n    {}\n    pytest {{{{args}}}}\n\ntypecheck:\n    {}\n"
    found = edits(world, {"justfile": justfile.format("uv run ruff check", "mypy")}, "just test")
    assert found == {"justfile": justfile.format("true", "true")}
