"""Everything that waits on the user, most pressing first. No I/O."""

from collections.abc import Iterator, Sequence
from typing import Any

View = dict[str, Any]
Views = Sequence[View]
_ORDER = ("question", "decision", "approval", "dialog", "ready", "attention", "feedback", "stuck", "merged", "stopped")


def gather(projects: Views, programs: Views, reviews: Views, members: Views, flows: Views) -> list[View]:
    """Each has a kind, a subject with its page, a text, and the command or link that deals with it."""
    found = [
        {**need, "subject": view["slug"], "page": f"/projects/{view['slug']}"}
        for view in projects
        for need in view["waiting"]
        if not (view["parent"] and need["kind"] == "stopped")  # its stack or its lead starts it
    ]
    for view in programs:
        found += [
            {
                "kind": kind,
                "text": text,
                "command": command,
                "subject": view["slug"],
                "page": f"/programs/{view['slug']}",
            }
            for kind, text, command in _of_program(view)
        ]
    others = [(view, view["name"], view["name"], "/team") for view in members]
    others += [(view, view["pull"], view["address"], "/#reviews") for view in reviews]
    for view, subject, address, page in others:
        if view["session"] == "dialog":
            need = {"kind": "dialog", "text": "its agent is at a dialog", "command": f"relay attach {address}"}
            found.append({**need, "subject": subject, "page": page})
    for run in flows:
        need = {"kind": "question", "text": "the flow waits for you", "command": f"relay resume {run['run_id']}"}
        found.append({**need, "subject": run["name"], "page": f"/runs/{run['run_id']}"})
    return sorted(found, key=lambda need: _ORDER.index(need["kind"]))


def _of_program(view: View) -> Iterator[tuple[str, str, str]]:
    slug, lead = view["slug"], view["lead"]["session"]
    for decision in view["decisions"]:
        if decision["answer"] is None:
            yield "decision", decision["question"], f'relay program decision resolve {slug} {decision["id"]} "ANSWER"'
    if view["status"] == "pending-approval":
        yield "approval", "its plan awaits your approval", f"relay program approve {slug}"
    for contract in view["contracts"] if view["status"] != "draft" else ():
        if contract["status"] == "pending":
            yield (
                "approval",
                f"{contract['ref']} awaits your approval",
                f"relay program contract approve {slug} {contract['ref']}",
            )
    if lead == "dialog":
        yield "dialog", "its lead is at a dialog", f"relay attach {slug}"
    elif lead == "gone" and (view["needs"] or view["status"] == "draft"):
        yield "stuck", f"its lead is not running. Next: {view['next_action']['text']}", f"relay program resume {slug}"
