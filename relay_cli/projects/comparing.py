"""Compare a project's work with its base."""

from pathlib import Path

from relay_cli.comparisons.sides import ComparisonRequest
from relay_cli.projects import access, settings
from relay_cli.projects.records import Project
from relay_cli.projects.settings import Settings
from relay_cli.proof.store import Store
from relay_cli.text import Progress

SCRIPTS = "RELAY_SCRIPTS"  # the variable that names the folder of scripts


def request(project: Project, base: str, tree: str, report: Progress) -> ComparisonRequest:
    found, checkout = settings.of(project), access.checkout(project)
    return ComparisonRequest(
        checkout, base, tree, found.config, found.trunk, has_network(found), pictures(project), report
    )


def has_network(found: Settings) -> bool:
    """Return whether the person lets old code reach servers, as for a proof."""
    return found.config.proof.side_effects or Store(found.repo).memory().allows_network


def scripts(project: Project) -> Path:
    return project.dir / "scripts"


def pictures(project: Project) -> Path:
    return project.dir / "pictures"
