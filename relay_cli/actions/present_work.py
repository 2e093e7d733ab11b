"""Compare or try the work in a folder, whether or not it is a project's."""

import os
import re
import socket
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from relay_cli.actions import branch_proof
from relay_cli.apps import detection, serving, starting
from relay_cli.apps.detection import App
from relay_cli.checkouts import layout
from relay_cli.checkouts.checkout import Checkout
from relay_cli.checkouts.consent import Confirm
from relay_cli.comparisons import sides
from relay_cli.comparisons.model import Comparison
from relay_cli.comparisons.sides import CommandOrPage, ComparisonRequest
from relay_cli.errors import RelayError
from relay_cli.git import changes, repository, worktrees
from relay_cli.git.run import query
from relay_cli.projects import access, comparing, settings, workspace
from relay_cli.projects.records import Project
from relay_cli.projects.settings import Settings
from relay_cli.store import caller, paths
from relay_cli.text import Progress

NO_APPLICATION = "Relay finds no application here: set `run` under [app] in .relay.toml"


class PresentWork(NamedTuple):
    project: Project | None
    checkout: Checkout
    settings: Settings
    tree: str  # with what is not committed

    @property
    def app(self) -> App | None:
        return detection.find(self.checkout.repo, self.tree, self.settings.config.app)

    def environment(self) -> dict[str, str]:
        return starting.environment(self.checkout, layout.of_tree(self.checkout.repo, self.tree))


def find(project: Project | None) -> PresentWork:
    """Return a project's work, or else that in the current folder."""
    if os.environ.get("RELAY_REVIEW") or any(re.fullmatch(r"review-pr-\d+", name) for name in Path.cwd().parts):
        raise RelayError("this is the review of someone else's pull request, which runs none of its code")
    if project:
        workspace.require(project)
        checkout, found = access.checkout(project), settings.of(project)
    else:
        here = Path.cwd()
        repo = repository.locate(here)
        if repository.commit_of(here, "HEAD") is None:
            raise RelayError("this branch has no commit yet", "git commit")
        top, found = Path(query(here, "rev-parse", "--show-toplevel") or repo.root), settings.as_last_fetched(repo)
        checkout = Checkout(repo.root, top, found.main, is_watched_by_agent=not caller.is_person())
    return PresentWork(project, checkout, found, worktrees.working_tree(checkout.repo, checkout.folder))


def compare(
    work: PresentWork, base: str | None, trial: CommandOrPage, report: Progress, confirm: Confirm
) -> Comparison:
    checkout, found, here = work.checkout, work.settings, Path.cwd()
    commit = _base(work, base)
    if repository.tree_of(checkout.repo, commit) == work.tree:
        report(f"warning: the work does not differ from its base, {commit[:10]}. Choose another with --base")
    else:
        report(f"Before is {commit[:10]}, where this work left its base")
    if trial.page and not work.app:
        raise RelayError(NO_APPLICATION)
    if str(checkout.folder) in (trial.command or ""):
        report(f"warning: both sides read the same files in {checkout.folder}. Give paths relative to it")
    if here != checkout.folder.resolve() and here.is_relative_to(checkout.folder.resolve()):
        trial = replace(trial, folder=str(here.relative_to(checkout.folder.resolve())))
    pictures = paths.comparisons() / "pictures"
    if work.project:
        trial = replace(trial, variables={comparing.SCRIPTS: str(comparing.scripts(work.project))})
        pictures = comparing.pictures(work.project)
    has_network = comparing.has_network(found)
    request = ComparisonRequest(
        checkout, commit, work.tree, found.config, found.trunk, has_network, pictures, report, confirm
    )
    with sides.opened(request) as both:
        return both.compare(trial)


def _base(work: PresentWork, name: str | None) -> str:
    """Return the commit at which the work left its base, so that what landed there since is no difference."""
    if work.project and name is None:
        return workspace.change(work.project).base
    repo, folder = work.checkout.repo, work.checkout.folder
    tip = work.settings.trunk if name is None else branch_proof.find_base(repo, folder, name)[1]
    return changes.of(repo, repository.head_of(repo, folder) or tip, tip).base


def serve(work: PresentWork, app: App, report: Progress, ready: Callable[[str], None]) -> None:
    port = work.project.manifest.port if work.project else None
    if not port or starting.is_listening(port):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
    report(f"Starting, from {app.source}: {app.run}")
    if app.is_python:
        report("Django and SQLAlchemy get a throwaway database. Any other connection is left as it is")
    else:
        report("warning: Relay cannot replace this application's database. $RELAY_DATA is a throwaway folder for one")
    serving.serve(app, work.checkout, work.environment() | {"RELAY_PORT": str(port)}, report, ready)


def become_shell(work: PresentWork) -> None:
    env = work.environment()
    shell = env.get("SHELL") or "/bin/sh"
    os.chdir(work.checkout.folder)
    os.execvpe(shell, [shell], env)
