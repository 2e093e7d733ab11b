"""What an agent gets when it works on a project: its variables, and the sandbox for its checks."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from relay_cli import agents
from relay_cli.agents.protocol import Agent, Launch
from relay_cli.projects.records import Project
from relay_cli.sessions import launches, registry


def variables(project: Project) -> dict[str, str]:
    port = {"RELAY_PORT": str(project.manifest.port)} if project.manifest.port else {}
    return {"RELAY_PROJECT": project.slug, **port}


def launch(project: Project, agent: Agent, prompt: str, **more_variables: str) -> Launch:
    manifest = project.manifest
    protected = " ".join(dict.fromkeys((manifest.base_branch, manifest.trunk or manifest.base_branch)))
    env = {**variables(project), "RELAY_PROTECTED": protected, **more_variables}
    return launches.prepare(project.slug, agent, project.worktree, prompt, env)


def confine(project: Project, argv: Sequence[str], cwd: Path) -> list[str]:
    """Put a command in the sandbox of the agent that works on the project, unless this is that agent's own shell."""
    session = registry.read(project.slug)
    if session is None or session.agent == os.environ.get("RELAY_AGENT"):
        return list(argv)
    agent = agents.get(session.agent)
    return agent.confine(argv, replace(launch(project, agent, ""), cwd=cwd))
