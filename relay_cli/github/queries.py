"""The GraphQL that watching sends. The full read could fetch about 110 connections, which GitHub counts as 1 point."""

import json
from collections.abc import Sequence

from relay_cli.github.remotes import PullId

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
    ... on StatusContext { id context state targetUrl createdAt }
    ... on CheckRun {
        databaseId name status conclusion detailsUrl
        checkSuite { app { slug } workflowRun { event workflow { name } } }
    }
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
    fields = f"{_ABOUT} {_PULSE} baseRef {{ {_PROTECTION} }} {' '.join(map(_list, LISTS))}"
    return f"query Read {{ {_ALLOWANCE} viewer {{ login }} {_pull(pull, fields)} }}"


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


def _pull(pull: PullId, fields: str) -> str:
    owner, name = json.dumps(pull.repository.owner), json.dumps(pull.repository.name)
    return f"repository(owner: {owner}, name: {name}) {{ pullRequest(number: {pull.number}) {{ {fields} }} }}"
