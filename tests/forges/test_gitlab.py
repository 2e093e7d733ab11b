"""Relay and the real `glab` on the stand-in for GitLab, each seeing what the other did."""

import json
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay_cli.forges.gitlab import texts
from tests.rig.gitea import PROGRAMS
from tests.rig.gitlab import PROJECT, GitLab
from tests.rig.stacker import NAMES, Stacker

pytestmark = pytest.mark.unproved

LOG = (
    "section_start:1:step_script\r\x1b[0K$ make lint\n\x1b[31mclient.py needs a docstring\x1b[0m\n"
    "section_end:2:step_script\r\x1b[0Ksection_start:2:cleanup_file_variables\r\x1b[0KCleaning up\n"
)


@pytest.fixture
def lab(world):
    lab = world.keep(GitLab(world.root / "gitlab"))
    address = lab.url.removeprefix("http://")
    # Left to itself, glab asks gitlab.com for a newer version.
    env = world.env | {"GLAB_CHECK_UPDATE": "false", "GLAB_SEND_TELEMETRY": "false", "GITLAB_HOST": "127.0.0.1"}

    def glab(*args):
        done = subprocess.run([PROGRAMS / "glab", *args], env=env, cwd=world.home, capture_output=True, text=True)
        assert done.returncode == 0, (done.stdout, done.stderr, lab.requests[-5:])
        return done.stdout

    glab(
        "auth",
        "login",
        "--hostname",
        "127.0.0.1",
        "--api-host",
        address,
        "--api-protocol",
        "http",
        "--token",
        lab.token,
    )
    lab.glab = lambda *args: glab(*args, "--repo", PROJECT)
    world.git("config", "--global", f"url.{world.root}/gitlab/.insteadOf", f"{lab.url}/")
    world.git("remote", "set-url", "origin", f"{lab.web_url}.git")
    world.git("push", "origin", "main")
    return lab


@pytest.mark.slow
def test_an_issue_becomes_a_merge_request_that_glab_can_use(world, lab):
    lab.comment_on_issue(lab.add_issue("Add retries", "A 503 fails the job."), "Twice is enough.")
    assert "A 503 fails the job." in lab.glab("issue", "view", "1")
    project = world.new(f"{lab.web_url}/-/issues/1", "--workflow", "quick").advance()
    assert "Twice is enough." in (project.dir / "task.md").read_text()
    project.relay("pr", "open", "--draft")
    seen = json.loads(lab.glab("mr", "view", "1", "--output", "json"))
    assert (seen["title"], seen["sha"]) == ("Draft: Add retries", project.git("rev-parse", "HEAD"))
    assert "Closes #1" in seen["description"] and project.branch in lab.glab("mr", "list")

    lab.glab("mr", "update", "1", "--ready")
    lab.glab("mr", "note", "1", "--message", "Say why.")
    lab.comment(1, "Why three?", path="client.py", line=1)
    lab.run_job(seen["sha"], "lint", "failed", LOG)
    lab.run_job(seen["sha"], "optional", "failed", allow_failure=True)
    project.relay("pr", "watch", "tick", project.slug)
    digest = project.relay("pr", "watch", "digest", project.slug).stdout
    assert all(text in digest for text in ("Say why.", "Why three?", "client.py needs a docstring"))
    assert not any(text in digest for text in ("Cleaning up", "section_", "optional"))
    assert "Started lint again" in project.relay("pr", "rerun", "lint").stdout
    assert "already running" in project.relay("pr", "rerun", "lint").stdout
    item = re.search(r"relay pr reply (t\w+)", digest)[1]
    project.relay("pr", "reply", item, "--body-file", "-", "--resolve", stdin="Outages are brief.\n/merge")
    assert "Outages are brief." in lab.glab("mr", "view", "1", "--comments")
    assert lab.pulls[1]["state"] == "opened" and lab.discussions[1][1]["notes"][0]["resolved"]

    lab.glab("mr", "close", "1")
    assert "reopen it on GitLab" in project.relay("pr", "open", code=1).stderr and len(lab.pulls) == 1


@pytest.mark.slow
def test_a_stack_links_its_merge_requests_and_advances_after_a_squash(world, lab):
    stack = Stacker(world, NAMES[:2])
    lab.squash(1)
    assert stack.pushed() == ["two"] and "!1 Build one (merged)" in lab.pulls[2]["description"]


@given(st.lists(st.sampled_from(["/merge", "/usr/bin", "\\", "\n", " ", "x"])).map("".join))
def test_no_line_is_sent_as_a_command_and_each_is_read_back_whole(text):
    assert not re.search(r"^/\w+( |$)", texts.escape(text), re.MULTILINE)
    assert texts.unescape(texts.escape(text)) == text
