"""The actions on a project that start an agent, and so are a launcher's to carry out."""

from relay_cli.projects import catalog
from relay_cli.text import Progress
from relay_cli.workflow import drive, headless, phases


def run_phase(report: Progress, slug: str, phase: str) -> None:
    project = catalog.find_active(slug)
    headless.run_phase(project, phases.get(project, phase), report)


def detach(report: Progress, slug: str, agent: str | None, fresh: bool) -> None:
    drive.detached(catalog.find_active(slug), report, agent, fresh)
