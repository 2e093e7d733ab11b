"""Projects as plain data, for `--json` and for people. Listing them runs no git."""

from dataclasses import dataclass, field
from typing import Any

from relay_cli.errors import RelayError
from relay_cli.projects import catalog
from relay_cli.projects.records import Project, State
from relay_cli.sessions import mailbox, presence, registry

View = dict[str, Any]


@dataclass
class Listing:
    active: list[View] = field(default_factory=list)
    archived: list[View] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)


def view(project: Project, state: State | None = None, live: bool | None = None, has_mail: bool = True) -> View:
    state = state or project.state()
    seen = presence.view(project.slug, live, has_mail)
    stored = state.model_dump(include={"phases", "pr"})
    return {
        **project.manifest.model_dump(),
        "dir": str(project.dir),
        "phase": state.phase,
        "phases": {name: stored["phases"].get(name, {"status": "pending"}) for name in state.order},
        "pr": stored["pr"] if state.pr and state.pr.number else None,
        **seen,
        "waiting": [] if project.is_archived else _waiting(project, state, seen["session"]),
    }


def listing(shelves: tuple[str, ...] = catalog.SHELVES) -> Listing:
    found, live, with_mail = Listing(), registry.live(), set(mailbox.addresses())
    for name in shelves:
        folder, views = catalog.shelf(name), getattr(found, name)
        for slug in catalog.slugs(name):
            try:
                views.append(view(catalog.load(folder / slug), live=slug in live, has_mail=slug in with_mail))
            except (RelayError, OSError) as error:
                if (folder / slug).exists():  # else it was archived just now
                    found.damaged.append(str(error))
    return found


def _waiting(project: Project, state: State, session: str) -> list[dict[str, str]]:
    """What the user has to do for the project to move, each with its command."""
    slug = project.slug
    if questions := state.open_questions:
        return [{"kind": "question", "text": q.text, "command": f'relay answer {slug} "TEXT"'} for q in questions]
    if session == "dialog":
        return [{"kind": "dialog", "text": "its agent is at a dialog", "command": f"relay attach {slug}"}]
    if state.phase and session == "gone":
        return [{"kind": "stopped", "text": "no agent is running", "command": f"relay resume {slug}"}]
    return []
