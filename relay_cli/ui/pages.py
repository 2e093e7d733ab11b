"""What each page shows, gathered from the features' own views."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from relay_cli.config.workflows import STACK
from relay_cli.errors import RelayError
from relay_cli.overview import dependents, finished, questions, waiting
from relay_cli.programs import records as programs
from relay_cli.programs import views as program_views
from relay_cli.programs.model import ENDED
from relay_cli.programs.records import Program
from relay_cli.programs.view_model import ItemView
from relay_cli.projects import catalog
from relay_cli.reviews import records as reviews
from relay_cli.reviews import upkeep
from relay_cli.runs import log, trees
from relay_cli.runs.outlines import OutlineView
from relay_cli.stacks import records as stacks
from relay_cli.stacks import views as stack_views
from relay_cli.store import files
from relay_cli.store.records import read_each
from relay_cli.teams import post, roster
from relay_cli.text import plain
from relay_cli.ui import drawing
from relay_cli.ui.drawing import Box
from relay_cli.views import summary

View = dict[str, Any]
LOG_SHOWN = 2 << 20  # bytes


class NotFound(RelayError):
    """Nothing on disk has that name."""


def overview() -> View:
    listing = summary.listing(("active",))
    projects = sorted(listing.active, key=lambda view: view["updated"], reverse=True)
    found: View = {}
    damaged = {"projects": listing.damaged}
    stack_slugs = [view["slug"] for view in projects if view["workflow"] == STACK]
    found["programs"], damaged["programs"] = waiting.active_programs()
    found["stacks"], damaged["stacks"] = read_each(
        stack_slugs, lambda slug: stack_views.view(stacks.Stack(catalog.get(slug)))
    )
    found["reviews"], damaged["reviews"] = read_each(reviews.every(), upkeep.view)
    unblocks = dependents.count(projects, found["programs"])
    lanes = {
        lane: [(view, item) for view in found["programs"] for item in view["items"] if _lane(item) == lane]
        for lane in ("ready", "dispatched", "in-review", "blocked")
    }
    return {
        **found,
        "waiting": (needs := waiting.gather(projects, found["programs"], unblocks)),
        "waiting_count": len(needs),
        "finished": finished.gather(projects, unblocks),
        "lanes": lanes,
        "conflicts": summary.conflicts(projects),
        "projects": [view for view in projects if view["workflow"] != STACK],
        "archived": len(catalog.slugs("archived")),
        "damaged": damaged,
    }


def waiting_count() -> int:
    return len(waiting.gather(summary.listing(("active",)).active, waiting.active_programs()[0], Counter()))


def _lane(item: ItemView) -> str:
    return "blocked" if item["blocked"] and item["state"] in ("dispatched", "in-review") else item["state"]


def archived() -> View:
    listing = summary.listing(("archived",))
    projects = sorted(listing.archived, key=lambda view: view["archived"] or "", reverse=True)
    return {"projects": projects, "damaged": listing.damaged}


def review(address: str) -> View:
    if found := next((each for each in reviews.every() if each.address == address), None):
        return {"review": upkeep.view(found)}
    raise NotFound("There is no such review.")


def program(slug: str) -> View:
    if not any(slug in programs.slugs(status) for status in catalog.STATUSES):
        raise NotFound(f"There is no program named {slug}.")
    view = program_views.view(found := Program(slug))
    boxes = [Box(i["id"], f"{i['id']} {i['title']}", _lane(i), _link(i["project"])) for i in view["items"]]
    arrows = [(other, item["id"], "") for item in view["items"] for other in item["depends_on"]]
    return {
        "program": view | {"items": [item | {"state": _lane(item)} for item in view["items"]]},
        "needs": waiting.of_program(view),
        "goal": document(found.dir, "goal.md"),
        "contracts": [(each, document(found.dir, f"contracts/{each['ref']}.md")) for each in view["contracts"]],
        "has_ended": view["status"] in ENDED,
        "graph": drawing.lay_out(boxes, arrows),
    }


def runs() -> View:
    found, damaged = trees.load()
    return {"runs": [found.view(run) for run in found.roots()], "damaged": damaged}


def run(key: str) -> View:
    if not (tree := trees.load()[0].tree(key)):
        raise NotFound(f"There is no run or workflow with the id {key}.")
    top = log.load(tree[0]["run_id"])
    asked = questions.of_run(top) if top else []
    graphs = [_graph(top, top["outline"], tree) for top in tree if top["outline"]]
    return {**trees.workflow(tree), "asked": asked, "graphs": graphs}


def run_log(run_id: str) -> str:
    """Return the end of a failed run's log."""
    if not (tree := trees.load()[0].tree(run_id)) or not tree[0]["log"]:
        raise NotFound("This run has no log.")
    path = Path(tree[0]["log"])
    with within(path.parent, path.name).open("rb") as file:
        start = file.seek(max(0, path.stat().st_size - LOG_SHOWN))
        text = plain(file.read().decode(errors="replace"))
    return f"(The start is in {path})\n{text}" if start else text


