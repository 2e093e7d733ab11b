"""The stand-in's things as GraphQL objects. A function is a field that takes arguments, or is costly."""

from collections import Counter

from tests.rig.github.records import PASSING, stamp


class GraphRefusal(Exception):
    def __init__(self, kind, message):
        super().__init__(message)
        self.kind = kind


def root(hub, cost, node_count):
    allowance = hub.allowance("graphql")

    def repository(owner, name, **_):
        if repo := hub.find_repo(owner, name):
            return _repository(repo)
        raise GraphRefusal("NOT_FOUND", f"Could not resolve to a Repository with the name '{owner}/{name}'.")

    def resolve(input, resolved):
        pull, thread = _find(hub, input["threadId"], "PRRT")
        if hub.login != pull.author and not pull.repo.can_write(hub.login):
            raise GraphRefusal("FORBIDDEN", f"{hub.login} does not have the correct permissions.")
        pull.resolve(thread, resolved)
        return {"thread": _thread(pull, thread), "clientMutationId": input.get("clientMutationId")}

    def reply(input):
        pull, thread = _find(hub, input["pullRequestReviewThreadId"], "PRRT")
        draft = "pullRequestReviewId" in input and _find(hub, input["pullRequestReviewId"], "PRR")[1]
        return {"comment": _inline(pull, thread, pull.reply(thread, input["body"], hub.login, draft))}

    def node(id):
        prefix = id.partition("_")[0]
        pull, item = _find(hub, id, prefix)
        return _pull(pull) if prefix == "PR" else {"PRRT": _thread, "PRR": _review, "IC": _comment}[prefix](pull, item)

    return {
        "viewer": _actor(hub.login),
        "repository": repository,
        "node": node,
        "addPullRequestReviewThreadReply": reply,
        "rateLimit": {
            "cost": cost,
            "nodeCount": node_count,
            "limit": allowance.limit,
            "used": allowance.used,
            "remaining": allowance.remaining,
            "resetAt": stamp(allowance.reset),
        },
        "resolveReviewThread": lambda input: resolve(input, True),
        "unresolveReviewThread": lambda input: resolve(input, False),
    }


def _find(hub, node_id, prefix):
    for pull in (pull for repo in hub.repos.values() for pull in repo.pulls):
        kinds = {"PR": [pull], "PRRT": pull.visible_threads(), "PRR": pull.visible_reviews(), "IC": pull.comments}
        for item in kinds.get(prefix, ()):
            if node_id == f"{prefix}_{item.id}":
                return pull, item
    raise GraphRefusal("NOT_FOUND", f"Could not resolve to a node with the global id of '{node_id}'")


def _identity(kind, prefix, item):
    return {"__typename": kind, "id": f"{prefix}_{item.id}", "databaseId": item.id, "fullDatabaseId": str(item.id)}


def _actor(login):
    """Unlike REST, GraphQL names an app without `[bot]`."""
    return login and {"__typename": "Bot" if login.endswith("[bot]") else "User", "login": login.removesuffix("[bot]")}


def _repository(repo):
    def pull_request(number):
        for pull in repo.pulls:
            if pull.number == number:
                return _pull(pull)
        raise GraphRefusal("NOT_FOUND", f"Could not resolve to a PullRequest with the number of {number}.")

    def pull_requests(states=None, headRefName=None, baseRefName=None, orderBy=None):
        return [
            _pull(pull)
            for pull in (reversed(repo.pulls) if orderBy and orderBy["direction"] == "DESC" else repo.pulls)
            if (not states or pull.state.upper() in states)
            and headRefName in (None, pull.head)
            and baseRefName in (None, pull.base)
        ]

    return {
        **_identity("Repository", "R", repo),
        "name": repo.name,
        "nameWithOwner": repo.full_name,
        "owner": _actor(repo.owner),
        "url": repo.url,
        "isFork": repo.parent is not None,
        "parent": lambda: repo.parent and _repository(repo.parent),
        "viewerPermission": repo.access(repo.hub.login)[0].upper(),
        "defaultBranchRef": lambda: _ref(repo, repo.default_branch),
        "ref": lambda qualifiedName: _ref(repo, qualifiedName.removeprefix("refs/heads/")),
        "object": lambda expression: (
            (oid := repo.git("rev-parse", "--verify", expression, check=False)) and {"__typename": "Tree", "oid": oid}
        ),
        "pullRequest": pull_request,
        "pullRequests": pull_requests,
    }


def _ref(repo, branch):
    if branch not in repo.branches:
        return None
    rules = repo.protections.get(branch)
    rule = rules and {
        "requiredApprovingReviewCount": rules.reviews,
        "requiredStatusCheckContexts": list(rules.checks),
        "requiresConversationResolution": rules.resolved_threads,
    }
    in_ruleset = rules and rules.ruleset
    return {
        "name": branch,
        "target": _commit(repo, repo.branches[branch]),
        "refUpdateRule": None if in_ruleset else rule,
        "rules": _ruleset(rules) if in_ruleset else [],
    }


