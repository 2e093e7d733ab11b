"""Which checks and installs Relay takes from a repository's CI, and what it says that it leaves."""

import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay_cli.checkouts import layout, preparation
from relay_cli.checks import planning
from relay_cli.ecosystems import offers
from relay_cli.ecosystems.protocol import Files

MINOR = sys.version_info.minor
WORKFLOW = ".github/workflows/ci.yml"
PYTHON = {
    "pyproject.toml": '[build-system]\n[project]\nname = "it"\n[project.optional-dependencies]\ncrypto = []\n[dependency-groups]\nlint = ["ruff==1.2"]\nold = ["six"]\n',
    "it/__init__.py": "",
    "tests/test_it.py": "def test_it(): ...\n",
}


def workflow(*steps, on="pull_request", **job):
    steps = [{"run": step} if isinstance(step, str) else step for step in steps]
    return {WORKFLOW: json.dumps({"on": on, "jobs": {"test": {"steps": steps, **job}}})}


def node(**scripts):
    return {"package.json": json.dumps({"scripts": scripts, "devDependencies": {"a": "1"}})}


class Detected:
    def __init__(self, texts):
        files = Files(texts.keys(), lambda path: texts.get(path, ""))
        found = layout.of_files(files)
        self.planned = planning.detected(found)
        self.checks = [entry.run for entry in self.planned]
        self.installs = "\n".join(each for p in found.packages for each in (*p.prepare, *p.prepare_linters))
        self.left = {each.command: each.reason for each in offers.not_run(files, self.checks)}


TOX = f"""\
[tox]
envlist = lint, py{{27,3{MINOR},3{MINOR + 1}}}-{{crypto,plain}}, docs
[base]
deps = freezegun<2
[testenv]
deps =
    {{[base]deps}}
    py27: mock
extras = crypto: crypto
setenv = MODE = strict
commands = {{envpython}} -W error -m coverage run -m pytest --basetemp={{envtmpdir}} \\
    --cov it {{posargs:tests}}
[testenv:lint]
skip_install = true
deps = black==24.1
commands = black .
[testenv:docs]
commands = sphinx-build docs out
"""
NOX = """\
import nox
SOURCES = ["it", "tests"]
@nox.session(python=["3.9"])
def tests(session):
    session.install("-e", ".[crypto]")
    session.run("pytest", "-q", *session.posargs)
@nox.session
def lint(session):
    session.install("flake8==7.0")
    session.run("flake8", *SOURCES)
@nox.session
def release(session):
    session.run("twine", "upload")
"""
HATCH = '[tool.hatch.envs.test]\nfeatures = ["crypto"]\n[tool.hatch.envs.test.scripts]\nall = ["unit {args}"]\nunit = "pytest -q {args:tests}"\n'
PDM = '[tool.pdm.dev-dependencies]\nci = ["freezegun"]\n[tool.pdm.scripts]\ntest = {composite = ["mypy it", "pytest -q"]}\n'
MANUAL_HOOKS = "default_stages: [manual]\nrepos: [{rev: v1.9, hooks: [{id: mypy, args: [--strict]}, {id: bandit}]}]"
GITLAB = """\
.setup:
  before_script: ['pip install -e .[crypto]']
.python: &python
  variables: {MODE: strict}
unit:
  <<: *python
  extends: .setup
  script:
    - !reference [.setup, before_script]
    - pytest -q --junitxml report.xml
release:
  only: [tags]
  script: [pytest release]
"""


