"""The client against the stand-in, in good weather and bad."""

import subprocess
import sys
import time

import pytest

from relay_cli.errors import RelayError
from relay_cli.forges.errors import ForgeError
from relay_cli.forges.github import client, issues, pulls
from relay_cli.forges.github.client import GitHubApi
from relay_cli.forges.model import Destination, Repository
from tests.rig.github import fixtures

machine, hub, widgets = fixtures.machine, fixtures.hub, fixtures.widgets
WIDGETS = Repository("github.com", "acme", "widgets")
OWN = Destination(WIDGETS, WIDGETS)
VIEWER = "{ viewer { login } }"


def create(branch="retry", body="Why", draft=False, target=OWN):
    return pulls.create(target, branch, "main", "Add retry logic", body, draft)


def methods(hub):
    return [request.method for request in hub.requests]


def test_pull_request_from_opening_to_merge(widgets):
    assert pulls.find(OWN, "retry") is None
    opened = create(body="", draft=True)
    assert (opened.state, opened.draft, opened.body, opened.merge_sha) == ("open", True, "", None)
    assert (opened.url, opened.head_sha) == ("https://github.com/acme/widgets/pull/1", widgets.branches["retry"])

    widgets.pulls[0].edit(body="By\r\nhand", draft=False)
    edited = pulls.update(WIDGETS, 1, title="再試行")
    assert (edited.title, edited.body) == ("再試行", "By\nhand")

    sha = widgets.pulls[0].merge("squash", delete_branch=True)
    merged = pulls.find(OWN, "retry")
    assert (merged.state, merged.merge_sha) == ("merged", sha)
    assert pulls.get(WIDGETS, 1) == merged


def test_find_prefers_the_open_one_and_ignores_other_owners(hub, widgets):
    hub.fork(widgets, "me")
    widgets.open_pull("retry").close()
    widgets.open_pull("retry").close()
    assert create(target=Destination(WIDGETS, Repository("github.com", "me", "widgets"))).number == 3
    assert pulls.find(OWN, "retry").number == 2
    widgets.pulls[0].reopen()
    assert pulls.find(OWN, "retry").number == 1


def test_creating_again_returns_the_same_pull_request(widgets):
    assert create() == create()
    assert len(widgets.pulls) == 1


@pytest.mark.parametrize("fault", ["fail", "drop", "hang", "cut"])
def test_create_whose_answer_is_lost_is_not_sent_again(hub, widgets, monkeypatch, fault):
    monkeypatch.setattr(client, "TIMEOUT", 2)
    getattr(hub.faults, fault)("POST", **({} if fault == "cut" else {"after": True}))
    assert create().number == 1
    assert methods(hub).count("POST") == 1


def test_create_that_was_not_applied_is_sent_again_after_a_look(hub, widgets):
    hub.faults.fail("POST")
    assert create().number == 1
    assert methods(hub) == ["POST", "GET", "POST"]


def test_create_stops_when_it_cannot_look(hub, widgets):
    hub.faults.fail(times=None, after=True)
    with pytest.raises(ForgeError, match="502"):
        create()
    assert methods(hub).count("POST") == 1


def test_create_gives_up_in_an_outage(hub, widgets):
    hub.faults.fail("POST", times=None)
    with pytest.raises(ForgeError) as caught:
        create()
    assert (caught.value.status, caught.value.transient, widgets.pulls) == (502, True, [])


def test_update_whose_answer_is_lost_is_confirmed_by_reading(hub, widgets):
    create()
    hub.faults.fail("PATCH", after=True)
    assert pulls.update(WIDGETS, 1, body="New").body == "New"
    hub.faults.fail("PATCH")
    with pytest.raises(ForgeError, match="502"):
        pulls.update(WIDGETS, 1, body="Newer")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"draft": True}, "does not support draft pull requests"),
        ({"branch": "main"}, "No commits between main and main"),
        ({"branch": "unpushed"}, "head is invalid"),
        ({"body": "x" * (pulls.BODY_LIMIT + 1)}, "body is too long"),
    ],
)
def test_refused_pull_request_gives_the_cause(hub, widgets, arguments, message):
    widgets.supports_drafts = False
    with pytest.raises(ForgeError, match=message) as caught:
        create(**arguments)
    assert (caught.value.transient, methods(hub), widgets.pulls) == (False, ["POST"], [])


