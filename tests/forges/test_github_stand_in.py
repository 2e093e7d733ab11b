"""The stand-in does what GitHub does, and refuses what it refuses."""

import pytest
import requests

from relay_cli.forges.errors import ForgeError
from relay_cli.forges.github.client import GitHubApi
from tests.rig.github import Refusal, fixtures
from tests.rig.github.bare import git

machine, hub, widgets = fixtures.machine, fixtures.hub, fixtures.widgets
PULSE = """state isDraft updatedAt headRefOid baseRefName mergeable mergeStateStatus reviewDecision isInMergeQueue
    autoMergeRequest{enabledAt} mergeCommit{oid} statusCheckRollup{state} comments{totalCount} reviews{totalCount}
    reviewThreads{totalCount}"""


@pytest.fixture
def pull(widgets):
    return widgets.open_pull("retry", title="Add retry logic")


def rest(method, path, body=None, **params):
    return GitHubApi("github.com").rest(method, f"/repos/acme/widgets{path}", body, params=params)


def ask(fields):
    query = f'repository(owner: "acme", name: "widgets") {{ pullRequest(number: 1) {{ {fields} }} }}'
    return GitHubApi("github.com").graphql(f"{{ {query} rateLimit {{ cost remaining }} }}")


def read(fields):
    answer = ask(fields)
    assert answer.errors == []
    return answer.data["repository"]["pullRequest"]


def test_wrong_token_and_unknown_path(hub, monkeypatch):
    with pytest.raises(ForgeError, match="404"):
        GitHubApi("github.com").rest("GET", "/nowhere")
    monkeypatch.setenv("GH_TOKEN", "wrong")
    with pytest.raises(ForgeError, match="refused the token"):
        GitHubApi("github.com").graphql("{ viewer { login } }")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("isQueued", "Cannot query field"),
        ("comments { nodes { body } }", "must provide a `first` or `last`"),
        ("comments(first: 101) { nodes { body } }", "limit of 100"),
        (
            "reviews(first: 100) { nodes { comments(first: 100) { nodes { reactions(first: 100) { totalCount } } } } }",
            "possible nodes",
        ),
    ],
)
def test_query_that_github_refuses(hub, fields, message):
    with pytest.raises(ForgeError, match=message):
        ask(fields)


def test_pages_cover_every_comment(pull):
    for number in range(130):
        pull.comment(str(number))
    first = read("comments(first: 100) { pageInfo { hasNextPage endCursor } }")["comments"]["pageInfo"]
    rest_of = read(f'comments(first: 100, after: "{first["endCursor"]}") {{ nodes {{ body }} }}')["comments"]
    assert first["hasNextPage"]
    assert [node["body"] for node in rest_of["nodes"]] == [str(number) for number in range(100, 130)]
    assert [len(rest("GET", "/issues/1/comments", **p)) for p in ({}, {"per_page": 500}, {"page": 5})] == [30, 100, 10]


def test_nested_lists_cost_more_and_the_allowance_returns_each_hour(hub, pull):
    hub.clock = lambda: 1_000_000
    nested = "reviewThreads(first: 100) { nodes { comments(first: 10) { nodes { reactions { totalCount } } } } }"
    assert ask(nested).data["rateLimit"] == {"cost": 11, "remaining": 4989}
    hub.clock = lambda: 1_003_600
    assert ask(PULSE).data["rateLimit"] == {"cost": 1, "remaining": 4999}


@pytest.mark.parametrize("owner", ["acme", "me"])
def test_pull_ref_follows_a_push_with_no_request_between(hub, widgets, tmp_path, owner):
    source = widgets if owner == "acme" else hub.fork(widgets, owner)
    pull = widgets.open_pull(f"{owner}:retry")
    git(tmp_path, "clone", "--branch", "retry", source.path, "clone")
    clone = tmp_path / "clone"
    git(clone, "commit", "--amend", "-m", "Reworded")
    git(clone, "push", "--force")
    git(clone, "fetch", widgets.path, "refs/pull/1/head")
    assert git(clone, "rev-parse", "FETCH_HEAD") == git(clone, "rev-parse", "HEAD") == pull.head_sha

    widgets.protect("main")
    for ref, complaint in (("refs/pull/1/head", "hidden ref"), ("main", "GH006")):
        git(clone, "commit", "--allow-empty", "-m", "More")
        with pytest.raises(RuntimeError, match=complaint):
            git(clone, "push", widgets.path, f"HEAD:{ref}")


