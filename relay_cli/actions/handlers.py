"""The actions that a launcher carries out for its agent. Each imports its feature only when it runs."""

import os
from importlib import import_module
from typing import Any

from pydantic_core import to_jsonable_python

from relay_cli import agents
from relay_cli.errors import RelayError
from relay_cli.projects import access
from relay_cli.sessions import launcher, registry, requests
from relay_cli.sessions.requests import Handler
from relay_cli.store import caller
from relay_cli.text import Progress
from relay_cli.watcher import process


def _ensure_watcher(report: Progress, restart: bool) -> None:
    process.ensure(restart)


def _lazy(module: str, action: str) -> Handler:
    """Return a handler whose result is JSON, so that it is the same here as through a launcher."""

    def handler(report: Progress, **arguments: Any) -> Any:
        return to_jsonable_python(getattr(import_module(f"relay_cli.actions.{module}"), action)(report, **arguments))

    return handler


HANDLERS: dict[str, Handler] = {
    "ensure-watcher": _ensure_watcher,
    "run-phase": _lazy("project", "run_phase"),
    "detach": _lazy("project", "detach"),
    "pull-request": _lazy("pr", "carry_out"),
    "spawn": _lazy("team", "spawn"),
    "release": _lazy("team", "release"),
    **{
        f"stack-{action}": _lazy("stack", action)
        for action in ("add", "drop", "move", "restore", "sync", "abort", "deliver", "advance")
    },
    **{f"program-{action}": _lazy("program", action) for action in ("dispatch", "revive", "tick", "change", "cleanup")},
}


def for_launcher(*periodic_tasks: launcher.PeriodicTask) -> launcher.Handlers:
    served = {**HANDLERS, "run-phase": _run_phase_for_agent}
    return launcher.Handlers(served, [launcher.every(10, _keep_watcher_alive), *periodic_tasks])


def _run_phase_for_agent(report: Progress, **arguments: Any) -> None:
    if (arguments.get("choice") or {}).get("arguments"):
        raise RelayError("only a person can give --agent-arg, from a terminal of their own")
    HANDLERS["run-phase"](report, **arguments)


def revive_watcher(report: Progress) -> None:
    """Start the watcher if it is wanted. The user's command has succeeded, so a failure is only a warning."""
    try:
        if process.is_wanted():
            perform("ensure-watcher", report, restart=False)
    except RelayError as error:
        report(f"warning: {error}")


def _keep_watcher_alive() -> None:
    if not process.is_running() and process.is_wanted():
        process.ensure()


def on_pull_request(step: str, slug: str, report: Progress, **arguments: Any) -> Any:
    """Carry out one step on a project's pull request.

    A sandbox may not reach the keychain or the SSH agent, so from one this is the launcher's to do.
    """
    name, address = os.environ.get("RELAY_AGENT"), caller.session()
    if name and address and registry.is_live(address) and access.has_sandbox(agents.get(name)):
        return perform("pull-request", report, step=step, slug=slug, agent=name, **arguments)
    return HANDLERS["pull-request"](report, step=step, slug=slug, agent=None, **arguments)


def perform(action: str, report: Progress, **arguments: Any) -> Any:
    """Carry out an action: through the launcher inside a session, and else in this process."""
    return requests.perform(action, HANDLERS, report, **arguments)
