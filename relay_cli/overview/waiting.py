"""The one list of what waits on the person, for bare `relay` and for the page.

`relay status` must stay quick, so a feature is imported only when it has something on disk.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from relay_cli.overview import questions
from relay_cli.overview.questions import OpenQuestion
from relay_cli.programs.view_model import ProgramView
from relay_cli.runs import log
from relay_cli.sessions import presence, registry
from relay_cli.store import files, paths
from relay_cli.store.records import read_each
from relay_cli.views.model import Need, ProjectView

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


class WaitingItem(Need):
    subject: str
    page: str
    question: OpenQuestion | None  # which the page has a form for


def gather(
    projects: Sequence[ProjectView], programs: Sequence[ProgramView], unblocks: Counter[str]
) -> list[WaitingItem]:
    """List what waits, most pressing first, and then by how much other work each holds up: see `dependents`."""
    found = [
        entry
        for view in projects
        if view["waiting"]
        for entry in of_project(view)
        if not (view["parent"] and entry["kind"] == "stopped")  # its stack or its lead starts it
    ]
    found += [entry for view in programs for entry in of_program(view)]
    found += [*_of_sessions(), *_of_flows(), *_of_reviews()]
    return sorted(found, key=lambda entry: (_MOST_PRESSING_FIRST.index(entry["kind"]), -unblocks[entry["subject"]]))


def of_project(view: ProjectView) -> list[WaitingItem]:
    slug, asked = view["slug"], {question["command"]: question for question in questions.of_project(view)}
    return [
        _entry(need["kind"], need["text"], need["command"], slug, f"/projects/{slug}", asked.get(need["command"]))
        for need in view["waiting"]
    ]


def of_program(view: ProgramView) -> list[WaitingItem]:
    slug, lead, page = view["slug"], view["lead"]["session"], f"/programs/{view['slug']}"
    found = [
        _entry("approval" if each["is_go_ahead"] else "decision", each["text"], each["command"], slug, page, each)
        for each in questions.of_program(view)
    ]
    if lead == "dialog":
        found.append(_entry("dialog", "its lead is at a dialog", f"relay attach {slug}", slug, page))
    elif lead == "gone" and (view["needs"] or view["status"] == "draft"):
        text = f"its lead is not running. Next: {view['next_action']['text']}"
        found.append(_entry("stuck", text, f"relay program resume {slug}", slug, page))
    return found


def active_programs() -> tuple[list[ProgramView], list[str]]:
    """Return the views of the active programs, and a warning for each that is damaged."""
    if not files.names_in(paths.programs() / "active"):
        return [], []
    from relay_cli.programs import records, views

    return read_each(records.slugs("active"), lambda slug: views.view(records.Program(slug)))


def _of_sessions() -> Iterator[WaitingItem]:
    """Yield an entry for each team member and each reviewer that is at a dialog."""
    if not (files.names_in(paths.teams()) or files.names_in(paths.reviews())):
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


def _of_flows() -> Iterator[WaitingItem]:
    for run in reversed(log.waiting() if paths.runs().is_dir() else []):
        if run.kind == "flow":
            command, page, asked = f"relay resume {run.run_id}", f"/runs/{run.run_id}", questions.of_run(run)
            yield from (_entry("question", each["text"], each["command"], run.name, page, each) for each in asked)
            if run.status == "failed":
                yield _entry("failed", (run.error or "the flow failed").partition("\n")[0], command, run.name, page)
            elif not asked:
                yield _entry("question", "the flow waits for you", command, run.name, page)


def _of_reviews() -> Iterator[WaitingItem]:
    if not files.names_in(paths.reviews()):
        return
    from relay_cli.reviews import records as reviews

    for review, record in read_each(reviews.every(), lambda review: (review, review.require()))[0]:
        if record.awaits_user:
            text = "a draft of your review was not submitted when Relay last looked"
            yield _entry("draft", text, f"{record.url}/files", str(review.pull), f"/reviews/{review.address}")


def _entry(
    kind: str, text: str, command: str, subject: str, page: str, question: OpenQuestion | None = None
) -> WaitingItem:
    return WaitingItem(kind=kind, text=text, command=command, subject=subject, page=page, question=question)