@pytest.mark.parametrize(
    ("method", "subjects", "keeps_commits"),
    [
        ("merge", ["Merge pull request #1 from acme/retry"], True),
        ("squash", ["Add retry logic (#1)"], False),
        ("rebase", ["Document", "Retry"], False),
    ],
)
def test_merge_makes_real_history(widgets, pull, method, subjects, keeps_commits):
    head = widgets.commit("retry", {"README": "Retries\n"}, "Document")
    before = widgets.commit("main", {"other": "x\n"})
    sha = pull.merge(method)
    assert widgets.git("log", "--first-parent", "--format=%s", f"{before}..main").splitlines() == subjects
    assert widgets.git("ls-tree", "--name-only", "main").split() == ["README", "app.py", "other"]
    assert (widgets.git("merge-base", head, "main") == head) == keeps_commits
    assert read("state mergeCommit { oid }") == {"state": "MERGED", "mergeCommit": {"oid": sha}}


def test_conflict_is_found_by_git_once_computed(widgets, pull):
    widgets.commit("main", {"app.py": "rewritten\n"})
    pull.computing = True
    assert read("mergeable mergeStateStatus") == {"mergeable": "UNKNOWN", "mergeStateStatus": "UNKNOWN"}
    pull.computing = False
    assert read("mergeable mergeStateStatus") == {"mergeable": "CONFLICTING", "mergeStateStatus": "DIRTY"}
    with pytest.raises(Refusal, match="not mergeable"):
        pull.merge(bypass=True)


def test_child_is_retargeted_when_its_base_is_deleted(widgets, pull):
    widgets.commit("child", {"child": "x\n"}, start="retry")
    child = widgets.open_pull("child", "retry")
    pull.merge("squash", delete_branch=True)
    assert (child.state, child.base) == ("open", "main")


def test_closed_child_comes_back_only_once_its_base_does(widgets, pull):
    widgets.commit("child", {"child": "x\n"}, start="retry")
    child = widgets.open_pull("child", "retry")
    pull.merge("squash", delete_branch=True, children="close")
    for change in ({"state": "open"}, {"base": "main"}):
        with pytest.raises(ForgeError, match="422"):
            rest("PATCH", "/pulls/2", change)
    rest("POST", "/git/refs", {"ref": "refs/heads/retry", "sha": pull.head_sha})
    rest("PATCH", "/pulls/2", {"state": "open"})
    rest("PATCH", "/pulls/2", {"base": "main"})
    rest("DELETE", "/git/refs/heads/retry")
    assert (child.state, child.base, sorted(widgets.branches)) == ("open", "main", ["child", "main"])


def test_protection_blocks_until_each_rule_holds(widgets, pull):
    def standing():
        pulse = read(PULSE)
        return pulse["mergeStateStatus"], pulse["reviewDecision"]

    assert standing() == ("CLEAN", None)
    widgets.protect(reviews=1, checks=["test"], up_to_date=True, queue=True)
    widgets.commit("main", {"other": "x\n"})
    assert standing() == ("BEHIND", "REVIEW_REQUIRED")
    pull.update_branch()
    pull.request_changes("No")
    pull.review(body="Only a remark")
    assert standing() == ("BLOCKED", "CHANGES_REQUESTED")
    pull.approve()
    assert standing() == ("BLOCKED", "APPROVED")
    pull.check("test")
    pull.status("coverage", "FAILURE")
    assert standing() == ("UNSTABLE", "APPROVED")
    with pytest.raises(ForgeError, match="merge queue"):
        rest("PUT", "/pulls/1/merge", {})
    pull.enqueue()
    assert read("isInMergeQueue") == {"isInMergeQueue": True}
    widgets.run_queue()
    assert pull.state == "merged"


def test_failed_job_has_a_log_and_can_run_again(hub, widgets, pull):
    def rollup():
        contexts = "nodes { ... on CheckRun { databaseId conclusion } ... on StatusContext { state } }"
        return read(f"statusCheckRollup {{ state contexts(first: 9) {{ {contexts} }} }}")["statusCheckRollup"]

    job = pull.check("test", "FAILURE", log="assert 1 == 2")
    pull.status("deploy")
    nodes = [{"databaseId": job.id, "conclusion": "FAILURE"}, {"state": "SUCCESS"}]
    assert rollup() == {"state": "FAILURE", "contexts": {"nodes": nodes}}
    url = f"{hub.url}/repos/acme/widgets/actions/jobs/{job.id}/logs"
    assert requests.get(url, headers={"Authorization": f"Bearer {hub.token}"}).text == "assert 1 == 2"
    rest("POST", f"/actions/jobs/{job.id}/rerun")
    assert rollup()["state"] == "PENDING"
    pull.check("test")
    assert rollup()["state"] == "SUCCESS"
    widgets.commit("retry", {"more": "x\n"})
    assert rollup() is None


