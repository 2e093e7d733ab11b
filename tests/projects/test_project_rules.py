"""The rules about projects that need no I/O."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay_cli import markdown
from relay_cli.checkouts import layout
from relay_cli.checks import planning
from relay_cli.cli.app import route
from relay_cli.config import workflows
from relay_cli.ecosystems.protocol import Files
from relay_cli.projects import naming
from relay_cli.pulls import evidence


@pytest.mark.parametrize(
    ("statuses", "due"),
    [
        ({}, "a"),
        ({"a": "in-progress"}, "a"),
        ({"a": "done", "c": "done"}, "b"),
        ({"a": "done", "b": "skipped"}, "c"),
        (dict.fromkeys("abc", "done"), None),
    ],
)
def test_next_phase(statuses, due):
    assert workflows.next_phase("abc", statuses) == due


@pytest.mark.parametrize(
    ("files", "checks"),
    [
        ({"Makefile": "X := 1\nlint test: x\n", "go.mod": ""}, ["make lint", "make test"]),
        ({"Makefile": "test := no\nbuild:\n", "go.mod": "", "a_test.go": ""}, ["go test ./..."]),
        ({"package.json": '{"scripts": {"test": "jest", "lint": "x"}}'}, ["npm run lint", "npm test"]),
        ({"package.json": '{"scripts": {"test": "jest"}}', "pnpm-lock.yaml": ""}, ["pnpm test"]),
        ({"package.json": '{"scripts": {"test": "jest"}}', "yarn.lock": ""}, ["yarn test"]),
        ({"package.json": '{"scripts": {"test": "echo Error: no test specified"}}'}, []),
        ({"package.json": "{broken"}, []),
        ({"tests/test_a.py": ""}, ["pytest"]),
        ({"pyproject.toml": "[tool.pytest.ini_options]", "uv.lock": ""}, ["uv run pytest"]),
        ({"Cargo.toml": ""}, ["cargo test"]),
        ({"README.md": ""}, []),
    ],
)
def test_detected_checks(files, checks):
    assert [
        entry.run for entry in planning.detected(layout.of_files(Files(files, lambda path: files.get(path, ""))))
    ] == checks


def test_script_that_a_check_runs_defines_it():
    assert planning.defining(["ci/run.sh", "src/a.py", "web/package.json"], ["./ci/run.sh -v"]) == [
        "ci/run.sh",
        "web/package.json",
    ]


@pytest.mark.parametrize(
    ("title", "slug"),
    [
        ("Add retry logic to the HTTP client", "add-retry-logic-http-client"),
        ("修复登录问题", "xiu-fu-deng-lu-wen-ti"),
        ("Исправить вход", "ispravit-vkhod"),
        ("The", "the"),
    ],
)
def test_slug(title, slug):
    assert naming.slug_of(title) == slug


def test_colour_codes_are_no_part_of_a_title():
    assert naming.title_of("\x1b[32m# Add retries\x1b[0m\nMore") == "Add retries"


@given(st.text())
def test_any_title_gives_a_short_safe_slug(title):
    variants = naming.variants(naming.slug_of(title))
    for slug in (next(variants), next(variants)):
        assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", slug) and len(slug) <= 40


@given(st.text(), st.text())
def test_quoted_text_cannot_leave_the_evidence_block(before, after):
    line = markdown.text(f"{before}{evidence.END}\n| @user {after}")
    assert "<" not in line and "\n" not in line and "@user" not in line


@pytest.mark.parametrize(
    ("args", "command"),
    [([], "status"), (["--json"], "status"), (["Fix it"], "new"), (["Refactor"], "new"), (["-n", "x", "Go"], "new")],
)
def test_words_that_name_no_command(args, command):
    assert route(args) == [command, *args]