def teams() -> View:
    found, damaged = _teams()
    for view in found:
        team = roster.Team(view["team"], Path(view["root"]))
        said, view["damaged"] = read_each([team], lambda team: post.conversation(team, {}))
        view |= {"name": team.root.name, "messages": said[0] if said else []}
    return {"teams": found, "damaged": damaged}


def _teams() -> tuple[list[View], list[str]]:
    return read_each(roster.ids(), lambda name: roster.view(roster.load(name) or roster.Team(name, Path())))


def _graph(top: trees.RunView, outline: OutlineView, tree: list[trees.TreeRow]) -> drawing.Drawing:
    """Return the whole outline, with the state of each step that has run. A loop's rounds share its boxes."""
    steps = [
        (re.sub(r"\[\d+\]", "", run["name"]), run["status"]) for run in tree if run["parent_run_id"] == top["run_id"]
    ]
    statuses, arrows = dict(steps), {(e["source"], e["target"]): e["label"] for e in outline["edges"]}
    boxes: list[Box] = []
    is_over = top["status"] == "ok" or (top["status"] == "failed" and tree[-1]["kind"] == "terminal")
    for node in (node["id"] for node in outline["nodes"]):
        rest = "not taken" if is_over or _is_passed_over(node, arrows, statuses, boxes) else "to come"
        boxes.append(Box(node, node, statuses.get(node, rest), None))
    for (fan, join), label in list(arrows.items()):
        if label == "all complete":  # draw it from the branches, which it comes after
            del arrows[fan, join]
            arrows |= {
                (branch, join): "" for (source, branch), how in arrows.items() if (source, how) == (fan, "at once")
            }
    taken = {pair for pair in arrows if all(name in statuses for name in pair)}
    if top["kind"] == "graph":  # where a conditional led is known only from the path
        taken = {(one, other) for (one, _), (other, _) in pairwise(steps)}
        arrows = dict.fromkeys(sorted(taken), "") | arrows
    return drawing.lay_out(boxes, [(*pair, label) for pair, label in arrows.items()], taken)


def _is_passed_over(
    node: str, arrows: Mapping[tuple[str, str], str], statuses: Mapping[str, str], earlier: list[Box]
) -> bool:
    """Whether every way to a step is closed: its source was not taken, or has ended and gone another way."""

    def is_closed(source: str, label: str) -> bool:
        others = (target for (start, target) in arrows if start == source and target != node)
        went_elsewhere = label.startswith(("exit", "fails")) and any(other in statuses for other in others)
        return went_elsewhere or any(box.id == source and box.state == "not taken" for box in earlier)

    ways = [is_closed(source, label) for (source, target), label in arrows.items() if target == node]
    return bool(ways) and all(ways)


def _link(slug: str | None) -> str | None:
    return slug and f"/projects/{slug}"


def within(folder: Path, name: str) -> Path:
    """Return a file's path, refusing one that leads out of the folder.

    An agent writes in these folders, and a link there must not show the user's other files.
    """
    path = (folder / name).resolve()
    if not path.is_relative_to(folder.parent.resolve() / folder.name) or (path.exists() and not path.is_file()):
        raise RelayError(f"{name} is not a file of this record, so it is not shown")
    return path


def document(folder: Path, name: str) -> str:
    try:
        return (files.read_text(within(folder, name)) or "")[:200_000].removeprefix("# Task\n").strip()
    except (RelayError, OSError) as error:
        return f"Warning: {error}"
