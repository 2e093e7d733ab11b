"""Read pull requests: a cheap pulse of many, or all of one. What cannot be read whole is an error."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from relay_cli.github import feedback, permissions, queries
from relay_cli.github.client import Client, GitHubError
from relay_cli.github.remotes import PullId
from relay_cli.github.snapshots import Allowance, Check, Comment, Pending, PendingComment, Snapshot, Thread, fingerprint

BATCH = 50
_FAILED = ("FAILURE", "ERROR", "TIMED_OUT", "ACTION_REQUIRED", "STARTUP_FAILURE", "CANCELLED", "STALE")
_PASSED = ("SUCCESS", "NEUTRAL", "SKIPPED")
_SIGNED = (
    *("state", "isDraft", "updatedAt", "headRefOid", "baseRefName", "mergeable", "mergeStateStatus"),
    *("reviewDecision", "isInMergeQueue", "commentCount", "reviewCount", "threadCount"),
)

Node = dict[str, Any]


@dataclass(frozen=True)
class Pulse:
    """Each pull request that was asked for is in either `signatures` or `errors`."""

    signatures: dict[PullId, str]
    errors: dict[PullId, str]
    allowance: Allowance


def pulse(host: str, pulls: Sequence[PullId]) -> Pulse:
    client, distinct = Client(host), list(dict.fromkeys(pulls))
    signatures: dict[PullId, str] = {}
    errors: dict[PullId, str] = {}
    for start in range(0, len(distinct) or 1, BATCH):
        batch = {f"p{place}": pull for place, pull in enumerate(distinct[start : start + BATCH])}
        answer = client.graphql(queries.pulse(list(batch.values())))
        for error in answer.errors:
            if (alias := (error.get("path") or [""])[0]) not in batch:
                raise _partial(host, error)
            errors.setdefault(batch[alias], _partial(batch[alias], error).message)
        for alias, pull in batch.items():
            if not (node := _at(answer.data, f"{alias}.pullRequest")):
                errors.setdefault(pull, f"GitHub's answer leaves out {pull}")
            elif pull not in errors:
                signatures[pull] = _signature(node)
    return Pulse(signatures, errors, _allowance(answer.data))


def read(pull: PullId, with_writers: bool = True) -> Snapshot:
    """Finding out who may write can cost a request for each commenter."""
    reading = _Reading(pull)
    node = reading.first
    lists = {path: reading.whole(path) for path in queries.LISTS}
    talks = [(thread, reading.replies(thread)) for thread in lists["reviewThreads"]]
    threads = [_thread(*talk) for talk in talks]
    protection = _at(node, "baseRef.refUpdateRule") or {}  # branch protection; rulesets are listed apart
    rules = [protection, *(rule["parameters"] or {} for rule in lists["baseRef.rules"])]
    required = [check["context"] for rule in rules for check in rule.get("requiredStatusChecks") or ()]
    snapshot = Snapshot(
        url=node["url"],
        title=node["title"],
        body=node["body"],
        author=_login(node),
        pending=_pending(lists["reviews"], talks),
        state=node["state"].lower(),
        head=node["headRefOid"],
        base=node["baseRefName"],
        signature=_signature(node),
        allowance=reading.allowance,
        viewer=reading.viewer,
        draft=node["isDraft"],
        in_queue=node["isInMergeQueue"],
        closed_at=node["closedAt"],
        mergeable=node["mergeable"],
        merge_state=node["mergeStateStatus"],
        review_decision=node["reviewDecision"],
        required_approvals=max(rule.get("requiredApprovingReviewCount") or 0 for rule in rules),
        required_checks=frozenset(required + (protection.get("requiredStatusCheckContexts") or [])),
        must_resolve_threads=any(
            rule.get("requiresConversationResolution") or rule.get("requiredReviewThreadResolution") for rule in rules
        ),
        checks=_newest_checks(lists["statusCheckRollup.contexts"]),
        comments=tuple(map(_comment, lists["comments"])),
        reviews=tuple(_comment(review, review["state"]) for review in _submitted(lists["reviews"])),
        threads=tuple(thread for thread in threads if thread.comments),
    )
    if not with_writers:
        return snapshot
    return replace(snapshot, writers=_writers(reading.client, pull, snapshot, lists["reviews"]))


class _Reading:
    """The pages of one pull request, all at one head."""

    def __init__(self, pull: PullId) -> None:
        self.pull, self.client = pull, Client(pull.repository.host)
        data = self._ask(queries.first_pages(pull))
        self.first: Node = data["repository"]["pullRequest"]
        self.viewer: str = data["viewer"]["login"]

    def whole(self, path: str) -> list[Node]:
        if self.first[path.partition(".")[0]] is None and "." in path:  # no CI, or the base is deleted
            return []
        return self._follow(_at(self.first, path), queries.next_page(self.pull, path), f"repository.pullRequest.{path}")

    def replies(self, thread: Node) -> list[Node]:
        return self._follow(thread["comments"], queries.next_replies(self.pull), "node.comments", thread=thread["id"])

    def _follow(self, page: Node | None, query: str, path: str, **variables: str) -> list[Node]:
        nodes: list[Node] = []
        cursors = {None}
        while page and page["nodes"] is not None and None not in page["nodes"]:
            nodes += page["nodes"]
            more, cursor = page["pageInfo"]["hasNextPage"], page["pageInfo"]["endCursor"]
            if not more and len(nodes) >= page["totalCount"]:
                return nodes
            if not more or cursor in cursors:
                break
            cursors.add(cursor)
            data = self._ask(query, after=cursor, **variables)
            if data["repository"]["pullRequest"]["headRefOid"] != self.first["headRefOid"]:
                raise GitHubError(f"the head of {self.pull} moved while it was read", transient=True)
            page = _at(data, path)
        raise GitHubError(f"GitHub cut short the {path.rpartition('.')[2]} of {self.pull}", transient=True)

    def _ask(self, query: str, **variables: str | None) -> Node:
        answer = self.client.graphql(query, variables)
        if answer.errors or not _at(answer.data, "repository.pullRequest"):
            raise _partial(self.pull, answer.errors[0] if answer.errors else {})
        self.allowance = _allowance(answer.data)
        return answer.data


def _at(node: Any, path: str) -> Any:
    for name in path.split("."):
        node = node.get(name) if node else None
    return node


def _partial(subject: object, error: Node) -> GitHubError:
    if error.get("type") == "NOT_FOUND" and len(error.get("path") or ()) <= 2 and error.get("path") != ["node"]:
        return GitHubError(f"{subject} is not on GitHub, or the token has no access", status=404)
    reason = " ".join(str(error.get("message", "no reason given")).split())
    message = f"GitHub answered only in part for {subject}: {reason}"
    return GitHubError(message, status=200, transient=error.get("type") not in ("FORBIDDEN", "INSUFFICIENT_SCOPES"))


def _allowance(data: Node) -> Allowance:
    if not (limit := data.get("rateLimit")):  # an Enterprise server may have its limits turned off
        return Allowance(5000, 5000, time.time() + 3600)
    return Allowance(limit["limit"], limit["remaining"], datetime.fromisoformat(limit["resetAt"]).timestamp())


def _signature(node: Node) -> str:
    """Of the checks it counts only failures, so that a long run of passing ones causes no reads."""
    tallies = (_at(node, "tally.contexts") or {}).values()
    failures = sum(entry["count"] for tally in tallies for entry in tally or () if entry["state"] in _FAILED)
    return fingerprint([node[name] for name in _SIGNED], _at(node, "tally.state"), failures)


def _submitted(nodes: list[Node]) -> list[Node]:
    """GitHub shows the user their own pending review and its comments."""
    return [node for node in nodes if node["state"] != "PENDING"]


def _pending(reviews: list[Node], talks: list[tuple[Node, list[Node]]]) -> Pending | None:
    comments = tuple(
        PendingComment(
            _comment(node).body,
            thread["path"],
            thread["originalLine"],
            thread["originalStartLine"],
            thread["diffSide"],
            place > 0,
        )
        for thread, replies in talks
        for place, node in enumerate(replies)
        if node["state"] == "PENDING"
    )
    review = next((_comment(node) for node in reviews if node["state"] == "PENDING"), None)
    return Pending(review.id, review.body, comments) if review else None


def _login(node: Node) -> str | None:
    """GraphQL drops an app's `[bot]`, and a person can have the name that is left."""
    author = node["author"]
    return author["login"] + ("[bot]" if author["__typename"] == "Bot" else "") if author else None


