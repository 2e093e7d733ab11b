"""What a project's page shows."""

import hashlib
from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from relay_cli.checkouts import commands
from relay_cli.errors import RelayError
from relay_cli.git import trees
from relay_cli.overview import waiting
from relay_cli.programs.parent import pool_of
from relay_cli.projects import catalog, comparing, costs
from relay_cli.projects.records import Project
from relay_cli.stacks import records as stacks
from relay_cli.stacks import views as stack_views
from relay_cli.store import records
from relay_cli.store.records import read_each
from relay_cli.text import silent
from relay_cli.ui import acts, diffs
from relay_cli.ui.pages import NotFound, View, document, within
from relay_cli.views import details, summary
from relay_cli.views.model import ChangeView

T = TypeVar("T")
OPEN_LINES, OPEN_FILES = 1000, 25  # of a diff; the files past these are folded, and loaded when they are opened
OPEN_CHARACTERS = 500_000  # of one file


def page(slug: str) -> View:
    found, damaged = _find(slug), dict[str, list[str]]()

    def part(name: str, read: Callable[[Project], T]) -> T | None:
        parts, damaged[name] = read_each([found], read)
        return parts[0] if parts else None

    state, events, written = found.state(), part("events", _events) or [], part("findings", _findings)
    view, change = summary.view(found), details.view(found) if written is not None else None
    judged = change or details.on_record(state, events)
    waived = {each["phase"]: each["reason"] for each in judged["waivers"] if each["holds"]}
    review = judged["review"]
    latest = {result.run: result for result in state.evidence.checks if not result.on_base}.values()
    current = {check["run"] for check in change["checks"] if check["passed"] is not None} if change else None
    ran = {result.run for result in latest}
    due = [each["run"] for each in change["checks"] if each["outcome"] != "skipped"] if change else []
    names = ("requirements.md", "plan.md", "verification.md", "pr.md")
    return {
        "project": view,
        "program": pool_of(found) and found.manifest.parent,
        "needs": waiting.of_project(view),
        "session": acts.session_mark(slug),
        "cost": part("cost", _cost) if not damaged["events"] else None,
        "change": change,
        "files": _files(found, change) if change else [],
        "phases": [_phase(name, phase, events, waived.get(name)) for name, phase in view["phases"].items()],
        "task": document(found.dir, "task.md"),
        "never_run": [run for run in due if run not in ran],
        "documents": {name: text for name in names if (text := document(found.dir, name))},
        "review": review,
        "findings": review["findings"] if change and review else written or [],
        "checks": [(each, _log(found, each.log), current is None or each.run in current) for each in latest],
        "stack": part("stack", _stack),
        "events": list(enumerate(events))[::-1],
        "damaged": damaged,
    }


def picture(slug: str, name: str) -> bytes:
    found = _find(slug)
    return within(found.dir, f"{comparing.pictures(found).name}/{name}").read_bytes()


def diff(slug: str, path: str) -> View:
    found = _find(slug)
    if not (change := details.view(found)) or all(file["path"] != path for file in change["files"]):
        raise NotFound(f"{path} is not a part of this change.")
    return {"lines": diffs.lines(found.repo, change["base"], change["tree"], path, change)}


def _find(slug: str) -> Project:
    if any(slug in catalog.slugs(status) for status in catalog.STATUSES):
        return catalog.get(slug)
    raise NotFound(f"There is no project named {slug}.")


def _files(project: Project, change: ChangeView) -> list[View]:
    blobs, room, found = trees.differences(project.repo, change["base"], change["tree"]), OPEN_LINES, []
    proof = change["proof"]
    proved = proof and proof["tally"]
    notes = [*(change["review"] or {}).get("findings", ()), *(proof["doubts"] if proof else ())]
    for place, file in enumerate(change["files"]):
        size, own = (file["added"] or 0) + (file["removed"] or 0), [n for n in notes if n["path"] == file["path"]]
        is_open = size <= room and place < OPEN_FILES
        room -= size * is_open
        lines = diffs.lines(project.repo, change["base"], change["tree"], file["path"], change) if is_open else None
        if lines and sum(len(line.code) for line in lines) > OPEN_CHARACTERS:
            lines = None
        version = hashlib.sha256(ascii((file["path"], blobs.get(file["path"]), own, proved)).encode()).hexdigest()[:12]
        has_notes = any(note.get("status") == "open" or note.get("open") for note in own)
        found.append(file | {"lines": lines, "version": version, "has_notes": has_notes})
    return found


def _cost(project: Project) -> View:
    stack = stacks.of(project)
    own = {each.slug: each for each in map(catalog.get, (project.slug, *(stack.parts() if stack else ())))}
    return costs.total(costs.gather(own, own, silent))


def _events(project: Project) -> list[View]:
    within(project.dir, "events.jsonl")
    return project.timeline()


def _findings(project: Project) -> list[View]:
    listed = (records.read_json(within(project.dir, "review.json")) or {}).get("findings", [])
    if not (isinstance(listed, list) and all(isinstance(finding, dict) for finding in listed)):
        raise RelayError("review.json: findings must be a list of objects")
    return listed


def _stack(project: Project) -> stack_views.StackView | None:
    stack = stacks.of(project) or stacks.holding(project)
    return stack_views.view(stack) if stack else None


def _phase(name: str, phase: Mapping[str, Any], events: list[View], waiver: str | None) -> View:
    ran = [event for event in events if event.get("event") == "ran" and event.get("phase") == name]
    try:
        seconds = (datetime.fromisoformat(phase["finished"]) - datetime.fromisoformat(phase["started"])).total_seconds()
    except (KeyError, TypeError, ValueError):  # it has not ended
        seconds = None
    is_waived = waiver and phase["status"] == "done"
    return {
        "name": name,
        "status": "waived" if is_waived else phase["status"],
        "waiver": waiver if is_waived else None,
        "seconds": seconds if phase["status"] == "done" else None,
        "tokens": sum((event.get("input_tokens") or 0) + (event.get("output_tokens") or 0) for event in ran),
    }


def _log(project: Project, path: str) -> str:
    try:
        return commands.tail(within(project.dir, f"checks/{Path(path).name}"), lines=200)
    except (RelayError, OSError) as error:
        return f"Warning: {error}"
