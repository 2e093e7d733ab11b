"""The actions that a launcher carries out for its agent."""

from typing import Any

from relay_cli.cli.output import notice
from relay_cli.projects import catalog, headless
from relay_cli.sessions import requests
from relay_cli.sessions.requests import Handler, Report


def _run_phase(report: Report, slug: str, phase: str) -> None:
    headless.run_phase(catalog.find_active(slug), phase, report)


HANDLERS: dict[str, Handler] = {"run-phase": _run_phase}


def perform(action: str, **arguments: Any) -> Any:
    return requests.perform(action, HANDLERS, notice, **arguments)
