"""What an agent gets when it works on a project: its variables and the folders it may write."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import platformdirs

from relay_cli import agents
from relay_cli.agents.protocol import Agent, Launch
from relay_cli.git import remotes, repository, worktrees
from relay_cli.projects.records import Project
from relay_cli.sessions import launches, registry
from relay_cli.store import paths


def variables(project: Project) -> dict[str, str]:
    port = {"RELAY_PORT": str(project.manifest.port)} if project.manifest.port else {}
    return {"RELAY_PROJECT": project.slug, **port}


def launch(project: Project, agent: Agent, prompt: str, **more_variables: str) -> Launch:
    manifest = project.manifest
    protected = " ".join(dict.fromkeys((manifest.base_branch, manifest.trunk or manifest.base_branch)))
    # Codex's sandbox lets `git commit` through only with both git folders, and build tools need the cache.
    git_dirs = (repository.locate(project.repo).common_dir, worktrees.git_dir(project.worktree))
    cache = paths.make_dir(platformdirs.user_cache_path())
    writable = [*filter(None, (*git_dirs, remotes.folder_pushed_to(project.repo))), cache]
    env = {**variables(project), "RELAY_PROTECTED": protected, **more_variables}
    return launches.prepare(project.slug, agent, project.worktree, prompt, writable, env)


def confine(project: Project, argv: Sequence[str], cwd: Path) -> list[str]:
    """Put a command in the sandbox of the agent that works on the project, unless this is that agent's own shell."""
    session = registry.read(project.slug)
    if session is None or session.agent == os.environ.get("RELAY_AGENT"):
        return list(argv)
    agent = agents.get(session.agent)
    return agent.confine(argv, replace(launch(project, agent, ""), cwd=cwd))
