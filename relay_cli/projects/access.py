"""What an agent gets when it works on a project: its variables, and the sandbox for its checks."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from relay_cli import agents
from relay_cli.agents.protocol import Agent, Launch
from relay_cli.checks import layout
from relay_cli.checks.checkouts import Checkout
from relay_cli.git import repository
from relay_cli.projects import settings
from relay_cli.projects.records import Project
from relay_cli.sessions import launches, registry


def variables(project: Project) -> dict[str, str]:
    port = {"RELAY_PORT": str(project.manifest.port)} if project.manifest.port else {}
    return {"RELAY_PROJECT": project.slug, **port}


def checkout(project: Project) -> Checkout:
    """The project's worktree, as a place to run the repository's commands."""
    manifest = project.manifest
    main = settings.main_checkout(project.repo, manifest.trunk or manifest.base_branch)
    sandbox = partial(_confine, project)
    return Checkout(project.repo, project.worktree, main, variables(project), sandbox, not manifest.prepares)


def launch(project: Project, agent: Agent, prompt: str, **more_variables: str) -> Launch:
    """A launch whose shell uses what is installed in the worktree."""
    plain = _launch(project, agent, prompt, more_variables)
    head = repository.head_of(project.repo, project.worktree)
    packages = layout.of_tree(project.repo, head).packages if head else []
    return replace(plain, env={**plain.env, **checkout(project).for_agent(packages, plain.env["PATH"])})


def _launch(project: Project, agent: Agent, prompt: str, more_variables: dict[str, str]) -> Launch:
    manifest = project.manifest
    protected = " ".join(dict.fromkeys((manifest.base_branch, manifest.trunk or manifest.base_branch)))
    env = {**variables(project), "RELAY_PROTECTED": protected, **more_variables}
    return launches.prepare(project.slug, agent, project.worktree, prompt, env)


def _confine(project: Project, argv: Sequence[str], cwd: Path) -> list[str]:
    """Put a command in the sandbox of the agent that works on the project, unless this is that agent's own shell."""
    session = registry.read(project.slug)
    if session is None or session.agent == os.environ.get("RELAY_AGENT"):
        return list(argv)
    agent = agents.get(session.agent)
    return agent.confine(argv, replace(_launch(project, agent, "", {}), cwd=cwd))
