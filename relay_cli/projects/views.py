"""Projects as plain data, for `--json` and for people. Listing them runs no git."""

from dataclasses import dataclass, field
from typing import Any

from relay_cli.errors import RelayError
from relay_cli.projects import catalog
from relay_cli.projects.records import Project, State
from relay_cli.sessions import registry

View = dict[str, Any]


@dataclass
class Listing:
    active: list[View] = field(default_factory=list)
    archived: list[View] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)


def view(project: Project, state: State | None = None, live: bool | None = None) -> View:
    state = state or project.state()
    live = registry.is_live(project.slug) if live is None else live
    stored = state.model_dump(include={"phases", "pr"})
    return {
        **project.manifest.model_dump(),
        "dir": str(project.dir),
        "phase": state.phase,
        "phases": {name: stored["phases"].get(name, {"status": "pending"}) for name in state.order},
        "pr": stored["pr"] if state.pr and state.pr.number else None,
        "session": "live" if live else "gone",
        "waiting": [] if project.is_archived else _waiting(project, state, live),
    }


def listing(shelves: tuple[str, ...] = catalog.SHELVES) -> Listing:
    found, live = Listing(), registry.live()
    for name in shelves:
        folder, views = catalog.shelf(name), getattr(found, name)
        for slug in catalog.slugs(name):
            try:
                views.append(view(catalog.load(folder / slug), live=slug in live))
            except (RelayError, OSError) as error:
                if (folder / slug).exists():  # else it was archived just now
                    found.damaged.append(str(error))
    return found


def _waiting(project: Project, state: State, live: bool) -> list[dict[str, str]]:
    """What the user has to do for the project to move, each with its command."""
    slug = project.slug
    if questions := state.open_questions:
        return [{"kind": "question", "text": q.text, "command": f'relay answer {slug} "TEXT"'} for q in questions]
    if state.phase and not live:
        return [{"kind": "stopped", "text": "no agent is running", "command": f"relay resume {slug}"}]
    return []