def _ruleset(rules):
    checks = {"requiredStatusChecks": [{"context": name} for name in rules.checks]}
    reviews = {"requiredApprovingReviewCount": rules.reviews, "requiredReviewThreadResolution": rules.resolved_threads}
    return [
        {"parameters": {"__typename": "RequiredStatusChecksParameters", **checks}},
        {"parameters": {"__typename": "PullRequestParameters", **reviews}},
        {"parameters": None},
    ]


def _pull(pull):
    repo, state = pull.repo, pull.state

    def commits():
        shas = repo.git("rev-list", "--reverse", f"{pull.base_sha}..{pull.head_sha}").split()
        return [{"commit": _commit(repo, sha, pull)} for sha in shas]

    def reviews(states=None, author=None):
        wanted = (r for r in pull.visible_reviews() if (not states or r.state in states) and author in (None, r.author))
        return [_review(pull, review) for review in wanted]

    def timeline(itemTypes):
        """Only its last move: a removal from the merge queue, unless a push came after that."""
        removal = pull.removal
        if not (removal and removal.head == pull.head_sha and "REMOVED_FROM_MERGE_QUEUE_EVENT" in itemTypes):
            return [{"__typename": "PullRequestCommit"}]
        before = removal.commit and _commit(repo, removal.commit, pull)
        fields = {"createdAt": stamp(removal.time), "reason": removal.reason, "beforeCommit": before}
        return [_identity("RemovedFromMergeQueueEvent", "RFMQE", removal) | fields]

    def latest_reviews():
        return [_review(pull, r) for r in {r.author: r for r in pull.reviews if r.state != "PENDING"}.values()]

    def opinions(writersOnly=False):
        return [_review(pull, r) for r in pull.opinions if not writersOnly or repo.can_write(r.author)]

    return {
        **_identity("PullRequest", "PR", pull),
        **_authorship(pull, pull.author),
        "number": pull.number,
        "url": pull.url,
        "title": pull.title,
        "body": pull.body,
        "state": state.upper(),
        "isDraft": pull.draft,
        "closed": state != "open",
        "merged": state == "merged",
        "createdAt": stamp(pull.created),
        "updatedAt": stamp(pull.updated),
        "closedAt": stamp(pull.closed),
        "mergedAt": stamp(pull.closed) if pull.merge_sha else None,
        "repository": lambda: _repository(repo),
        "baseRepository": lambda: _repository(repo),
        "baseRef": lambda: _ref(repo, pull.base),
        "baseRefName": pull.base,
        "baseRefOid": pull.base_sha,
        "headRepository": lambda: _repository(pull.source),
        "headRepositoryOwner": _actor(pull.source.owner),
        "headRef": lambda: _ref(pull.source, pull.head),
        "headRefName": pull.head,
        "headRefOid": pull.head_sha,
        "isCrossRepository": pull.source is not repo,
        "mergeable": lambda: pull.mergeable,
        "mergeStateStatus": lambda: pull.merge_state,
        "mergeCommit": lambda: pull.merge_sha and _commit(repo, pull.merge_sha),
        "reviewDecision": pull.review_decision,
        "isMergeQueueEnabled": pull.rules.queue,
        "isInMergeQueue": pull in repo.queue,
        "autoMergeRequest": None if pull.auto_merge is None else {"enabledAt": stamp(pull.auto_merge)},
        "stack": None,
        "statusCheckRollup": lambda: _rollup(repo, pull.head_sha, pull),
        "commits": commits,
        "timelineItems": timeline,
        "changedFiles": lambda: len(pull.files()),
        "files": lambda: map(_file, pull.files().values()),
        "comments": lambda: [_comment(pull, comment) for comment in pull.comments],
        "reviews": reviews,
        "latestReviews": latest_reviews,
        "latestOpinionatedReviews": opinions,
        "reviewThreads": lambda: [_thread(pull, thread) for thread in pull.visible_threads()],
    }


def _file(file):
    change = "DELETED" if file.status == "removed" else file.status.upper()
    return {"path": file.path, "changeType": change, "additions": file.count("+"), "deletions": file.count("-")}


def _authorship(pull, login):
    return {
        "author": _actor(login),
        "authorAssociation": pull.repo.access(login)[1],
        "viewerDidAuthor": login == pull.hub.login,
    }


def _comment(pull, comment, kind="IssueComment", prefix="IC", anchor="issuecomment-"):
    return {
        **_identity(kind, prefix, comment),
        **_authorship(pull, comment.author),
        "body": comment.body,
        "url": f"{pull.url}#{anchor}{comment.id}",
        "createdAt": stamp(comment.created),
        "updatedAt": stamp(comment.edited or comment.created),
        "lastEditedAt": stamp(comment.edited),
        "isMinimized": False,
    }