@pytest.mark.parametrize(
    ("files", "checks", "installed"),
    [
        (workflow("pip install -e .[crypto] six\npython -m pytest -q"), ["python3 -m pytest -q"], "'.[crypto]' six"),
        (workflow("pip install tox", "tox") | {"tox.ini": TOX}, ["black --check .", "MODE=strict python3 -W error -m pytest tests"], "'.[crypto]' 'freezegun<2' pytest"),
        ({"tox.ini": TOX.replace("\n", "\r\n")}, ["black --check .", "MODE=strict python3 -W error -m pytest tests"], "black==24.1"),
        (workflow("nox -s tests-3.9 lint") | {"noxfile.py": NOX}, ["flake8 it tests", "pytest -q"], "flake8==7.0"),
        (workflow("hatch run test:all") | {"pyproject.toml": PYTHON["pyproject.toml"] + HATCH}, ["pytest -q tests"], "'.[crypto]'"),
        (workflow("pdm install", "pdm run test") | {"pyproject.toml": PYTHON["pyproject.toml"] + PDM}, ["mypy it", "pytest -q"], "freezegun"),
        ({".gitlab-ci.yml": GITLAB}, ["MODE=strict pytest -q"], "'.[crypto]'"),
        ({".gitea/workflows/a.yaml": workflow("pytest -q")[WORKFLOW]}, ["pytest -q"], "-e ."),
        (workflow("uv run --group lint ruff check --fix .", "uv run --extra crypto pytest") | {"uv.lock": ""}, ["ruff check --no-fix .", "uv run pytest"], "--extra=crypto --group=lint"),
        (workflow("uvx ruff@0.9.1 format .", "pytest"), ["ruff format --check .", "pytest"], "ruff==0.9.1"),
        (workflow("scripts/check") | {"scripts/check": "#!/bin/sh\nWHERE='it tests'\nvenv/bin/mypy $WHERE\n"}, ["mypy it tests", "pytest"], "install --quiet mypy"),
        ({"Makefile": "test:\n\t. venv/bin/activate && pytest -q\nlint:\n\tvenv/bin/ruff check it\n"}, ["ruff check --no-fix it", "pytest -q"], "ruff==1.2"),
        ({"Makefile": "check:\n\truff check --no-fix\n"}, ["make check", "pytest"], "ruff==1.2"),
        (workflow("make test") | {"Makefile": "test:\n\tpytest\n"}, ["make test"], "pytest"),
        (workflow("pytest -q") | {"Makefile": "test:\n\tpython demo.py\n"}, ["pytest -q"], "pytest"),
        ({"pyproject.toml": PYTHON["pyproject.toml"] + "[tool.ruff.format]\n[tool.mypy]\n"}, ["ruff check --no-fix .", "ruff format --check .", "mypy it", "pytest"], "ruff==1.2"),
        (workflow("flake8") | {".flake8": "[flake8]\nextend-exclude =\n  old, made\n"}, ["flake8 --extend-exclude=.venv,old,made", "pytest"], "flake8"),
        (workflow("pytest tests/unit", "pytest -m slow", "pytest tests/unit -v"), ["pytest tests/unit", "pytest -m slow"], "pytest"),
        (workflow("pytest --ignore=tests/slow", "pytest tests/slow"), ["pytest --ignore=tests/slow", "pytest tests/slow"], "pytest"),
        (workflow("(cd it && mypy .)\npushd it\nbandit .\npopd\ncd it\ncd -\npytest -q"), ["cd it && mypy .", "cd it && bandit .", "pytest -q"], "mypy"),
        (workflow("make ci") | {"Makefile": "ci:\n\tcd it && mypy .\n\tpytest -q\n"}, ["cd it && mypy .", "pytest -q"], "mypy"),
        (workflow("pytest --store=${{ matrix.db }}", strategy={"matrix": {"db": ["postgres", "sqlite"]}}), ["pytest --store=sqlite"], "pytest"),
        (workflow("pytest tests/test_redis.py -m 'not mysql'") | {"tests/test_redis.py": ""}, ["pytest tests/test_redis.py -m 'not mysql'"], "pytest"),
        (workflow("pre-commit run --hook-stage manual mypy") | {".pre-commit-config.yaml": MANUAL_HOOKS}, ["mypy --strict", "pytest"], "mypy==1.9"),
    ],
)  # fmt: skip
def test_python_is_installed_and_checked_as_the_repository_says(files, checks, installed):
    found = Detected(PYTHON | files)
    assert found.checks == checks
    assert installed in found.installs and "mock" not in found.installs


def test_matrix_entry_is_the_one_that_fits_this_machine():
    versions = [{"python": "pypy3.9", "pin": "1"}, {"python": "3.2", "pin": "2"}, {"python": f"3.{MINOR}", "pin": "3"}]
    include = [{"os": "windows-latest", "python": f"3.{MINOR}", "pin": "4"}, *versions]
    job = {"strategy": {"matrix": {"include": include}}, "runs-on": "${{ matrix.os || 'ubuntu-latest' }}"}
    assert "six==3 " in Detected(PYTHON | workflow("pip install six==${{ matrix.pin }}", "pytest", **job)).installs


