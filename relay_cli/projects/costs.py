"""What work has used: headless runs from the run log, and interactive sessions from the agents' transcripts."""

import math
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from relay_cli import agents
from relay_cli.agents.protocol import is_interactive
from relay_cli.errors import UsageError
from relay_cli.projects import catalog
from relay_cli.projects.records import Project
from relay_cli.runs import log, usage
from relay_cli.runs.trees import Forest
from relay_cli.sessions import history
from relay_cli.text import Progress

View = dict[str, Any]


@dataclass(frozen=True)
class Spending:
    """One headless run, or one entry of a transcript. None is unknown."""

    project: str  # or the name of the flow, review, lead or team member
    phase: str | None
    agent: str
    is_interactive: bool
    at: float
    seconds: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    is_priced: bool = False  # its money is reported, here or in its session's total


def parse_since(text: str) -> float:
    """Read a length of time before now, such as 7d, or a local date with or without a time."""
    if found := re.fullmatch(r"(\d{1,6}) ?([mhdw])", text.strip().lower()):
        return time.time() - int(found[1]) * {"m": 60, "h": 3600, "d": 86400, "w": 604800}[found[2]]
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except ValueError:
        raise UsageError(f"--since: {text!r} is not a time: give 30m, 12h, 7d, 2w or a date like 2026-01-31") from None


def all_projects() -> dict[str, Project]:
    return {project.slug: project for status in catalog.STATUSES for project in catalog.readable(status)}


def family(slug: str, projects: dict[str, Project]) -> set[str]:
    """Return a slug with those of its stack's layers, or of its program's items."""
    return {slug, *(child.slug for child in projects.values() if child.manifest.parent == slug)}


def gather(projects: dict[str, Project], only: Collection[str] | None, report: Progress) -> list[Spending]:
    """Return all that was spent, or what the projects named in `only` spent."""
    runs, damaged = log.load_all()
    for problem in damaged:
        report(f"warning: not counted: {problem}")
    timelines = {slug: project.timeline() for slug, project in projects.items() if only is None or slug in only}
    found = list(_headless(Forest(runs), timelines, only))
    headless = {run.conversation for run in runs}
    for address, agent, conversation, started in history.every():
        if (only is None or address in only) and conversation not in headless:
            found += _interactive(address, agent, conversation, started, timelines.get(address, []))
    return sorted(found, key=lambda each: each.at)


def _headless(forest: Forest, timelines: dict[str, list[View]], only: Collection[str] | None) -> Iterator[Spending]:
    logged = {event.get("run_id"): slug for slug, events in timelines.items() for event in events}
    for run in forest.every():
        if run.kind != "agent":
            continue
        slug, root = forest.project_of(run) or logged.get(run.run_id), forest.root_of(run)
        if only is not None and (slug or root.name) not in only:
            continue
        phase = run.name if slug else None
        spent = Spending(slug or root.name, phase, run.agent or "", False, _seconds(run.started))
        spent = replace(spent, seconds=run.seconds if run.ended else None)
        if not run.is_usage_unknown:
            spent = replace(spent, input_tokens=run.input_tokens, output_tokens=run.output_tokens)
        elif used := _of_killed(forest, run):
            spent = replace(spent, input_tokens=used.input_tokens, output_tokens=used.output_tokens)
        yield replace(spent, cost_usd=run.cost_usd, is_priced=run.cost_usd is not None or spent.input_tokens == 0)


def _of_killed(forest: Forest, run: log.Run) -> usage.Total | None:
    """Return what a run used by its transcript, if Relay was killed before it could say, or is still running it."""
    if run.ended or not (run.conversation and run.agent in agents.NAMES):
        return None
    later = (each for each in forest.every() if each.conversation == run.conversation and each.run_id > run.run_id)
    end = min((_seconds(each.started) for each in later), default=math.inf)
    return usage.between(agents.get(run.agent or ""), run.conversation, _seconds(run.started), end)


def _interactive(
    address: str, name: str, conversation: str, started: float, timeline: list[View]
) -> Iterator[Spending]:
    """Yield a conversation's replies, each under the phase that was under way. Its money belongs to no one phase."""
    agent = agents.get(name)
    used = list(agent.usage(conversation)) if is_interactive(agent) else []
    if not used:  # the transcript has been deleted, or holds no counts
        yield Spending(address, None, name, True, started)
    moves = [
        (event.get("at") or _seconds(event["time"]), event.get("phase") if event["event"] == "started" else None)
        for event in timeline
        if event.get("event") in ("started", "done")
    ]
    priced_until = max((each.at for each in used if each.cost_usd is not None), default=0)
    for each in used:
        phase = next((phase for at, phase in reversed(moves) if at <= each.at), None) if each.cost_usd is None else None
        counts = (each.seconds, each.input_tokens, each.output_tokens, each.cost_usd)
        yield Spending(address, phase, name, True, each.at, *counts, each.at <= priced_until)


def total(spent: Sequence[Spending]) -> View:
    """Add spending up. A figure is None if no part reported it, and `incomplete` lists those that some part did not."""
    sums: View = {"incomplete": []}
    for key in ("input_tokens", "output_tokens", "seconds", "cost_usd"):
        known = [getattr(each, key) for each in spent if getattr(each, key) is not None]
        sums[key] = round(sum(known), 6) if known else None
        is_whole = all(each.is_priced for each in spent) if key == "cost_usd" else len(known) == len(spent)
        if known and not is_whole:
            sums["incomplete"].append(key)
    return sums


def by(keys: Sequence[str], spent: Sequence[Spending]) -> list[View]:
    """Return a total for each combination of these fields, in the order that they first appear."""
    groups = defaultdict(list)
    for each in spent:
        groups[tuple(getattr(each, key) for key in keys)].append(each)
    return [dict(zip(keys, values, strict=True)) | total(members) for values, members in groups.items()]


def summary(spent: Sequence[Spending], projects: dict[str, Project]) -> View:
    """Return the totals that `relay cost` shows. `groups` has each stack and program, with its projects."""
    parents = {project.manifest.parent for project in projects.values()}
    groups = []
    for slug in sorted(filter(None, parents)):
        members = family(slug, projects)
        if shares := [each for each in spent if each.project in members]:
            groups.append({"project": slug, "members": sorted(members - {slug}), **total(shares)})
    return {
        "total": total(spent),
        "projects": by(["project"], spent),
        "groups": groups,
        "phases": by(["phase"], spent),
        "agents": by(["agent"], spent),
        "rows": by(["project", "phase", "agent", "is_interactive"], spent),
    }


def _seconds(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()
