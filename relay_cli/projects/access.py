"""What an agent gets when it works on a project: its variables, and the sandbox for its checks and hooks."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from pathlib import Path

from relay_cli import agents
from relay_cli.agents.protocol import AgentAdapter, Launch
from relay_cli.checkouts import layout
from relay_cli.checkouts.checkout import Checkout
from relay_cli.config import user
from relay_cli.errors import RelayError
from relay_cli.git import confined, repository, run
from relay_cli.projects import settings
from relay_cli.projects.records import Project
from relay_cli.sessions import launches, registry
from relay_cli.store import caller
from relay_cli.text import listed

_asker: ContextVar[str | None] = ContextVar("asker", default=None)


def variables(project: Project) -> dict[str, str]:
    port = {"RELAY_PORT": str(project.manifest.port)} if project.manifest.port else {}
    return {"RELAY_PROJECT": project.slug, **port}


def checkout(project: Project) -> Checkout:
    """Return the project's worktree, as a place to run the repository's commands."""
    require_trust(project)
    manifest = project.manifest
    main = settings.main_checkout(project.repo, manifest.trunk)
    sandbox = partial(_confine, project, _asker.get())
    own, is_watched = variables(project), not caller.is_person()
    return Checkout(project.repo, project.worktree, main, own, sandbox, is_watched)


def require_trust(project: Project) -> None:
    """Raise if the branch holds other people's work, and the user has not agreed to run that."""
    if project.strangers:
        raise RelayError(
            f"{project.slug} holds work by {listed(project.strangers)}, which runs here only once the user agrees",
            f"as a person who has read it: relay adopt {project.manifest.branch} --trust",
        )


def launch(project: Project, agent: AgentAdapter, prompt: str, **more_variables: str) -> Launch:
    """Return a launch whose shell uses what is installed in the worktree."""
    plain = _launch(project, agent, prompt, more_variables)
    head = repository.head_of(project.repo, project.worktree)
    packages = layout.of_tree(project.repo, head).packages if head else []
    return replace(plain, env={**plain.env, **checkout(project).for_agent(packages, plain.env["PATH"])})


def _launch(project: Project, agent: AgentAdapter, prompt: str, more_variables: dict[str, str]) -> Launch:
    manifest = project.manifest
    protected = " ".join(dict.fromkeys((manifest.base_branch, manifest.trunk)))
    env = {**variables(project), "RELAY_PROTECTED": protected, **more_variables}
    return launches.prepare(project.slug, agent, project.worktree, prompt, env)


def has_sandbox(agent: AgentAdapter) -> bool:
    """Return whether the agent, in its configured mode, runs its commands in one."""
    return bool(agent.confine([], Launch(Path(), "", agents.mode_of(agent, user.load()), Path())))


@contextmanager
def for_agent(project: Project, name: str | None) -> Iterator[None]:
    """Run checks and git hooks, during the block, in the sandbox of the agent that asks.

    With None, of the project's.
    """
    token = _asker.set(name)
    try:
        with hooks_confined(project):
            yield
    finally:
        _asker.reset(token)


@contextmanager
def hooks_confined(project: Project) -> Iterator[None]:
    """Run git hooks, during the block, as the project's checks run. Its branch may hold them, or what they run."""
    agent = _confining(project, _asker.get())
    if run.hooks_folder.get() or not (agent and has_sandbox(agent) and project.worktree.is_dir()):
        yield
        return
    own = launch(project, agent, "")
    with confined.hooks(project.worktree, agent.confine([], own), own.env):
        yield


def _confining(project: Project, asker: str | None) -> AgentAdapter | None:
    """Return the agent that asks, else the one that works on the project, unless this is that agent's own shell."""
    if asker:
        return agents.get(asker)
    session = registry.read(project.slug)
    return None if session is None or session.agent == os.environ.get("RELAY_AGENT") else agents.get(session.agent)


def _confine(project: Project, asker: str | None, argv: Sequence[str], cwd: Path) -> list[str]:
    agent = _confining(project, asker)
    return agent.confine(argv, replace(_launch(project, agent, "", {}), cwd=cwd)) if agent else list(argv)
