"""The user's settings, in `config.json`."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated

from pydantic import Field

from relay_cli.config.choices import Assignment
from relay_cli.config.models import Record
from relay_cli.store import paths, records

ACP_TIMEOUT = 600


class AcpProgram(Record):
    """An agent that speaks the Agent Client Protocol."""

    command: list[str] = Field(min_length=1)
    timeout: float = Field(ACP_TIMEOUT, gt=0)  # seconds of silence, while it runs no tool, that end a run
    variables: list[str] = Field(default_factory=list)  # that it needs in a flow, which passes on few


class Config(Record):
    branch_prefix: str = "relay/"
    default_agent: str = "claude"
    agents: dict[str, Assignment] = Field(default_factory=dict)  # by phase
    acp: dict[Annotated[str, Field(pattern=r"^[A-Za-z][\w-]*$")], AcpProgram] = Field(default_factory=dict)
    fallback: list[str] = Field(default_factory=list)  # the agents that take over at a usage limit
    wait_for_limits: bool | None = None  # by default, only with a terminal
    permission_modes: dict[str, str] = Field(default_factory=dict)
    github_api_urls: dict[str, str] = Field(default_factory=dict)
    skills_overlay: str | None = None
    worktree_dir: str | None = None
    watch_pull_requests: bool = True
    watch_pulse_seconds: float = Field(60, gt=0)
    trusted_reviewers: list[str] = Field(default_factory=list)  # whose feedback wakes an agent without write access
    team_max_depth: int = Field(3, ge=0)
    team_max_members: int = Field(16, ge=1)
    team_messages_per_minute: int = Field(20, ge=1)


def path() -> Path:
    return paths.home() / "config.json"


def load() -> Config:
    return records.read(path(), Config) or Config()


def update() -> AbstractContextManager[Config]:
    return records.update(path(), Config, Config())
