"""The actions that a launcher carries out for its agent. Each imports its feature only when it runs."""

from importlib import import_module
from pathlib import Path
from typing import Any

from relay_cli.cli.output import notice
from relay_cli.errors import RelayError
from relay_cli.projects import catalog
from relay_cli.sessions import launcher, requests
from relay_cli.sessions.requests import Handler
from relay_cli.watcher import process
from relay_cli.wording import Report


def _run_phase(report: Report, slug: str, phase: str) -> None:
    from relay_cli.projects import headless

    headless.run_phase(catalog.find_active(slug), phase, report)


def _detach(report: Report, slug: str, agent: str | None, fresh: bool) -> None:
    from relay_cli.projects import drive

    drive.detached(catalog.find_active(slug), report, agent, fresh)


def _spawn(report: Report, root: str, by: str, name: str, agent: str, task: str, cwd: str, worktree: bool) -> Any:
    from relay_cli.teams import members, post, roster

    team = roster.of_folder(Path(root))
    return members.spawn(team, post.at(team, by), name, agent, task, Path(cwd), report, worktree).model_dump()


def _release(report: Report, root: str, by: str, name: str) -> Any:
    from relay_cli.teams import members, post, roster

    team = roster.of_folder(Path(root))
    return members.release(team, post.at(team, by), name).model_dump()


def _ensure_watcher(report: Report, restart: bool) -> None:
    process.ensure(restart)


def _in(module: str, action: str) -> Handler:
    def handler(report: Report, **arguments: Any) -> Any:
        return getattr(import_module(f"relay_cli.cli.{module}_handlers"), action)(report, **arguments)

    return handler


HANDLERS: dict[str, Handler] = {
    "ensure-watcher": _ensure_watcher,
    "run-phase": _run_phase,
    "detach": _detach,
    "spawn": _spawn,
    "release": _release,
    **{f"stack-{action}": _in("stack", action) for action in ("add", "drop", "sync", "abort", "deliver", "advance")},
    **{f"program-{action}": _in("program", action) for action in ("dispatch", "revive", "tick", "change", "cleanup")},
}


def wiring(*chores: launcher.Chore) -> launcher.Wiring:
    return launcher.Wiring(HANDLERS, [launcher.every(10, _keep_watcher_alive), *chores])


def revive_watcher() -> None:
    """What the user asked for has been done, so a watcher that will not start is only a warning."""
    try:
        if process.is_wanted():
            perform("ensure-watcher", restart=False)
    except RelayError as error:
        notice(f"warning: {error}")


def _keep_watcher_alive() -> None:
    if not process.is_running() and process.is_wanted():
        process.ensure()


def perform(action: str, **arguments: Any) -> Any:
    return requests.perform(action, HANDLERS, notice, **arguments)