def test_repository_without_access_is_named(hub, widgets):
    widgets.grant(hub.login, "none")
    with pytest.raises(ForgeError, match=r"acme/widgets is not on github\.com, or the token has no access"):
        pulls.find(OWN, "retry")


def test_issue_is_read_and_a_pull_request_is_not_one(widgets):
    widgets.add_issue("Uploads fail", "Retry them")
    create()
    url = "https://github.com/acme/widgets/issues/1"
    assert issues.get(WIDGETS, 1) == issues.Issue(1, "Uploads fail", "Retry them", url, "open")
    with pytest.raises(RelayError, match="#2 is a pull request"):
        issues.get(WIDGETS, 2)
    with pytest.raises(RelayError, match="issue acme/widgets#3 is not on"):
        issues.get(WIDGETS, 3)


def test_reads_are_retried_and_mutations_are_not(hub):
    github = GitHubApi("github.com")
    hub.faults.fail("/user", times=2)
    hub.faults.fail("viewer", times=2)
    assert github.rest("GET", "/user")["login"] == github.graphql(VIEWER).data["viewer"]["login"] == hub.login
    hub.requests.clear()
    hub.faults.fail("mutation")
    with pytest.raises(ForgeError, match="502"):
        github.graphql('mutation { resolveReviewThread(input: {threadId: "x"}) { clientMutationId } }')
    assert len(hub.requests) == 1


def test_expired_token_says_how_to_sign_in(hub):
    hub.expire_token()
    with pytest.raises(ForgeError, match="gh auth login") as caught:
        GitHubApi("github.com").rest("GET", "/user")
    assert (caught.value.status, caught.value.transient, len(hub.requests)) == (401, False, 1)
    assert hub.token not in str(caught.value)


@pytest.mark.parametrize("resource", ["core", "graphql"])
def test_spent_allowance_says_when_it_resets(hub, resource):
    github = GitHubApi("github.com")
    hub.exhaust(resource)
    with pytest.raises(ForgeError, match=r"resets at \d\d:\d\d") as caught:
        github.rest("GET", "/user") if resource == "core" else github.graphql(VIEWER)
    assert (caught.value.retry_at, len(hub.requests)) == (hub.allowance(resource).reset, 1)


@pytest.mark.parametrize("status", [403, 429])
def test_secondary_limit_is_not_waited_out(hub, widgets, status):
    hub.faults.throttle(retry_after=900, status=status)
    before = time.time()
    with pytest.raises(ForgeError, match="rate limit") as caught:
        create()
    assert before + 900 <= caught.value.retry_at <= time.time() + 900
    assert len(hub.requests) == 1


def test_one_missing_repository_does_not_blind_a_batch(widgets):
    answer = GitHubApi("github.com").graphql(
        '{ a: repository(owner: "acme", name: "gone") { name } b: repository(owner: "acme", name: "widgets") { name } }'
    )
    assert answer.data == {"a": None, "b": {"name": "widgets"}}
    assert [(error["type"], error["path"]) for error in answer.errors] == [("NOT_FOUND", ["a"])]


def test_enterprise_server_has_its_own_paths_and_token(hub, machine, monkeypatch):
    machine.set_api_urls({"git.example.com": f"{hub.url}/api/v3"})
    monkeypatch.setenv("GH_TOKEN", "for-the-cloud")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", hub.token)
    github = GitHubApi("git.example.com")
    assert github.rest("GET", "/user")["login"] == github.graphql(VIEWER).data["viewer"]["login"] == hub.login


def test_pygithub_is_not_imported_before_a_request():
    script = "import sys; from relay_cli import forges; print('github' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"