def _comment(node: Node, verdict: str | None = None) -> Comment:
    return Comment(
        id=int(node["fullDatabaseId"]),
        author=_login(node),
        body=node["body"].replace("\r\n", "\n"),
        url=node["url"],
        created=node["createdAt"],
        edited=node["lastEditedAt"],
        mine=node["viewerDidAuthor"],
        hidden=node["isMinimized"],
        verdict=verdict,
    )


def _thread(node: Node, replies: list[Node]) -> Thread:
    comments, line = tuple(map(_comment, _submitted(replies))), node["line"] or node["originalLine"]
    return Thread(node["id"], node["path"], line, comments, node["isResolved"], node["isOutdated"])


def _newest_checks(nodes: list[Node]) -> tuple[Check, ...]:
    """The rollup also lists runs that a later one has replaced."""
    checks = map(_check, sorted(nodes, key=lambda node: node.get("databaseId") or 0))
    return tuple({(check.source, check.event, check.name): check for check in checks}.values())


def _check(node: Node) -> Check:
    if node["__typename"] == "StatusContext":
        run = f"{node['id']}@{node['createdAt']}"
        return Check(node["context"], _state(node["state"]), run, result=node["state"], url=node["targetUrl"])
    result = node["conclusion"] if node["status"] == "COMPLETED" else node["status"]
    app, workflow = _at(node, "checkSuite.app.slug"), _at(node, "checkSuite.workflowRun")
    return Check(
        name=node["name"],
        state=_state(result),
        run=str(node["databaseId"]),
        source=_at(workflow, "workflow.name") or app or "",
        event=_at(workflow, "event") or "",
        result=result or "",
        url=node["detailsUrl"],
        job=node["databaseId"] if app == "github-actions" else None,
    )


def _state(result: str | None) -> Literal["pending", "passed", "failed"]:
    return "failed" if result in _FAILED else "passed" if result in _PASSED else "pending"


def _writers(client: Client, pull: PullId, snapshot: Snapshot, reviews: list[Node]) -> frozenset[str]:
    """A review says whether its author may push, and each comment in a thread has one. The rest cost a request."""
    known = {_login(review): review["authorCanPushToRepository"] for review in reviews}
    if snapshot.state == "open":
        for comment in (comment for entry in feedback.unanswered(snapshot) for comment in entry.comments):
            if comment.author and comment.author not in known and not (comment.mine or comment.by_bot):
                owns = comment.author.lower() == pull.repository.owner.lower()
                known[comment.author] = owns or permissions.can_write(client, pull.repository, comment.author)
    return frozenset(login for login, writes in known.items() if login and writes)
