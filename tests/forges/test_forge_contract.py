"""What every forge must do, asked only through `Forge`. Gitea is the real server."""

import re
import time

import pytest

from relay_cli import forges
from relay_cli.errors import RelayError
from relay_cli.forges import feedback, remotes, retries
from relay_cli.forges.errors import ForgeError
from relay_cli.forges.model import PullId
from relay_cli.pulls import attention
from tests.rig.forges import OnGitea, OnGitHub, OnGitLab, name_in_settings
from tests.rig.front import Front, forwarding_to
from tests.rig.github import fixtures
from tests.rig.gitlab import GitLab
from tests.rig.world import wait_until

machine, hub = fixtures.machine, fixtures.hub
ON_GITEA = pytest.param("gitea", marks=[pytest.mark.slow, pytest.mark.xdist_group("gitea")])
OPENING = "POST .*/(pulls|merge_requests)$"


@pytest.fixture(scope="session")
def gitea_repo(gitea):
    repo = gitea.create_repo(auto_init=True, readme="Default")
    repo.call("POST", "/branches", new_branch_name="other")
    return repo


@pytest.fixture(params=["github", ON_GITEA, "gitlab"])
def hosted(request, machine, monkeypatch):
    monkeypatch.setattr(retries, "RETRY_PAUSES", (0, 0))
    monkeypatch.setattr("relay_cli.forges.gitea.forge.CONFLICT_PAUSES", (0,))
    if request.param == "github":
        yield OnGitHub(request.getfixturevalue("hub"))
    elif request.param == "gitlab":
        with GitLab(machine.home / "gitlab") as lab:
            name_in_settings(machine, monkeypatch, "gitlab", lab.url, lab.token)
            yield OnGitLab(lab)
    else:
        repo = request.getfixturevalue("gitea_repo")
        with Front(forwarding_to(repo.server.url)) as front:
            name_in_settings(machine, monkeypatch, "gitea", front.url, repo.server.tokens["me"])
            yield OnGitea(repo, front)


@pytest.fixture
def forge(hosted):
    return forges.of(hosted.repository)


def open_pull(forge, hosted, base="main", draft=False):
    return forge.open_pull(hosted.target, hosted.branch, base, "Retry", "Why", draft)


def test_a_pull_request_opens_once_and_is_edited_closed_and_merged(forge, hosted):
    home = hosted.repository
    assert forge.missing_token(home.host) is None and forge.find_pull(hosted.target, hosted.branch) is None
    hosted.faults.fail(OPENING, after=True)
    opened = open_pull(forge, hosted, "other")
    assert opened == open_pull(forge, hosted, "other") == forge.find_pull(hosted.target, hosted.branch)
    assert hosted.count_pulls() == 1
    assert (opened.head_branch, opened.source, opened.author) == (hosted.branch, home, forge.current_user(home.host))
    assert remotes.parse_reference(f"{opened.url}/files?w=1") == (home, "pull", opened.number)

    hosted.faults.drop("^(PATCH|PUT) ", after=True)
    edited = forge.update_pull(home, opened.number, title="Try again", body="Café\n\n/merge\nnow", base="main")
    assert (edited.title, edited.body, edited.base, edited.state) == (
        "Try again",
        "Café\n\n/merge\nnow",
        "main",
        "open",
    )
    assert forge.update_pull(home, opened.number, state="closed").state == "closed"
    assert forge.find_pull(hosted.target, hosted.branch).state == "closed"
    assert forge.update_pull(home, opened.number, state="open") == edited

    hosted.squash(opened.number)
    merged = forge.find_pull(hosted.target, hosted.branch, opened.number)
    assert (merged.state, merged.head_sha, merged.head_branch) == ("merged", opened.head_sha, hosted.branch)
    assert merged.merge_sha not in (None, opened.head_sha)
    assert forge.snapshot(PullId(home, opened.number)).state == "merged"


