"""A repository's settings, in `.relay.toml`."""

import tomllib
from pathlib import PurePosixPath
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StringConstraints, field_validator

from relay_cli.config.models import Strict
from relay_cli.errors import RelayError
from relay_cli.store import records

FILE = ".relay.toml"

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Texts = Annotated[list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class _Table(Strict):
    @classmethod
    def hint(cls, key: str, known: list[str]) -> str:
        is_misplaced = cls is not RepoConfig and key in RepoConfig.model_fields
        return "move it above the first [table]" if is_misplaced else super().hint(key, known)


class Check(_Table):
    run: Text
    timeout: float = Field(3600, gt=0)
    retries: int = Field(0, ge=0)
    paths: Texts = Field(default_factory=list)
    junit: Text | None = None  # the report that it writes: a path or a glob, from the repository's root


class WorktreeConfig(_Table):
    copy_: Texts = Field(default_factory=list, alias="copy")
    setup: Texts = Field(default_factory=list)
    dir: Text | None = None

    @property
    def is_automatic(self) -> bool:
        """Whether Relay prepares a worktree itself. Any `setup` key replaces that, even an empty one."""
        return "setup" not in self.model_fields_set

    @field_validator("copy_")
    @classmethod
    def _inside(cls, patterns: list[str]) -> list[str]:
        for pattern in patterns:
            if pattern.startswith(("/", "~")) or ".." in PurePosixPath(pattern).parts:
                raise ValueError(f"{pattern} is outside the repository")
        return patterns


class RepoConfig(_Table):
    remote: Text | None = None  # `git.remotes` reads it, since it says whose settings hold
    checks: list[Check] | None = None
    branch_prefix: str | None = None
    pause_after: Texts = Field(default_factory=list)
    worktree: WorktreeConfig = Field(default_factory=WorktreeConfig)
    agents: dict[str, Text] = Field(default_factory=dict)

    @field_validator("checks", mode="before")
    @classmethod
    def _plain_commands(cls, checks: Any) -> Any:
        checks = [checks] if isinstance(checks, str) else checks
        if not isinstance(checks, list):
            return checks
        return [{"run": check} if isinstance(check, str) else check for check in checks]


def parse(text: str, source: object) -> RepoConfig:
    try:
        return records.validate(RepoConfig, tomllib.loads(text), source)
    except tomllib.TOMLDecodeError as error:
        raise RelayError(f"{source} is not valid TOML: {error}") from None
