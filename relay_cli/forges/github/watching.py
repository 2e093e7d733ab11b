"""Read pull requests: a cheap pulse of many, or all of one. What cannot be read whole is an error."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from relay_cli.forges import feedback
from relay_cli.forges.errors import ForgeError
from relay_cli.forges.github import ci, permissions, queries
from relay_cli.forges.github.client import Answer, GitHubApi
from relay_cli.forges.model import PullId
from relay_cli.forges.snapshots import (
    Allowance,
    CiCheck,
    Comment,
    Ejection,
    Pending,
    PendingComment,
    PullSnapshot,
    Pulse,
    Thread,
    fingerprint,
    no_limit,
)

BATCH = 50
SMALLEST_BATCH = 5  # asking for each alone would drain the user's allowance
# The parts of a pull request that a fine-grained token may be refused, and that a read can do without.
_OPTIONAL = ("statusCheckRollup", "tally", "recent", "newest", "lastMove", "baseRef")
_SIGNED = (
    *("state", "isDraft", "updatedAt", "headRefOid", "baseRefName", "mergeable", "mergeStateStatus"),
    *("reviewDecision", "isInMergeQueue", "commentCount", "reviewCount", "threadCount"),
)

Node = dict[str, Any]


def pulse(host: str, pulls: Sequence[PullId]) -> Pulse:
    client, distinct = GitHubApi(host), list(dict.fromkeys(pulls))
    signatures: dict[PullId, str] = {}
    errors: dict[PullId, str] = {}
    size, start = BATCH, 0
    while True:
        batch = {f"p{place}": pull for place, pull in enumerate(distinct[start : start + size])}
        if (answer := _ask_batch(client, list(batch.values()))) is None:
            size = max(len(batch) // 2, SMALLEST_BATCH)
            continue
        for error in _real_errors(answer):
            if (alias := (error.get("path") or [""])[0]) not in batch:
                raise _partial(host, error)
            errors.setdefault(batch[alias], _partial(batch[alias], error).message)
        for alias, pull in batch.items():
            if not (node := _at(answer.data, f"{alias}.pullRequest")):
                errors.setdefault(pull, f"GitHub's answer leaves out {pull}")
            elif pull not in errors:
                signatures[pull] = _signature(node)
        if (start := start + size) >= len(distinct):
            return Pulse(signatures, errors, _allowance(answer.data))


def _ask_batch(client: GitHubApi, pulls: list[PullId]) -> Answer | None:
    """Query a batch's pulse. Returns None if GitHub gave up on it, and a smaller batch may work."""
    can_shrink = len(pulls) > SMALLEST_BATCH
    try:
        answer = client.graphql(queries.pulse(pulls))
    except ForgeError as error:
        if can_shrink and (error.outcome_unknown or "resource limits" in error.message.lower()):
            return None
        raise
    return None if can_shrink and any(e.get("type") == "RESOURCE_LIMITS_EXCEEDED" for e in answer.errors) else answer


def read(pull: PullId, with_writers: bool = True) -> PullSnapshot:
    """Read a whole pull request. `with_writers` can cost a request for each commenter."""
    pages = _PullPages(pull)
    node = pages.first
    lists = {path: pages.whole(path) for path in queries.LISTS}
    discussions = [(thread, pages.replies(thread)) for thread in lists["reviewThreads"]]
    threads = [_thread(*discussion) for discussion in discussions]
    protection = _at(node, "baseRef.refUpdateRule") or {}  # branch protection; rulesets are listed apart
    rules = [protection, *(rule["parameters"] or {} for rule in lists["baseRef.rules"])]
    required = [check["context"] for rule in rules for check in rule.get("requiredStatusChecks") or ()]
    checks, suites = _checks(pages, lists["statusCheckRollup.contexts"]), _suites(node)
    snapshot = PullSnapshot(
        url=node["url"],
        title=node["title"],
        body=node["body"],
        author=_login(node),
        pending=_pending(lists["reviews"], discussions),
        state=node["state"].lower(),
        head=node["headRefOid"],
        base=node["baseRefName"],
        signature=_signature(node),
        allowance=pages.allowance,
        viewer=pages.viewer,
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
        checks=checks,
        has_ci=pages.has_workflows or _has_had_checks(node),
        hides_checks=pages.hides_checks,
        ejection=_ejection(pages, suites),
        comments=tuple(map(_comment, lists["comments"])),
        reviews=tuple(_comment(review, review["state"]) for review in _submitted(lists["reviews"])),
        threads=tuple(thread for thread in threads if thread.comments),
    )
    if not with_writers:
        return snapshot
    return replace(snapshot, writers=_writers(pages.client, pull, snapshot, lists["reviews"]))


class _PullPages:
    """The pages of one pull request, all at one head."""

    def __init__(self, pull: PullId) -> None:
        self.pull, self.client = pull, GitHubApi(pull.repository.host)
        self.refused: set[str] = set()
        data = self._ask(queries.first_pages(pull))
        self.has_workflows = bool(data["repository"]["workflows"])
        self.hides_checks = "statusCheckRollup" in self.refused
        self.first: Node = data["repository"]["pullRequest"]
        self.viewer: str = data["viewer"]["login"]

    def whole(self, path: str) -> list[Node]:
        parent = path.partition(".")[0]
        if self.first[parent] is None and "." in path:  # no CI, or the base is deleted
            return []
        if parent in self.refused and None in (_at(self.first, f"{path}.nodes") or [None]):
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
                raise ForgeError(f"the head of {self.pull} moved while it was read", transient=True)
            page = _at(data, path)
        raise ForgeError(f"GitHub cut short the {path.rpartition('.')[2]} of {self.pull}", transient=True)

    def _ask(self, query: str, **variables: str | None) -> Node:
        answer = self.client.graphql(query, variables)
        if (errors := _real_errors(answer)) or not _at(answer.data, "repository.pullRequest"):
            raise _partial(self.pull, next(iter(errors or answer.errors), {}))
        self.refused |= {error["path"][2] for error in answer.errors if len(error["path"]) > 2}
        self.allowance = _allowance(answer.data)
        return answer.data


