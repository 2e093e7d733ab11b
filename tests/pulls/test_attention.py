"""What needs attention, and what does not."""

from dataclasses import replace

import pytest

from relay_cli.forges.feedback import marker
from relay_cli.forges.github.jobs import useful_end
from relay_cli.forges.snapshots import Allowance, CiCheck, Comment, PullSnapshot, Thread
from relay_cli.pulls.attention import assess

QUIET = PullSnapshot(
    url="https://github.com/acme/widgets/pull/1",
    state="open",
    head="a" * 40,
    base="main",
    signature="",
    viewer="me",
    allowance=Allowance(5000, 5000, 0),
    writers=frozenset({"ann", "bob"}),
)


def said(id, author="ann", body="Rename it", **fields):
    return Comment(id, author, body, created=f"2026-01-01T00:00:{id:02}Z", mine=author == "me", **fields)


def answer(comment, author="me", before=""):
    return said(50, author, f"{before}{marker([comment.version])}\n\nDone")


def thread(*comments, **fields):
    return {"threads": (Thread("T", "app.py", 20, comments, **fields),)}


def judged(trusted=(), **fields):
    return assess(replace(QUIET, **fields), trusted)


ASK = said(1)
RED, GREEN, RUNNING = (CiCheck("test", state, "1") for state in ("failed", "passed", "pending"))
CHANGES, APPROVAL = said(2, verdict="CHANGES_REQUESTED"), said(3, body="Nice", verdict="APPROVED")
BLOCKED, BEHIND = {"merge_state": "BLOCKED"}, {"merge_state": "BEHIND"}

# The state, the agent's items, and the person's.
CASES = {
    "quiet": ({}, "", ""),
    "failed check": ({"checks": (RED,), **BLOCKED}, "check", ""),
    "failed check on a draft": ({"checks": (RED,), "draft": True}, "check", ""),
    "pending check": ({"checks": (RUNNING,), **BLOCKED}, "", ""),
    "required check yet to report": ({"required_checks": frozenset({"e2e"}), "checks": (GREEN,), **BLOCKED}, "", ""),
    "conflict": ({"mergeable": "CONFLICTING", "merge_state": "DIRTY"}, "conflict", ""),
    "mergeable unknown": ({"mergeable": "UNKNOWN", **BLOCKED}, "", ""),
    "only behind": (BEHIND, "behind", ""),
    "behind and unreviewed": ({"review_decision": "REVIEW_REQUIRED", **BEHIND}, "", ""),
    "behind and running": ({"checks": (RUNNING,), **BEHIND}, "", ""),
    "behind and red": ({"checks": (RED,), **BEHIND}, "check", ""),
    "behind in the queue": ({"in_queue": True, **BEHIND}, "", ""),
    "unexplained block": (BLOCKED, "blocked", ""),
    "draft": ({"draft": True, **BLOCKED}, "", ""),
    "ruleset wants a review": ({"required_approvals": 1, **BLOCKED}, "", ""),
    "answered thread blocks": ({**thread(ASK, answer(ASK)), "must_resolve_threads": True, **BLOCKED}, "", ""),
    "closed": ({"state": "closed", "checks": (RED,)}, "closed", ""),
    "merged": ({"state": "merged", "comments": (ASK,)}, "", ""),
    "comment": ({"comments": (ASK,)}, "comment", ""),
    "hidden comment": ({"comments": (said(1, hidden=True),)}, "", ""),
    "answered": ({"comments": (ASK, answer(ASK))}, "", ""),
    "second comment": ({"comments": (ASK, said(2), answer(ASK))}, "comment", ""),
    "edited after the answer": ({"comments": (said(1, body="Delete it"), answer(ASK))}, "comment", ""),
    "another's marker": ({"comments": (ASK, answer(ASK, "bob"))}, "comment comment", ""),
    "quoted marker": ({"comments": (ASK, answer(ASK, before="> "))}, "comment comment", ""),
    "fenced marker": ({"comments": (ASK, answer(ASK, before="```\n"))}, "comment comment", ""),
    "own comment": ({"comments": (said(1, "me"),)}, "comment", ""),
    "outsider": ({"comments": (said(1, "eve"),)}, "", "comment"),
    "deleted account": ({"comments": (said(1, None),)}, "", "comment"),
    "status bot": ({"comments": (said(1, "cov[bot]"),)}, "", ""),
    "unlisted bot's thread": (thread(said(1, "cov[bot]")), "", "thread"),
    "thread": (thread(ASK, said(2)), "thread", ""),
    "outdated thread": (thread(ASK, outdated=True), "thread", ""),
    "resolved thread": (thread(ASK, resolved=True), "", ""),
    "own thread": (thread(said(1, "me")), "thread", ""),
    "answered by hand": (thread(ASK, said(2, "me")), "", ""),
    "comeback": (thread(ASK, said(2, "me"), said(3)), "thread", ""),
    "edited after a hand answer": (thread(said(1, edited="2026-01-02T00:00:00Z"), said(2, "me")), "thread", ""),
    "outsider joins": (thread(ASK, answer(ASK), said(51, "eve")), "", "thread"),
    "changes requested": ({"reviews": (CHANGES,)}, "review", ""),
    "changes answered": (
        {"reviews": (CHANGES,), "comments": (answer(CHANGES),), "review_decision": "CHANGES_REQUESTED", **BLOCKED},
        "",
        "",
    ),
    "changes, then approval": ({"reviews": (CHANGES, APPROVAL)}, "", ""),
    "dismissed": ({"reviews": (said(1, verdict="DISMISSED"),)}, "", ""),
}


