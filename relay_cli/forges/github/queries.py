"""The GraphQL that watching sends. The full read could fetch about 110 connections, which GitHub counts as 1 point."""

import json
from collections.abc import Sequence

from relay_cli.forges.model import PullId

_ALLOWANCE = "rateLimit { limit remaining resetAt }"
_PULSE = """
    state isDraft updatedAt headRefOid baseRefName mergeable mergeStateStatus reviewDecision isInMergeQueue
    commentCount: comments { totalCount } reviewCount: reviews { totalCount } threadCount: reviewThreads { totalCount }
    tally: statusCheckRollup {
        state contexts { checkRunCountsByState { state count } statusContextCountsByState { state count } }
    }
"""
_COMMENT = "fullDatabaseId author { __typename login } viewerDidAuthor body url createdAt lastEditedAt isMinimized"
_ABOUT = "url title body author { __typename login } closedAt"
_THREAD = "id path line originalLine originalStartLine diffSide isResolved isOutdated"
_CHECK = """
    __typename
    ... on StatusContext { id context state description targetUrl createdAt }
    ... on CheckRun {
        databaseId name status conclusion detailsUrl
        checkSuite { app { slug } workflowRun { event workflow { name } } }
    }
"""
# What shows whether checks are to be expected, and the workflows that have no check run yet.
_CI = """
    recent: commits(last: 10) { nodes { commit { statusCheckRollup { state } } } }
    newest: commits(last: 1) { nodes { commit {
        checkSuites(last: 100) {
            nodes { createdAt status conclusion workflowRun { databaseId event url workflow { name } } }
        }
    } } }
"""
_BASE_CI = "target { ... on Commit { statusCheckRollup { state } } }"
_LAST_MOVE = f"""
    lastMove: timelineItems(last: 1, itemTypes: [
        ADDED_TO_MERGE_QUEUE_EVENT, REMOVED_FROM_MERGE_QUEUE_EVENT, PULL_REQUEST_COMMIT, HEAD_REF_FORCE_PUSHED_EVENT
    ]) {{ nodes {{ ... on RemovedFromMergeQueueEvent {{
        id createdAt reason
        beforeCommit {{ oid statusCheckRollup {{ contexts(first: 100) {{ nodes {{ {_CHECK} }} }} }} }}
    }} }} }}
"""
_RULE = """
    parameters {
        ... on RequiredStatusChecksParameters { requiredStatusChecks { context } }
        ... on PullRequestParameters { requiredApprovingReviewCount requiredReviewThreadResolution }
    }
"""
_PROTECTION = (
    "refUpdateRule { requiredApprovingReviewCount requiredStatusCheckContexts requiresConversationResolution }"
)


def _page(name: str, fields: str, after: str = "") -> str:
    return f"{name}(first: 100{after}) {{ totalCount pageInfo {{ hasNextPage endCursor }} nodes {{ {fields} }} }}"


# Each list, by its path from the pull request.
LISTS = {
    "comments": _COMMENT,
    "reviews": f"{_COMMENT} state authorCanPushToRepository",
    "reviewThreads": f"{_THREAD} {_page('comments', f'{_COMMENT} state')}",
    "statusCheckRollup.contexts": _CHECK,
    "baseRef.rules": _RULE,
}


def pulse(pulls: Sequence[PullId]) -> str:
    aliases = " ".join(f"p{place}: {_pull(pull, '...Pulse')}" for place, pull in enumerate(pulls))
    fragment = f"fragment Pulse on PullRequest {{ {_PULSE} }}" if pulls else ""  # an unused one is an error
    return f"query Pulse {{ {_ALLOWANCE} {aliases} }} {fragment}"


def first_pages(pull: PullId) -> str:
    fields = (
        f"{_ABOUT} {_PULSE} {_CI} {_LAST_MOVE} baseRef {{ {_PROTECTION} {_BASE_CI} }} {' '.join(map(_list, LISTS))}"
    )
    workflows = f'workflows: object(expression: "refs/pull/{pull.number}/head:.github/workflows") {{ oid }}'
    return f"query Read {{ {_ALLOWANCE} viewer {{ login }} {_pull(pull, fields, workflows)} }}"


def next_page(pull: PullId, path: str) -> str:
    fields = f"headRefOid {_list(path, ', after: $after')}"
    return f"query Page($after: String!) {{ {_ALLOWANCE} {_pull(pull, fields)} }}"


def next_replies(pull: PullId) -> str:
    replies = _page("comments", f"{_COMMENT} state", ", after: $after")
    thread = f"node(id: $thread) {{ ... on PullRequestReviewThread {{ {replies} }} }}"
    return f"query Replies($thread: ID!, $after: String!) {{ {_ALLOWANCE} {_pull(pull, 'headRefOid')} {thread} }}"


def _list(path: str, after: str = "") -> str:
    parent, _, name = path.rpartition(".")
    page = _page(name, LISTS[path], after)
    return f"{parent} {{ {page} }}" if parent else page


def _pull(pull: PullId, fields: str, of_repository: str = "") -> str:
    owner, name = json.dumps(pull.repository.owner), json.dumps(pull.repository.name)
    selection = f"pullRequest(number: {pull.number}) {{ {fields} }} {of_repository}"
    return f"repository(owner: {owner}, name: {name}) {{ {selection} }}"