def _real_errors(answer: Answer) -> list[Node]:
    def is_expected(path: list[Any]) -> bool:
        return path[1:] == ["workflows"] or (len(path) > 2 and path[2] in _OPTIONAL)

    return [e for e in answer.errors if not (e.get("type") == "FORBIDDEN" and is_expected(e.get("path") or []))]


def _at(node: Any, path: str) -> Any:
    for name in path.split("."):
        node = node.get(name) if node else None
    return node


def _partial(subject: object, error: Node) -> ForgeError:
    if error.get("type") == "NOT_FOUND" and len(error.get("path") or ()) <= 2 and error.get("path") != ["node"]:
        return ForgeError(f"{subject} is not on GitHub, or the token has no access", status=404)
    reason = " ".join(str(error.get("message", "no reason given")).split())
    message = f"GitHub answered only in part for {subject}: {reason}"
    return ForgeError(message, status=200, transient=error.get("type") not in ("FORBIDDEN", "INSUFFICIENT_SCOPES"))


def _allowance(data: Node) -> Allowance:
    if not (limit := data.get("rateLimit")):  # an Enterprise server may have its limits turned off
        return no_limit()
    return Allowance(limit["limit"], limit["remaining"], datetime.fromisoformat(limit["resetAt"]).timestamp())


def _signature(node: Node) -> str:
    """Hash what shows that a pull request changed. Only failed checks count, so passing ones cause no reads."""
    tallies = (_at(node, "tally.contexts") or {}).values()
    failures = sum(entry["count"] for tally in tallies for entry in tally or () if entry["state"] in ci.FAILED)
    return fingerprint([node[name] for name in _SIGNED], _at(node, "tally.state"), failures)


def _submitted(nodes: list[Node]) -> list[Node]:
    """Leave out the user's own pending review and its comments, which GitHub lists too."""
    return [node for node in nodes if node["state"] != "PENDING"]


def _pending(reviews: list[Node], discussions: list[tuple[Node, list[Node]]]) -> Pending | None:
    comments = tuple(
        PendingComment(
            _comment(node).body,
            thread["path"],
            thread["originalLine"],
            thread["originalStartLine"],
            thread["diffSide"],
            place > 0,
        )
        for thread, replies in discussions
        for place, node in enumerate(replies)
        if node["state"] == "PENDING"
    )
    review = next((_comment(node) for node in reviews if node["state"] == "PENDING"), None)
    return Pending(review.id, review.body, comments) if review else None


def _login(node: Node) -> str | None:
    """Return the author's login, with the `[bot]` that GraphQL drops: a person can have the same name."""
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


def _nodes(node: Node | None, path: str) -> list[Node]:
    return [found for found in _at(node, f"{path}.nodes") or () if found]


def _suites(node: Node) -> list[Node]:
    return [suite for newest in _nodes(node, "newest") for suite in _nodes(newest, "commit.checkSuites")]


def _checks(pages: _PullPages, contexts: list[Node]) -> tuple[CiCheck, ...]:
    node = pages.first
    is_unreadable = pages.hides_checks or ("newest" in pages.refused and not contexts)
    if is_unreadable and node["state"] == "OPEN":
        return ci.from_rest(pages.client, pages.pull.repository, node["headRefOid"], _at(node, "tally.state"))
    return ci.from_rollup(contexts, _suites(node))


def _has_had_checks(node: Node) -> bool:
    commits = [_at(node, "baseRef.target"), *(entry["commit"] for entry in _nodes(node, "recent"))]
    return any(_at(commit, "statusCheckRollup") for commit in commits)


def _ejection(pages: _PullPages, suites: list[Node]) -> Ejection | None:
    node = pages.first
    event = next(iter(_nodes(node, "lastMove")), None)
    if not event or node["isInMergeQueue"] or node["state"] != "OPEN":
        return None
    # The timeline places a commit by when it was made. Its first suite says when it was pushed.
    if suites and min(suite["createdAt"] for suite in suites) > event["createdAt"]:
        return None
    commit = event["beforeCommit"]
    if commit and "lastMove" in pages.refused:
        checks = ci.from_rest(pages.client, pages.pull.repository, commit["oid"], None)
    else:
        checks = ci.from_rollup(_nodes(commit, "statusCheckRollup.contexts"))
    return Ejection(event["id"], event["reason"], checks)


def _writers(client: GitHubApi, pull: PullId, snapshot: PullSnapshot, reviews: list[Node]) -> frozenset[str]:
    """Return the commenters with write access. A review says so of its author; each other one costs a request."""
    known = {_login(review): review["authorCanPushToRepository"] for review in reviews}
    if snapshot.state == "open":
        for comment in (comment for entry in feedback.unanswered(snapshot) for comment in entry.comments):
            if comment.author and comment.author not in known and not (comment.mine or comment.by_bot):
                owns = comment.author.lower() == pull.repository.owner.lower()
                known[comment.author] = owns or permissions.can_write(client, pull.repository, comment.author)
    return frozenset(login for login, writes in known.items() if login and writes)
