"""The one list of what waits on the person, for bare `relay` and for the page.

`relay status` must stay quick, so a feature is imported only when it has something on disk.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from relay_cli.errors import RelayError
from relay_cli.projects.questions import GO_AHEAD
from relay_cli.sessions import presence, registry
from relay_cli.store import paths

T = TypeVar("T")
V = TypeVar("V")
View = dict[str, Any]
_MOST_PRESSING_FIRST = (
    "question",
    "decision",
    "approval",
    "dialog",
    "hold",
    "ready",
    "attention",
    "feedback",
    "draft",
    "rebase",
    "stuck",
    "merged",
    "failed",
    "limit",
    "stopped",
)


def gather(projects: Sequence[View], programs: Sequence[View]) -> list[View]:
    """List what waits, given the projects' and programs' views.

    Each entry has a kind, a text, the command or link that deals with it, and a subject with its page. Where the
    page has a form for it, `target` says which, and for what.
    """
    found = [
        entry
        for view in projects
        if view["waiting"]
        for entry in of_project(view)
        if not (view["parent"] and entry["kind"] == "stopped")  # its stack or its lead starts it
    ]
    found += [entry for view in programs for entry in of_program(view)]
    found += [*_of_sessions(), *_of_flows(), *_of_reviews()]
    return sorted(found, key=lambda entry: _MOST_PRESSING_FIRST.index(entry["kind"]))


def of_project(view: View) -> list[View]:
    slug, asked = view["slug"], {question["command"]: question for question in view["questions"]}
    entries = [
        _entry(need["kind"], need["text"], need["command"], slug, f"/projects/{slug}") for need in view["waiting"]
    ]
    for entry in entries:
        if question := asked.get(entry["command"]):
            entry["target"] = {
                "act": "answer",
                "slug": slug,
                "id": question["id"],
                "is_go_ahead": question["kind"] in GO_AHEAD,
            }
    return entries


def of_program(view: View) -> list[View]:
    slug = view["slug"]
    return [
        _entry(kind, text, command, slug, f"/programs/{slug}", target and target | {"slug": slug})
        for kind, text, command, target in _of_program(view)
    ]


def active_programs() -> tuple[list[View], list[str]]:
    """Return the views of the active programs, and a warning for each that is damaged."""
    if not _has_entries("programs/active"):
        return [], []
    from relay_cli.programs import records, views

    return read_each(records.slugs("active"), lambda slug: views.view(records.Program(slug)))


def read_each(names: Iterable[T], read: Callable[[T], V]) -> tuple[list[V], list[str]]:
    """Return what could be read, and a warning for each record that is damaged."""
    found, damaged = [], []
    for name in names:
        try:
            found.append(read(name))
        except (RelayError, OSError) as error:
            damaged.append(str(error))
    return found, damaged


def _of_program(view: View) -> Iterator[tuple[str, str, str, View | None]]:
    slug, lead = view["slug"], view["lead"]["session"]
    for decision in view["decisions"]:
        if decision["answer"] is None:
            command = f'relay program decision resolve {slug} {decision["id"]} "ANSWER"'
            yield "decision", decision["question"], command, {"act": "decide", "id": decision["id"]}
    if view["status"] == "pending-approval":
        yield "approval", "its plan awaits your approval", f"relay program approve {slug}", {"act": "approve-program"}
    for contract in view["contracts"] if view["status"] != "draft" else ():
        if contract["status"] == "pending":
            ref = contract["ref"]
            yield (
                "approval",
                f"{ref} awaits your approval",
                f"relay program contract approve {slug} {ref}",
                {"act": "contract", "id": ref},
            )
    if lead == "dialog":
        yield "dialog", "its lead is at a dialog", f"relay attach {slug}", None
    elif lead == "gone" and (view["needs"] or view["status"] == "draft"):
        yield (
            "stuck",
            f"its lead is not running. Next: {view['next_action']['text']}",
            f"relay program resume {slug}",
            None,
        )


def _of_sessions() -> Iterator[View]:
    """Yield an entry for each team member and each reviewer that is at a dialog."""
    if not (_has_entries("teams") or _has_entries("reviews")):
        return
    if not (held := {address for address in registry.live() if presence.state(address, live=True) == "dialog"}):
        return
    from relay_cli.reviews import records as reviews
    from relay_cli.teams import roster

    text = "its agent is at a dialog"
    teams = filter(None, read_each(roster.ids(), roster.load)[0])
    for team in teams:
        for name, member in team.members().items():
            if team.address(name) in held:
                yield _entry("dialog", text, f"relay attach {member.name}", member.name, "/team")
    for review in reviews.every():
        if review.address in held:
            yield _entry("dialog", text, f"relay attach {review.address}", str(review.pull), "/#reviews")


def _of_flows() -> Iterator[View]:
    if not _has_entries("runs"):
        return
    from relay_cli.runs import log

    for run in reversed(log.waiting()):
        if run.kind == "flow":
            command, page = f"relay resume {run.run_id}", f"/runs/{run.run_id}"
            if run.status == "failed":
                yield _entry("failed", (run.error or "the flow failed").partition("\n")[0], command, run.name, page)
            for step in (log.questions(run) or [{}]) if run.status == "waiting" else ():
                text = "\n".join(each["label"] or each["id"] for each in step.get("questions", ()))
                target = {"act": "flow", "run": run.run_id, **step} if step else None
                yield _entry("question", text or "the flow waits for you", command, run.name, page, target)


def _of_reviews() -> Iterator[View]:
    if not _has_entries("reviews"):
        return
    from relay_cli.reviews import records as reviews

    for review, record in read_each(reviews.every(), lambda review: (review, review.require()))[0]:
        if record.awaits_user:
            text = "a draft of your review was not submitted when Relay last looked"
            yield _entry("draft", text, f"{record.url}/files", str(review.pull), f"/reviews/{review.address}")


def _entry(kind: str, text: str, command: str, subject: str, page: str, target: View | None = None) -> View:
    return {"kind": kind, "text": text, "command": command, "subject": subject, "page": page, "target": target}


def _has_entries(folder: str) -> bool:
    try:
        with os.scandir(paths.home() / folder) as entries:
            return any(entries)
    except FileNotFoundError:
        return False