def _review(pull, review):
    return {
        **_comment(pull, review, "PullRequestReview", "PRR", "pullrequestreview-"),
        "state": review.state,
        "submittedAt": stamp(review.submitted),
        "commit": lambda: _commit(pull.repo, review.commit, pull),
        "authorCanPushToRepository": pull.repo.can_write(review.author),
        "comments": lambda: [_inline(pull, *pair) for pair in pull.inline_comments(review)],
    }


def _place(pull, thread):
    return {
        "path": thread.path,
        "line": lambda: None if pull.is_outdated(thread) else thread.line,
        "startLine": lambda: None if pull.is_outdated(thread) else thread.start_line,
        "originalLine": thread.line,
        "originalStartLine": thread.start_line,
        "subjectType": "LINE",
    }


def _thread(pull, thread):
    return {
        **_identity("PullRequestReviewThread", "PRRT", thread),
        **_place(pull, thread),
        "diffSide": thread.side,
        "startDiffSide": thread.start_side,
        "isResolved": thread.resolved,
        "isOutdated": lambda: pull.is_outdated(thread),
        "comments": lambda: [_inline(pull, thread, comment) for comment in thread.comments],
    }


def _inline(pull, thread, comment):
    first = thread.comments[0]
    return {
        **_comment(pull, comment, "PullRequestReviewComment", "PRRC", "discussion_r"),
        **_place(pull, thread),
        "state": "PENDING" if comment.review.state == "PENDING" else "SUBMITTED",
        "outdated": lambda: pull.is_outdated(thread),
        "originalCommit": lambda: _commit(pull.repo, thread.commit, pull),
        "replyTo": lambda: None if comment is first else _inline(pull, thread, first),
        "pullRequestReview": lambda: _review(pull, comment.review),
    }


def _commit(repo, sha, pull=None):
    return {
        "__typename": "Commit",
        "oid": sha,
        "messageHeadline": lambda: repo.git("log", "-1", "--format=%s", sha),
        "committedDate": lambda: stamp(int(repo.git("log", "-1", "--format=%ct", sha))),
        "statusCheckRollup": lambda: _rollup(repo, sha, pull),
        "checkSuites": lambda: [_with_checks_access(repo, _suite(repo, run)) for run in repo.runs(sha)],
    }


def _with_checks_access(repo, node):
    """An error in a list becomes a null there, with an entry in `errors`."""
    denied = "checks" in repo.hub.denied and node["__typename"] != "StatusContext"
    return GraphRefusal("FORBIDDEN", "Resource not accessible by personal access token") if denied else node


def _suite(repo, run):
    about = {"databaseId": run.id, "event": "pull_request", "url": f"{repo.url}/actions/runs/{run.id}"}
    return {
        "__typename": "CheckSuite",
        "createdAt": stamp(run.started),
        "status": run.status,
        "conclusion": run.conclusion,
        "workflowRun": {**about, "workflow": {"name": run.workflow}},
    }


def _rollup(repo, sha, pull):
    """It lists every run, the superseded ones too, and its state is that of the newest of each."""
    checks = [check for check in repo.checks if check.sha == sha]
    if not checks:
        return None
    results = {(check.workflow, check.name): check.result for check in checks}.values()
    failed = any(result and result not in PASSING for result in results)
    required = pull.rules.checks if pull else ()
    return {
        "state": "FAILURE" if failed else "PENDING" if None in results else "SUCCESS",
        "contexts": {
            "nodes": [_with_checks_access(repo, _check(repo, check, check.name in required)) for check in checks],
            "checkRunCountsByState": _counts(c.result or "IN_PROGRESS" for c in checks if not c.is_status),
            "statusContextCountsByState": _counts(c.result or "PENDING" for c in checks if c.is_status),
        },
    }


def _counts(states):
    return [{"state": state, "count": count} for state, count in Counter(states).items()]


def _check(repo, check, required):
    started = stamp(check.started)
    if check.is_status:
        return {
            **_identity("StatusContext", "SC", check),
            "context": check.name,
            "state": check.result or "PENDING",
            "description": check.summary,
            "targetUrl": f"https://ci.invalid/{check.id}",
            "createdAt": started,
            "isRequired": required,
        }
    run_id = next(other.id for other in repo.checks if (other.sha, other.workflow) == (check.sha, check.workflow))
    run = {"databaseId": run_id, "event": "pull_request", "workflow": {"name": check.workflow}}
    return {
        **_identity("CheckRun", "CR", check),
        "name": check.name,
        "status": "COMPLETED" if check.result else "IN_PROGRESS",
        "conclusion": check.result,
        "startedAt": started,
        "completedAt": started if check.result else None,
        "detailsUrl": f"{repo.url}/actions/runs/{run_id}/job/{check.id}",
        "title": None,
        "summary": check.summary,
        "isRequired": required,
        "checkSuite": {"app": {"slug": check.app}, "workflowRun": run if check.app == "github-actions" else None},
    }
