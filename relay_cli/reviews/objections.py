"""What stands against a pull request apart from Relay's own findings. No I/O."""

from relay_cli.forges.snapshots import PullSnapshot, Thread
from relay_cli.text import counted, listed, one_line


def open_threads(snapshot: PullSnapshot) -> list[Thread]:
    """The unresolved threads that are not about a finding of Relay's."""
    return [
        t for t in snapshot.threads if t.comments and not t.resolved and "<!-- relay:finding" not in t.comments[0].body
    ]


def of(snapshot: PullSnapshot) -> list[str]:
    """Each reason not to call it ready. They hold names and places, and nobody's words."""
    found = []
    if snapshot.checks_state == "failed":
        failed = [one_line(check.name, 60) for check in snapshot.checks if check.state == "failed"]
        found.append(f"checks fail ({listed(failed, 4)})")
    elif snapshot.checks_state == "pending":
        found.append("checks have not finished")
    if threads := open_threads(snapshot):
        places = [
            f"{thread.comments[0].author} on {one_line(thread.path, 80)}:{thread.line or ''}".removesuffix(":")
            for thread in threads
        ]
        found.append(f"{counted(len(threads), 'thread')} unresolved ({listed(places, 4)})")
    latest = {review.author: review.verdict for review in snapshot.reviews if review.verdict != "COMMENTED"}
    if asking := [
        str(who) for who, verdict in latest.items() if verdict == "CHANGES_REQUESTED" and who != snapshot.viewer
    ]:
        found.append(f"{listed(asking)} asked for changes")
    if snapshot.mergeable == "CONFLICTING":
        found.append("it conflicts with its base")
    return found
