"""Make a project's damaged `manifest.json` or `state.json` again, from what is left of it and from the timeline."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from relay_cli.errors import RelayError
from relay_cli.git import repository
from relay_cli.git.changes import Change
from relay_cli.projects import catalog, parents, questions, upgrade, watches
from relay_cli.projects.records import Manifest, Project, PullRef, State
from relay_cli.store import logs, records
from relay_cli.store.clock import stamp
from relay_cli.store.records import Damaged
from relay_cli.text import Progress


class TooLittleLeft(RelayError):
    """Nothing says which repository a project belongs to."""


def records_of(folder: Path, report: Progress) -> Project:
    """Rebuild whichever record cannot be read. The damaged file is kept beside the new one."""
    try:
        project = catalog.load(folder)
    except Damaged:
        project = Project(folder, _manifest(folder))
        _replace(folder / "manifest.json", project.manifest, report)
    try:
        project.state()
    except Damaged:
        _replace(folder / "state.json", _state(project), report)
    return project


def with_no_repository(folder: Path, report: Progress) -> None:
    """Give a project just enough of a manifest to be archived. Its branch and worktree are not touched."""
    manifest = Manifest(slug=folder.name, title=folder.name, repo=str(folder / "unknown-repository"), branch="unknown")
    _replace(folder / "manifest.json", manifest, report)
    records_of(folder, report)
    report(f"Nothing says where {folder.name} was made, so its branch and worktree stay: see git worktree list")


def _replace(path: Path, record: Manifest | State, report: Progress) -> None:
    if path.exists():
        aside = path.with_name(f"{path.name}.damaged-{re.sub(r'[^0-9]', '', stamp())}")
        aside.write_bytes(path.read_bytes())
        report(f"Kept the damaged file as {aside}")
    records.write(path, record)
    report(f"Rebuilt {path} from the project's timeline")


def _remains(path: Path) -> dict[str, Any]:
    """Return the keys that are whole in a JSON file that was cut short."""
    with suppress(OSError, ValueError):
        if isinstance(found := from_json(path.read_bytes(), allow_partial=True), dict):
            return found
    return {}


def _manifest(folder: Path) -> Manifest:
    known: dict[str, Any] = {"slug": folder.name, "title": folder.name}
    created = next((e for e in logs.read(folder / "events.jsonl") if e.get("event") == "created"), {})
    if origin := re.fullmatch(r"created on (\S+) from (\S+) at (\w+)", created.get("text", "")):
        known |= dict(zip(("branch", "base_branch", "start_sha"), origin.groups(), strict=True))
        with suppress(RelayError):  # the log may not name the repository, so see whether it is this one
            root = repository.locate(Path.cwd()).root
            if repository.commit_of(root, f"refs/heads/{origin[1]}"):
                known |= {"repo": str(root), "start_sha": repository.commit_of(root, origin[3]) or ""}
    known |= created.get("manifest", {}) | {"status": folder.parent.name}
    known["archived"] = stamp() if folder.parent.name == "archived" else None
    for fields in (known | _remains(folder / "manifest.json"), known):
        with suppress(ValueError):
            return Manifest.model_validate({key: value for key, value in fields.items() if key != "format"})
    raise TooLittleLeft(
        f"too little is left of {folder / 'manifest.json'} to tell its repository",
        f"relay doctor --fix in that repository, or: relay archive {folder.name} --force",
    )


def _state(project: Project) -> State:
    """Rebuild a project's state from its timeline.

    The timeline has no evidence, so each phase that needs some is due again.
    """
    state, events = project.first_state(), project.timeline()
    begun = [event["phase"] for event in events if event["event"] == "started" and event.get("phase") in state.order]
    for name in state.order[: state.order.index(begun[-1])] if begun else ():
        state.of(name).status = "done"
    if begun:  # with this on record and no other evidence, each phase that needs some has lapsed
        start = project.manifest.start_sha
        state.evidence.validated = Change(start, start, start)
    for place, event in enumerate(events):
        if event["event"] == "asked":
            questions.add(state, event["text"].removeprefix("asked: "), "ask")
        elif event["event"] == "answered" and state.open_questions:
            question = state.open_questions[0]
            question.answer, question.is_relayed = event["text"].partition(": ")[2], bool(event.get("is_relayed"))
        elif event["event"] == "published" and (link := re.search(r"https?://\S+/(\d+)$", event["text"])):
            state.pr = PullRef(number=int(link[1]), url=link[0])
        else:
            parents.of(project).replay(state, upgrade.event(event, events[:place]))
    if watch := watches.read(project.slug):
        state.pr = PullRef(number=watch.number, url=watch.url)
    return state
