"""The phases that a repository defines in `.relay.toml`. A project's manifest keeps a copy."""

import re

from pydantic import Field, model_validator

from relay_cli.config.models import Strict, Text, check_inside

_RELAYS_FILES = (
    "manifest.json",
    "state.json",
    "events.jsonl",
    "activity.jsonl",
    "task.md",
    "setup.log",
    "proof.json",
    "challenge",
    "challenge.json",
    "checks",
    "skills",
    "kept",
    "scripts",
    "pictures",
    "reproductions",
)


class Gate(Strict):
    run: Text | None = Field(default=None, description="A command that must pass.")
    file: Text | None = Field(default=None, description="A file to write in the project's folder.")
    approval: bool = Field(default=False, description="A person must approve.")

    @model_validator(mode="after")
    def _one_kind(self) -> "Gate":
        if sum(map(bool, (self.run, self.file, self.approval))) != 1:
            raise ValueError('give exactly one of run = "COMMAND", file = "NAME" and approval = true')
        if self.file and (not re.fullmatch(r"\w[\w .-]*", self.file) or self.file.lower() in _RELAYS_FILES):
            raise ValueError(f"file: {self.file} must be a plain name of your own, such as design.md")
        return self


class OwnPhase(Strict):
    """A phase that a repository defines."""

    skill: Text | None = Field(default=None, description="An Agent Skill's folder.")
    prompt: Text | None = Field(default=None, description="Instructions, in place of a skill.")
    gate: Gate | None = Field(default=None, description="What must hold for the phase to end.")

    @model_validator(mode="after")
    def _complete(self) -> "OwnPhase":
        if self.skill and self.prompt:
            raise ValueError("give skill or prompt, not both")
        if not (self.skill or self.prompt or self.gate):
            raise ValueError("give it a skill, a prompt or a gate")
        if self.skill:
            check_inside(self.skill)
        return self