@pytest.mark.parametrize(
    ("files", "left"),
    [
        (workflow("twine upload dist/*", "curl x | sh"), {"twine upload": "", "curl x": "", "sh": ""}),
        (workflow({"run": "pytest live", "env": {"KEY": "${{ secrets.KEY }}"}}), {}),
        (workflow({"run": "mypy it", "env": {"KEY": "${{ secrets.KEY }}"}}), {"mypy it": "needs a secret"}),
        (workflow("mypy it", environment="production"), {"mypy it": "may deploy"}),
        (workflow("pytest -q", services={"db": {}}, env={"DATABASE_URL": "postgres://localhost"}), {}),
        (workflow("mypy $(./fetch-and-deploy)"), {"mypy": ""}),
        (workflow("mypy it", on={"push": {"tags": ["v*"]}}), {}),
        (workflow("mypy it", on="pull_request_target"), {}),
        (workflow({"run": "mypy it", "if": "startsWith(github.ref, 'refs/tags')"}), {}),
        (workflow({"run": "mypy it", "continue-on-error": True}, "flake8 || true"), {}),
        (workflow({"uses": "acme/deploy@v1"}, {"uses": "actions/checkout@v4"}), {"acme/deploy": ""}),
        (workflow({"run": "pytest", "env": {"DB_HOST": "localhost", "API": "https://example.com"}}), {}),
        (workflow("pip install git+https://example.com/a ../b\npytest"), {}),
        (
            workflow({"run": "./login", "env": {"KEY": "${{ secrets.KEY }}"}}, "pytest --live"),
            {"./login": "needs a secret"},
        ),
        (workflow("docker compose up -d", "pytest --integration"), {"docker compose": "needs a service"}),
        (workflow({"uses": "acme/setup-postgres@v1"}, "pytest --create-db"), {}),
        (workflow("pytest --base-url https://example.com", "pytest --host db", "pytest --db=mysql"), {}),
        (workflow("pytest", env={"BROKERS": "queue:9092", "DB": "postgres", "SMTP_SERVER": "mail"}), {}),
        ({WORKFLOW: "on: push\na: &a {services: {db: a}}\njobs: {b: {<<: *a, steps: [run: pytest --pg]}}"}, {}),
    ],
)
def test_step_that_may_deploy_or_reach_a_server_is_never_run(files, left):
    found = Detected(PYTHON | files)
    assert (found.checks, found.left) == (["pytest"], left)
    assert found.installs == Detected(PYTHON).installs


@pytest.mark.parametrize("path", [WORKFLOW, ".gitlab-ci.yml", ".pre-commit-config.yaml"])
def test_a_file_that_is_not_yaml_is_named(path):
    assert Detected(PYTHON | {path: "jobs:\n\ttest: a\n"}).left == {"every step": "not readable as YAML"}
    assert Detected(PYTHON | {path: "---\n# jobs:\n"}).left == {}


@pytest.mark.parametrize(
    "files",
    [
        workflow("pytest --help"),
        workflow("pytest --snapshot-update"),
        workflow("pytest --testmon"),
        workflow("pytest README.md --doctest-glob=*.md") | {"README.md": ""},
        workflow("cd .. && pytest -q"),
        workflow({"run": "pytest -q", "working-directory": "another-project"}),
        workflow("pytest -m smoke", **{"if": "contains(github.event.pull_request.labels.*.name, 'smoke')"}),
        {".pre-commit-config.yaml": "repos: [{repo: local, hooks: [{entry: pytest -m smoke, language: system}]}]"},
    ],
)
def test_command_that_would_not_test_the_change_never_replaces_the_suite(files):
    assert Detected(PYTHON | files).checks == ["pytest"]


def test_aliases_that_stand_for_billions_of_values_are_not_followed():
    aliases = "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(10))
    text = f"on: push\na0: &a0 x\n{aliases}jobs: {{a: {{steps: [{{run: pytest -q, env: {{A: *a10}}}}]}}}}"
    assert Detected(PYTHON | {WORKFLOW: text}).checks == ["pytest"]


def test_pre_commit_hooks_come_with_their_versions_and_files():
    config = f"""\
exclude: ^made/
repos:
- repo: https://github.com/astral-sh/ruff-pre-commit
  rev: {"a" * 40}  # frozen: v0.9.1
  hooks: [{{id: ruff, args: [--fix]}}, {{id: ruff-format, stages: [manual]}}]
- repo: https://github.com/asottile/pyupgrade
  rev: v3.10
  hooks: [{{id: pyupgrade}}, {{id: novel}}]
"""
    found = Detected(PYTHON | {".pre-commit-config.yaml": config})
    assert [(entry.run, entry.rewrites) for entry in found.planned] == [
        ("ruff check --no-fix --force-exclude", False),
        ("pyupgrade", True),
        ("pytest", False),
    ]
    assert "ruff==0.9.1 pyupgrade==3.10" in found.installs and found.left == {"novel": "unknown to Relay"}
    assert list(filter(found.planned[0].linter.files.takes, ["a.py", "made/a.py", "a.md"])) == ["a.py"]


