"""A repository's settings, in `.relay.toml`."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from relay_cli.config import workflows
from relay_cli.config.choices import Assignment
from relay_cli.config.models import Strict, Text, Texts, check_inside
from relay_cli.config.own_phases import OwnPhase
from relay_cli.config.workflows import Workflow
from relay_cli.errors import RelayError
from relay_cli.store import records

FILE = ".relay.toml"
_MISPLACED = "move it above the first [table]"  # in TOML, all that follows a table's heading is in it


class Check(Strict):
    run: Text = Field(description="The shell command.")
    timeout: float = Field(3600, gt=0, description="Seconds after which it is ended.")
    retries: int = Field(0, ge=0, description="How often to try again after a failure.")
    paths: Texts = Field(default_factory=list, description="Run only if a changed file matches, as in .gitignore.")
    junit: Text | None = Field(default=None, description="The JUnit file that it writes: a path or a glob.")
    stateful: bool = Field(default=False, description="It uses something shared, such as a database.")


class ProofConfig(Strict):
    mode: Annotated[Literal["enforce", "report", "off"], BeforeValidator(lambda mode: str(mode).lower())] = Field(
        default="enforce", description="enforce, report or off."
    )
    tests: Texts = Field(default_factory=list, description="Test files that the usual names miss.")
    budget: float | None = Field(default=None, ge=0, description="Seconds for the whole proof.")
    side_effects: bool = Field(default=False, description="Let experiments use the network and stateful checks.")
    writable: Texts = Field(
        default_factory=list, description="Folders outside the checkout that experiments may write."
    )
    explained: dict[str, Text] = Field(default_factory=dict, description="Reasons for lasting doubts, by their ids.")
    not_secrets: Texts = Field(default_factory=list, description="Ids of doubts that are no secret.")


class WorktreeConfig(Strict):
    copy_: Texts = Field(default_factory=list, alias="copy", description="Ignored files to copy from your checkout.")
    setup: Texts = Field(default_factory=list, description="Commands that replace Relay's own preparation.")
    dir: Text | None = Field(default=None, description="Where new worktrees go.")

    @property
    def is_automatic(self) -> bool:
        """Whether Relay prepares a worktree itself. Any `setup` key replaces that, even an empty one."""
        return "setup" not in self.model_fields_set

    @field_validator("copy_")
    @classmethod
    def _inside(cls, patterns: list[str]) -> list[str]:
        for pattern in patterns:
            check_inside(pattern)
        return patterns


class AppConfig(Strict):
    run: Text | None = Field(default=None, description="The command that serves it on $RELAY_PORT.")
    seed: Texts = Field(default_factory=list, description="Commands that fill its throwaway database.")


class RepoConfig(Strict):
    workflow: Text = Field(default=workflows.DEFAULT, description="The default workflow.")
    workflows: dict[str, list[Text]] = Field(default_factory=dict, description="Your workflows: lists of phases.")
    phases: dict[str, OwnPhase] = Field(default_factory=dict, description="Your own phases.")
    remote: Text | None = Field(default=None, description="The git remote to start from and open pull requests on.")
    checks: list[Check] | None = Field(default=None, description="Commands that replace the detected checks.")
    branch_prefix: str | None = Field(default=None, description="How the names of new branches start.")
    proof: ProofConfig = Field(default_factory=ProofConfig, description="How changes are proved.")
    pause_after: Texts = Field(default_factory=list, description="Phases that wait for your go-ahead.")
    worktree: WorktreeConfig = Field(default_factory=WorktreeConfig, description="How a worktree is made ready.")
    app: AppConfig = Field(default_factory=AppConfig, description="How the application is started.")
    agents: dict[str, Assignment] = Field(default_factory=dict, description="Who does each phase.")
    fallback: Texts | None = Field(default=None, description="Agents that take over at a usage limit.")

    @field_validator("agents", mode="before", json_schema_input_type=dict[str, Assignment | str])
    @classmethod
    def _no_fallback(cls, agents: Any) -> Any:
        if isinstance(agents, dict) and isinstance(agents.get("fallback"), list):
            raise ValueError(f"fallback: {_MISPLACED}")
        return agents

    @field_validator("checks", mode="before", json_schema_input_type=list[Check | str] | str)
    @classmethod
    def _plain_commands(cls, checks: Any) -> Any:
        checks = [checks] if isinstance(checks, str) else checks
        if not isinstance(checks, list):
            return checks
        return [{"run": check} if isinstance(check, str) else check for check in checks]

    @model_validator(mode="after")
    def _known_names(self) -> "RepoConfig":
        for name in self.phases:
            with _at_key(f"phases.{name}"):
                workflows.check_name(name, workflows.phase_names())
        for name, phases in self.workflows.items():
            with _at_key(f"workflows.{name}"):
                workflows.check_definition(name, phases, self.phases)
        with _at_key("workflow"):
            self.find_workflow(None)
        for key, names in (("pause_after", self.pause_after), ("agents", self.agents)):
            with _at_key(key):
                for name in names:
                    workflows.check_phase(name, [*workflows.phase_names(), *self.phases])
        return self

    def find_workflow(self, name: str | None) -> Workflow:
        """The named workflow, or else this repository's default."""
        return workflows.find(name or self.workflow, self.workflows)

    def require_pull_request(self, name: str | None, what: str) -> None:
        if not self.find_workflow(name).opens_pull_request:
            raise RelayError(f"{what} ends in one pull request, so its workflow cannot be {name or self.workflow}")


@contextmanager
def _at_key(key: str) -> Iterator[None]:
    """Within a validator, name the key that an error is about."""
    try:
        yield
    except RelayError as error:
        raise ValueError(f"{key}: {error.message}") from None


def parse(text: str, source: object) -> RepoConfig:
    advice = dict.fromkeys(RepoConfig.model_fields, _MISPLACED)
    try:
        return records.validate(RepoConfig, tomllib.loads(text), source, advice)
    except tomllib.TOMLDecodeError as error:
        raise RelayError(f"{source} is not valid TOML: {error}") from None
