"""The actions on a project that start an agent, and so are a launcher's to carry out."""

from relay_cli.projects import catalog
from relay_cli.text import Progress
from relay_cli.workflow import drive, headless


def run_phase(report: Progress, slug: str, phase: str) -> None:
    headless.run_phase(catalog.find_active(slug), phase, report)


def detach(report: Progress, slug: str, agent: str | None, fresh: bool) -> None:
    drive.detached(catalog.find_active(slug), report, agent, fresh)
