"""What each page shows, gathered from the features' own views."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

from relay_cli.checks import commands
from relay_cli.errors import RelayError
from relay_cli.overview import waiting
from relay_cli.overview.waiting import read_each
from relay_cli.programs import records as programs
from relay_cli.programs import views as program_views
from relay_cli.programs.records import Program
from relay_cli.projects import catalog
from relay_cli.projects.records import Project
from relay_cli.reviews import records as reviews
from relay_cli.reviews import upkeep
from relay_cli.runs import log, trees
from relay_cli.runs.trees import Forest
from relay_cli.stacks import layers
from relay_cli.stacks import records as stacks
from relay_cli.stacks.phases.workflows import WORKFLOW
from relay_cli.store import files, records
from relay_cli.teams import post, roster
from relay_cli.teams import views as team_views
from relay_cli.ui import drawing
from relay_cli.ui.drawing import Box
from relay_cli.workflow import views

T = TypeVar("T")
View = dict[str, Any]
SHOWN = 50  # of a long list, until the user asks for all


class NotFound(RelayError):
    """Nothing on disk has that name."""


def overview(show_all: bool) -> View:
    listing = views.listing(("active",))
    projects = sorted(listing.active, key=lambda view: view["updated"], reverse=True)
    found, damaged = {}, {"projects": listing.damaged}
    stack_slugs = [view["slug"] for view in projects if view["workflow"] == WORKFLOW]
    found["programs"], damaged["programs"] = waiting.active_programs()
    found["stacks"], damaged["stacks"] = read_each(
        stack_slugs, lambda slug: layers.view(stacks.Stack(catalog.get(slug)))
    )
    found["reviews"], damaged["reviews"] = read_each(reviews.every(), upkeep.view)
    lanes = {
        lane: [(view, item) for view in found["programs"] for item in view["items"] if item["state"] == lane]
        for lane in ("dispatched", "in-review", "blocked")
    }
    return {
        **found,
        "waiting": waiting.gather(projects, found["programs"]),
        "lanes": lanes,
        "projects": [view for view in projects if view["workflow"] != WORKFLOW],
        "damaged": damaged,
        "most": None if show_all else SHOWN,
    }


def program(slug: str, show_all: bool) -> View:
    if not any(slug in programs.slugs(status) for status in catalog.STATUSES):
        raise NotFound(f"There is no program named {slug}.")
    view = program_views.view(found := Program(slug))
    boxes = [Box(i["id"], f"{i['id']} {i['title']}", i["state"], _link(i["project"])) for i in view["items"]]
    arrows = [(other, item["id"], "") for item in view["items"] for other in item["depends_on"]]
    return {
        "program": view,
        "goal": _document(found.dir, "goal.md"),
        "contracts": [(each, _document(found.dir, f"contracts/{each['ref']}.md")) for each in view["contracts"]],
        "graph": drawing.lay_out(boxes, arrows),
    }


def project(slug: str, show_all: bool) -> View:
    found = _project(slug)
    state, view, damaged = found.state(), views.view(found), dict[str, list[str]]()

    def part(name: str, read: Callable[[Project], T]) -> T | None:
        parts, damaged[name] = read_each([found], read)
        return parts[0] if parts else None

    events = part("events", _events) or []
    latest = {result.run: result for result in state.evidence.checks}.values()
    names = ("task.md", "requirements.md", "plan.md", "verification.md", "pr.md")
    return {
        "project": view,
        "phases": [_phase(name, phase, events) for name, phase in view["phases"].items()],
        "documents": {name: text for name in names if (text := _document(found.dir, name))},
        "findings": part("findings", _findings) or [],
        "checks": [(result, _log(found, Path(result.log).name)) for result in latest],
        "stack": part("stack", _stack),
        "events": events[::-1],
        "damaged": damaged,
        "most": None if show_all else SHOWN,
    }


def forest() -> tuple[Forest, list[str]]:
    found, damaged = log.load_all()
    return Forest(found), [problem.message for problem in damaged]


def runs(show_all: bool) -> View:
    found, damaged = forest()
    return {"runs": [found.view(run) for run in found.roots()], "damaged": damaged, "most": None if show_all else SHOWN}


def run(key: str, show_all: bool) -> View:
    if not (tree := forest()[0].tree(key)):
        raise NotFound(f"There is no run or workflow with the id {key}.")
    return {**trees.workflow(tree), "graphs": [_graph(top, tree) for top in tree if top["outline"]]}


def teams(show_all: bool) -> View:
    found, damaged = _teams()
    for view in found:
        team = roster.Team(view["team"], Path(view["root"]))
        said, view["damaged"] = read_each([team], lambda team: post.conversation(team, {}))
        view |= {"name": team.root.name, "messages": said[0] if said else []}
    return {"teams": found, "damaged": damaged, "most": None if show_all else 4 * SHOWN}


def _teams() -> tuple[list[View], list[str]]:
    return read_each(roster.ids(), lambda name: team_views.view(roster.load(name) or roster.Team(name, Path())))


def _project(slug: str) -> Project:
    for status in catalog.STATUSES:
        if slug in catalog.slugs(status):
            return catalog.load(catalog.status_dir(status) / slug)
    raise NotFound(f"There is no project named {slug}.")


def _events(project: Project) -> list[View]:
    _within(project.dir, "events.jsonl")
    return project.timeline()


def _findings(project: Project) -> list[View]:
    listed = (records.read_json(_within(project.dir, "review.json")) or {}).get("findings", [])
    if not (isinstance(listed, list) and all(isinstance(finding, dict) for finding in listed)):
        raise RelayError("review.json: findings must be a list of objects")
    return listed


def _stack(project: Project) -> View | None:
    stack = stacks.of(project) or stacks.holding(project)
    return layers.view(stack) if stack else None


def _phase(name: str, phase: Mapping[str, Any], events: list[View]) -> View:
    ran = [event for event in events if event.get("event") == "ran" and event.get("phase") == name]
    try:
        seconds = (datetime.fromisoformat(phase["finished"]) - datetime.fromisoformat(phase["started"])).total_seconds()
    except (KeyError, TypeError, ValueError):  # it has not ended
        seconds = None
    return {
        "name": name,
        "status": phase["status"],
        "seconds": seconds,
        "tokens": sum(event.get("input_tokens", 0) + event.get("output_tokens", 0) for event in ran),
    }


def _graph(top: View, tree: list[View]) -> drawing.Drawing:
    """Return the whole outline, with the state of each step that has run. A loop's rounds share its boxes."""
    steps = [
        (re.sub(r"\[\d+\]", "", run["name"]), run["status"]) for run in tree if run["parent_run_id"] == top["run_id"]
    ]
    statuses, rest = dict(steps), "to come" if top["status"] != "ok" else "not taken"
    boxes = [Box(node["id"], node["id"], statuses.get(node["id"], rest), None) for node in top["outline"]["nodes"]]
    arrows = {(edge["source"], edge["target"]): edge["label"] for edge in top["outline"]["edges"]}
    taken = {pair for pair in arrows if all(name in statuses for name in pair)}
    if top["kind"] == "graph":  # where a conditional led is known only from the path
        taken = {(one, other) for (one, _), (other, _) in pairwise(steps)}
        arrows = dict.fromkeys(sorted(taken), "") | arrows
    return drawing.lay_out(boxes, [(*pair, label) for pair, label in arrows.items()], taken)


def _link(slug: str | None) -> str | None:
    return slug and f"/projects/{slug}"


def _within(folder: Path, name: str) -> Path:
    """Return a file's path, refusing one that leads out of the folder.

    An agent writes in these folders, and a link there must not show the user's other files.
    """
    path = (folder / name).resolve()
    if not path.is_relative_to(folder.parent.resolve() / folder.name) or (path.exists() and not path.is_file()):
        raise RelayError(f"{name} is not a file of this record, so it is not shown")
    return path


def _document(folder: Path, name: str) -> str:
    try:
        return (files.read_text(_within(folder, name)) or "")[:200_000].removeprefix("# Task\n").strip()
    except (RelayError, OSError) as error:
        return f"Warning: {error}"


def _log(project: Project, name: str) -> str:
    try:
        return commands.tail(_within(project.dir, f"checks/{name}"), lines=200)
    except (RelayError, OSError) as error:
        return f"Warning: {error}"