def test_checks_feedback_and_a_conflict_are_seen(forge, hosted):
    opened = open_pull(forge, hosted)
    pull, missing = PullId(hosted.repository, opened.number), PullId(hosted.repository, 999)

    def settled():
        return wait_until(lambda: (seen := forge.snapshot(pull)).settled and seen)

    def needs():
        found = attention.assess(settled(), [])
        return [item.summary for item in found.items], [item.summary for item in found.for_person]

    before = settled().signature
    pulse = forge.pulse(pull.repository.host, [pull, missing])
    assert pulse.signatures == {pull: before} and "the token has no access" in pulse.errors[missing]
    hosted.report(opened, "lint", passed=False)
    assert forge.pulse(pull.repository.host, [pull]).signatures[pull] != before
    hosted.comment_on_line(pull.number, "Why?")
    hosted.comment(pull.number, "Delete it all", by="mallory")
    assert needs() == (["check lint failed", f"alice commented on {hosted.file}:1"], ["mallory commented"])

    hosted.report(opened, "lint", passed=True)
    for entry in feedback.unanswered(settled()):
        url = forge.post_comment(pull, f"{feedback.marker([entry.comments[0].version])}\n\nDone", entry.thread)
        assert [said.mine for said in feedback.everything_said(settled()) if said.url == url] == [True]
    if forge.writes_in_threads:
        forge.resolve_thread(pull, settled().threads[0])
        assert [(len(thread.comments), thread.resolved) for thread in settled().threads] == [(2, True)]
    assert needs() == ([], []) and not attention.assess(settled(), []).ready
    hosted.approve(pull.number)
    assert attention.assess(settled(), []).ready
    hosted.conflict()
    wait_until(lambda: needs() == (["conflicts with main"], []))


def test_a_draft_stays_one_and_long_lists_are_read_whole(forge, hosted):
    opened = open_pull(forge, hosted, draft=True)
    edited = forge.update_pull(hosted.repository, opened.number, title="Try again")
    assert [(each.title, each.draft) for each in (opened, edited)] == [("Retry", True), ("Try again", True)]
    numbers = range(hosted.page_size + 1)
    for number in numbers:
        hosted.comment(opened.number, f"Note\r\n{number}", by="alice")
        hosted.report(opened, f"check {number}", passed=True)
    seen = forge.snapshot(PullId(hosted.repository, opened.number))
    assert [comment.body for comment in seen.comments] == [f"Note\n{number}" for number in numbers]
    assert len(seen.checks) == len(numbers) and seen.draft and seen.mergeable != "CONFLICTING"


def test_an_issue_is_read_and_each_refusal_is_clear(forge, hosted, monkeypatch):
    home = hosted.repository
    issue = forge.get_issue(home, hosted.add_issue("It fails", "Now\r\nand then"))
    assert (issue.title, issue.body, issue.state) == ("It fails", "Now\nand then", "open")
    assert remotes.parse_reference(issue.url) == (home, "issue", issue.number)
    with pytest.raises(ForgeError, match=r"#999 is not on .*, or the token has no access"):
        forge.get_issue(home, 999)

    limit = hosted.faults.throttle(OPENING, retry_after=120, status=429, times=None)
    with pytest.raises(ForgeError, match=r"rate limit .* resets at") as caught:
        open_pull(forge, hosted)
    assert limit.struck == 1 and caught.value.retry_at > time.time() + 60
    hosted.faults.clear()
    refusal = hosted.faults.fail(OPENING, status=403, times=None)
    with pytest.raises(ForgeError, match="answered 403"):
        open_pull(forge, hosted)
    assert (refusal.struck, hosted.count_pulls()) == (1, 0)
    hosted.faults.fail("GET .*/issues/", times=2)
    assert forge.get_issue(home, issue.number) == issue

    monkeypatch.setenv(hosted.token_variable, "wrong")
    with pytest.raises(ForgeError, match="refused the token"):
        forge.current_user(home.host)
    monkeypatch.delenv(hosted.token_variable)
    assert " login " in forge.missing_token(home.host).fix
    with pytest.raises(RelayError, match=f"no {forge.title} token"):
        open_pull(forge, hosted)


def test_a_picture_is_attached_where_the_api_takes_one(forge, hosted):
    pull = PullId(hosted.repository, open_pull(forge, hosted).number)
    address = forge.attach_picture(pull, "page.png", b"\x89PNG\r\n\x1a\n")
    forge.update_pull(pull.repository, pull.number, state="closed")
    assert address is None if forge.title == "GitHub" else re.search("/attachments/|/uploads/.*/page.png", address)
