"""The user's settings, in `config.json`."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from relay_cli.config.choices import Assignment
from relay_cli.config.models import Record, upgraded_by
from relay_cli.config.upgrade import upgrade_config
from relay_cli.store import paths, records

ACP_TIMEOUT = 600


class AcpProgram(Record):
    """An agent that speaks the Agent Client Protocol."""

    command: list[str] = Field(min_length=1, description="The program and its arguments.")
    timeout: float = Field(ACP_TIMEOUT, gt=0, description="Seconds of silence, while it runs no tool, that end a run.")
    variables: list[str] = Field(default_factory=list, description="Environment variables to pass on to it in a flow.")


class ForgeSetting(Record):
    """The forge that a host runs."""

    kind: Literal["github", "gitea", "forgejo", "gitlab", "plain"] = Field(
        description="Its forge. Relay only pushes to `plain`."
    )
    url: str | None = Field(
        default=None, pattern=r"^https?://[^/@\s]+(/\S*)?$", description="Its front page, if not `https://HOST`."
    )
    api_url: str | None = Field(default=None, description="For `github`: its API, if not at the usual address.")
    token_variable: str | None = Field(default=None, description="The environment variable that holds its token.")

    @model_validator(mode="after")
    def _address_fits_kind(self) -> Self:
        if self.url if self.kind == "github" else self.api_url:
            raise ValueError("github takes an api_url, and the other kinds a url")
        return self


class Config(Record):
    _upgrade = upgraded_by(upgrade_config)

    branch_prefix: str = Field(default="relay/", description="How the names of new branches start.")
    default_agent: str = Field(default="claude", description="The agent to use without --agent.")
    agents: dict[str, Assignment] = Field(default_factory=dict, description="Who does each phase.")
    acp: dict[Annotated[str, Field(pattern=r"^[A-Za-z][\w-]*$")], AcpProgram] = Field(
        default_factory=dict, description="More agents, by name."
    )
    fallback: list[str] = Field(default_factory=list, description="Agents that take over at a usage limit.")
    wait_for_limits: bool | None = Field(
        default=None, description="Wait for a usage limit to end. By default, only with a terminal."
    )
    permission_modes: dict[str, str] = Field(default_factory=dict, description="Each agent's permission mode.")
    forges: dict[str, ForgeSetting] = Field(
        default_factory=dict, description="GitHub, Gitea and GitLab servers, by host."
    )
    skills_overlay: str | None = Field(default=None, description="A folder of skills that replace or add to Relay's.")
    worktree_dir: str | None = Field(default=None, description="Where new worktrees go.")
    watch_pull_requests: bool = Field(default=True, description="Watch a pull request once it is open.")
    watch_pulse_seconds: float = Field(60, gt=0, description="Seconds between two looks at the pull requests.")
    trusted_reviewers: list[str] = Field(
        default_factory=list, description="People without write access whose feedback wakes an agent."
    )
    team_max_depth: int = Field(3, ge=0, description="How deep members may spawn members.")
    team_max_members: int = Field(16, ge=1, description="The most members in a team.")
    team_messages_per_minute: int = Field(20, ge=1, description="The most messages that a member may send in a minute.")


def path() -> Path:
    return paths.config()


def load() -> Config:
    return records.read(path(), Config) or Config()


def update() -> AbstractContextManager[Config]:
    return records.update(path(), Config, Config())