def test_thread_is_answered_resolved_and_outdated(hub, widgets, pull):
    thread = pull.comment_on("app.py", 20, "Why?")
    reply = rest("POST", f"/pulls/1/comments/{thread.comments[0].id}/replies", {"body": "Because"})
    with pytest.raises(ForgeError, match="404"):
        rest("POST", f"/pulls/1/comments/{reply['id']}/replies", {"body": "To a reply"})
    node = read("reviewThreads(first: 1) { nodes { id } }")["reviewThreads"]["nodes"][0]
    mutation = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }"
    GitHubApi("github.com").graphql(mutation, node)
    widgets.commit("retry", {"app.py": "rewritten\n"})
    threads = read("reviewThreads(first: 1) { nodes { isResolved isOutdated comments(last: 1) { nodes { body } } } }")
    expected = {"isResolved": True, "isOutdated": True, "comments": {"nodes": [{"body": "Because"}]}}
    assert threads["reviewThreads"]["nodes"] == [expected]


def test_authors_of_every_kind(widgets, pull):
    widgets.grant("stranger", "read")
    for login in ("stranger", "linter[bot]", None):
        pull.comment("Hello", by=login)
    assert read("comments(first: 3) { nodes { author { __typename login } authorAssociation } }")["comments"] == {
        "nodes": [
            {"author": {"__typename": "User", "login": "stranger"}, "authorAssociation": "NONE"},
            {"author": {"__typename": "Bot", "login": "linter"}, "authorAssociation": "NONE"},
            {"author": None, "authorAssociation": "NONE"},
        ]
    }
    assert rest("GET", "/collaborators/stranger/permission")["permission"] == "read"


def test_one_anchor_outside_the_diff_fails_the_whole_review(pull):
    good = {"path": "app.py", "body": "Hm", "start_line": 17, "line": 23}
    for anchor in ({"line": 24}, {"start_line": 16}, {"start_line": 23}, {"path": "other.py"}):
        with pytest.raises(ForgeError, match="422"):
            rest("POST", "/pulls/1/reviews", {"comments": [good, good | anchor]})
    assert (pull.reviews, pull.threads) == ([], [])


def test_one_pending_review_a_user_which_others_cannot_see(pull):
    pull.review("PENDING", "Someone else's draft")
    draft = rest("POST", "/pulls/1/reviews", {"comments": [{"path": "app.py", "body": "Hm", "line": 20}]})
    assert [(review["id"], review["state"]) for review in rest("GET", "/pulls/1/reviews")] == [(draft["id"], "PENDING")]
    assert [comment["body"] for comment in rest("GET", f"/pulls/1/reviews/{draft['id']}/comments")] == ["Hm"]
    with pytest.raises(ForgeError, match="one pending review"):
        rest("POST", "/pulls/1/reviews", {"body": "Another"})
    rest("DELETE", f"/pulls/1/reviews/{draft['id']}")
    assert pull.threads == []


def test_files_show_renames_and_odd_paths(widgets):
    text = widgets.git("show", "main:app.py") + "\n"
    widgets.commit("move", {"app.py": None, "src/app.py": text, 'né "w".txt': "diff --git a b\n"})
    widgets.open_pull("move")
    patch = "@@ -0,0 +1 @@\n+diff --git a b"
    assert rest("GET", "/pulls/1/files") == [
        {"filename": 'né "w".txt', "status": "added", "additions": 1, "deletions": 0, "patch": patch},
        {"filename": "src/app.py", "status": "renamed", "additions": 0, "deletions": 0, "previous_filename": "app.py"},
    ]


def test_broken_field_spoils_only_its_part(hub, pull):
    pull.check("test", "FAILURE")
    hub.faults.break_field("statusCheckRollup")
    answer = ask("state statusCheckRollup { state }")
    assert answer.data["repository"]["pullRequest"] == {"state": "OPEN", "statusCheckRollup": None}
    assert [error["path"][-1] for error in answer.errors] == ["statusCheckRollup"]


def test_seeded_faults_repeat_exactly(hub):
    def statuses():
        hub.faults.clear()
        hub.faults.fail(fraction=0.5, seed=3)
        return [requests.get(f"{hub.url}/user").status_code for _ in range(12)]

    first = statuses()
    assert (set(first), statuses()) == ({401, 502}, first)