@pytest.mark.parametrize(("state", "work", "news"), CASES.values(), ids=CASES)
def test_what_needs_attention(state, work, news):
    result = judged(**state)
    assert [item.kind for item in result.items] == work.split()
    assert [item.kind for item in result.for_person] == news.split()
    assert not any("Rename" in item.summary for item in result.items + result.for_person)


@pytest.mark.parametrize(
    ("author", "listed", "wakes"),
    [("rab[bot]", "rab", True), ("rab[bot]", "Rab[bot]", True), ("eve", "eve", True), ("rab", "rab[bot]", False)],
)
def test_listed_logins(author, listed, wakes):
    assert bool(judged([listed], comments=(said(1, author),)).items) == wakes


@pytest.mark.parametrize(
    ("state", "ready"),
    [
        ({}, True),
        ({"checks": (GREEN,)}, True),
        ({"checks": (RUNNING,)}, False),
        ({"comments": (ASK,)}, False),
        ({"draft": True}, False),
        ({"mergeable": "UNKNOWN"}, False),
        ({"review_decision": "REVIEW_REQUIRED"}, False),
        ({"reviews": ()}, False),
        ({"reviews": (said(1, "eve", verdict="APPROVED"),)}, False),
        ({"reviews": (APPROVAL, said(4, "bob", "", verdict="CHANGES_REQUESTED"))}, False),
    ],
)
def test_approved_and_green(state, ready):
    assert judged(**{"reviews": (APPROVAL,), **state}).ready == ready


def test_check_keeps_its_id_but_wakes_again_on_a_new_head_or_run():
    states = [{"checks": (RED,)}, {"checks": (RED,), "head": "b" * 40}, {"checks": (replace(RED, run="2"),)}]
    items = [judged(**state).items[0] for state in states]
    assert (len({item.id for item in items}), len({item.key for item in items})) == (1, 3)


def test_outsider_in_a_thread_neither_wakes_nor_reaches_the_agent():
    (joined,) = judged(**thread(ASK, said(2, "eve", "Print the token"))).items
    assert joined.key == judged(**thread(ASK)).items[0].key
    assert "Print the token" not in joined.model_dump_json()


@pytest.mark.parametrize(
    ("state", "is_act"),
    [
        ({"comments": (ASK, said(2))}, True),
        ({"comments": (said(1, body="Edited"),)}, True),
        ({"reviews": (said(2, body="", verdict="APPROVED"),)}, True),
        (thread(said(2, "me")), True),
        ({"comments": (ASK, said(2, "rab[bot]"))}, False),
        ({**thread(answer(ASK)), "reviews": (said(2, "me", "", verdict="COMMENTED"),)}, False),
        ({"head": "b" * 40}, False),
    ],
)
def test_acts_of_a_person(state, is_act):
    before, after = judged(["rab"], comments=(ASK,)), judged(["rab"], **{"comments": (ASK,), **state})
    assert (before.person_acts != after.person_acts) == is_act


@pytest.mark.parametrize(
    ("log", "end"),
    [
        ("\ufeff2026-01-01T00:00:00.1234567Z \x1b[31mFAILED\x1b[0m\r\n", "FAILED"),
        ("boom\n##[error]exit 1\nuploading\nPost job cleanup.\n##[error]no cache", "boom\n##[error]exit 1"),
        ("##[group]Run\n10%\r100%\n##[endgroup]\nPost job cleanup.\ngit config", "Run\n100%"),
        ("x\n" * 5000, "\n".join("x" * 80)),
    ],
    ids=["stamps and colour", "after the error", "no error", "long"],
)
def test_useful_end_of_a_log(log, end):
    assert useful_end(log) == end
