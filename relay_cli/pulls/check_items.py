"""What a pull request's checks ask of the agent and of the person: pure functions of its state."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from relay_cli.forges.snapshots import CiCheck, PullSnapshot, fingerprint
from relay_cli.pulls.items import DigestItem
from relay_cli.text import counted, listed, one_line, plain

CHECK_WAIT_SECONDS = 600  # seconds that a check has to appear, after a push
_NO_VERDICT = ("CANCELLED", "STALE")


def check_id(check: CiCheck) -> str:
    return "k" + fingerprint(check.source, check.event, check.name)[:6]


def for_agent(snapshot: PullSnapshot) -> list[DigestItem]:
    """Return an item for each failed check, the most informative first."""
    in_queue = _failures(snapshot.head, snapshot.ejection.checks, in_queue=True) if snapshot.ejection else []
    return _failures(snapshot.head, snapshot.checks) + in_queue


def for_person(snapshot: PullSnapshot, is_overdue: bool) -> list[DigestItem]:
    """Return the problems that no commit can fix. `is_overdue` says that checks have had time to appear."""
    said = [(_why_held(check), check.url, check.run) for check in snapshot.checks if check.state == "held"]
    if is_overdue and not snapshot.draft and all(check.state in ("passed", "failed") for check in snapshot.checks):
        if snapshot.unreported:
            said.append((f"a required check has not reported: {listed(snapshot.unreported)}", None, ""))
        elif snapshot.approved and snapshot.checks_state == "none" and snapshot.has_ci:
            said.append(("approved, but no check has reported", None, ""))
    said += [(reason, snapshot.url, "") for reason in snapshot.awaited]
    if ejection := snapshot.ejection:
        reason = f" ({ejection.reason.lower().replace('_', ' ')})" if ejection.reason else ""
        said.append((f"removed from the merge queue{reason}", None, ejection.id))
    keys = [fingerprint(snapshot.head, *parts) for parts in said]
    return [
        DigestItem(id=f"p{key[:6]}", key=f"person:{key}", kind="person", summary=one_line(plain(text)), url=url)
        for key, (text, url, _) in zip(keys, said, strict=True)
    ]


def _why_held(check: CiCheck) -> str:
    if check.is_hidden:
        what = "the checks are unknown" if check.result.endswith("UNREADABLE") else "a check failed"
        return f"{what}: this token cannot read check runs, as a classic one can"
    if check.source == "pipeline" and check.description:
        return f"{check.name} {check.description}"
    return f"{check.name} waits for a person to approve it or act on it"


def _failures(head: str, checks: Sequence[CiCheck], in_queue: bool = False) -> list[DigestItem]:
    """Return an item for each failure. Jobs cancelled by a failure in their matrix are only counted."""
    failed = [check for check in checks if check.state == "failed"]
    causes = [check for check in failed if check.result not in _NO_VERDICT]
    explained = {(check.source, check.event) for check in checks if check in causes or check.state == "pending"}
    stopped = [check for check in failed if check.result in _NO_VERDICT]
    cancelled = Counter((check.source, check.event) for check in stopped)
    alone = [] if in_queue and causes else [c for c in stopped if (c.source, c.event) not in explained]
    return [
        _failure(head, check, in_queue, cancelled.pop((check.source, check.event), 0) if check in causes else 0)
        for check in _interleaved(causes) + alone
    ]


def _interleaved(checks: list[CiCheck]) -> list[CiCheck]:
    """Order the checks by taking one job of each matrix in turn, since only the first few get their logs."""
    matrices: dict[tuple[str, str], list[CiCheck]] = {}
    for check in checks:
        matrices.setdefault((check.source, check.name.partition(" (")[0]), []).append(check)
    return [check for turn in zip_longest(*matrices.values()) for check in turn if check]


def _failure(head: str, check: CiCheck, in_queue: bool, cancelled: int) -> DigestItem:
    how = "" if check.result in ("", "FAILURE") else f" ({check.result.lower().replace('_', ' ')})"
    where = " in the merge queue" if in_queue else ""
    others = f", with {counted(cancelled, 'other job')} cancelled" if cancelled else ""
    return DigestItem(
        id=check_id(check) + "q" * in_queue,
        key=f"{check_id(check)}:{head}:{check.run}",
        kind="check",
        summary=one_line(plain(f"check {check.name} failed{where}{how}{others}")),
        url=check.url,
        check=check.name,
        job=check.job,
        app_run=check.app_run,
        report=check.description,
        in_queue=in_queue,
    )