@pytest.mark.parametrize(
    ("files", "checks"),
    [
        (node(test="jest", check="biome check .", types="tsc --noEmit"), ["npm run check", "npm run types", "npm test"]),
        (node(test="jest", check="npm run deploy", deploy="surge", types="tsc"), ["npm test"]),
        (node(test="npm run lint && jest", lint="eslint ."), ["npm test"]),
        (node(test="jest", fix="eslint --fix .", style="prettier -c .") | workflow("npm run fix", "npm run style"), ["npm run style", "eslint .", "npm test"]),
        (node(unit="vitest run") | workflow({"run": "npm run unit", "env": {"TZ": "UTC"}}), ["TZ=UTC npm run unit"]),
        (node(ship="jest && npm publish") | workflow("npm run ship"), ["node_modules/.bin/jest"]),
        (node(unit="mocha | coveralls") | workflow("npm run unit"), ["node_modules/.bin/mocha"]),
        (node(accept="jest -u") | workflow("npm run accept"), []),
        (node(test="jest", check="eslint . && npm publish || true"), ["npm test"]),
        (node(test="jest", check="eslint . && echo $(npm publish)"), ["npm test"]),
        (node(test="jest", style="git checkout . && eslint .") | workflow("npm run style"), ["eslint .", "npm test"]),
        ({"go.mod": "", "a_test.go": ""} | workflow('test -z "$(gofmt -l .)"', "go vet ./...", "go test -race -coverprofile c.out ./..."), ["gofmt -w .", "go vet ./...", "go test -race ./..."]),
        ({"Cargo.toml": "[package]"} | workflow("cargo test --no-default-features", "cargo test --all-features", "cargo +nightly fmt --check", "cargo clippy -- -D warnings"), ["cargo clippy -- -D warnings", "cargo test --all-features"]),
    ],
)  # fmt: skip
def test_other_languages_are_checked_as_the_repository_says(files, checks):
    assert Detected(files).checks == checks


def test_node_is_installed_with_the_options_that_ci_needs():
    found = Detected(node(test="jest") | workflow("npm i -g --force corepack", "npm ci --legacy-peer-deps"))
    assert found.installs.endswith("--no-fund --legacy-peer-deps")


def test_package_that_npm_cannot_find_is_named_instead_of_npms_advice():
    said = "npm error 404 Not Found - GET /a.tgz\nnpm error 404 Note that you can also install from a\nnpm error 404 tarball"
    assert preparation._cause(said) == "404 Not Found - GET /a.tgz"


WORDS = "on jobs steps run uses with env strategy matrix include script extends repos hooks id rules a pull_request"
SCRIPTS = ["tox -e", "make -C", "cd", "pytest '", "uv run", "python -m", "npm run", "hatch run", "xargs", "./", "${{"]
ANY_DOCUMENT = st.recursive(
    st.sampled_from([*WORDS.split(), *SCRIPTS, "", "uvx", "pip install -r", "pdm", "sh", "export", "yarn -"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS.split()), inner, max_size=4),
    max_leaves=12,
)


@given(ANY_DOCUMENT, st.lists(ANY_DOCUMENT, max_size=4))
def test_no_ci_file_keeps_the_tests_from_being_found(document, steps):
    job = document if isinstance(document, dict) else {}
    files = workflow(*steps, **{key: value for key, value in job.items() if key not in ("steps", "on")})
    files |= {".gitlab-ci.yml": json.dumps({"a": document}), "tox.ini": str(document), "noxfile.py": str(document)}
    files |= {".pre-commit-config.yaml": json.dumps({"repos": [{"hooks": steps}, document]})}
    assert "pytest" in Detected(PYTHON | files).checks


@pytest.mark.parametrize(
    ("files", "recipe"),
    [
        (PYTHON, "django-admin test --settings=tests.settings"),
        ({"go.mod": "module w\n", "w_test.go": ""}, "go test -race ./..."),
    ],
)
def test_recipe_that_ci_runs_is_run_directly_where_just_is_missing(monkeypatch, files, recipe):
    monkeypatch.setenv("PATH", "")
    assert Detected(files | workflow("just test") | {"justfile": f"test:\n    {recipe}\n"}).checks == [recipe]


def test_fuzzers_and_sample_crates_get_no_check():
    crates = {f"{folder}Cargo.toml": "[package]\n" for folder in ("", "afl-fuzz/", "test-apps/a/", "macros/")}
    assert Detected(crates).checks == ["cargo test", "cd macros && cargo test"]
