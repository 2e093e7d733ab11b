"""What Relay needs of an agent program."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class Launch:
    """One start of an agent."""

    cwd: Path
    prompt: str  # may be empty for an interactive start
    mode: str  # one of the agent's `modes`
    scratch: Path  # a private folder for files that this launch needs
    conversation: str | None = None  # the id to resume, or to start under where the agent lets Relay choose
    resume: bool = False
    context: str = ""  # standing instructions, apart from the prompt
    writable: Sequence[Path] = ()  # folders outside `cwd` that the agent must be able to change
    env: Mapping[str, str] = field(default_factory=dict)  # added to the environment


@dataclass(frozen=True)
class Command:
    argv: list[str]
    env: dict[str, str] = field(default_factory=dict)  # added to the environment
    stdin: str | None = None


class Agent(Protocol):
    name: str  # also the program's name
    title: str  # "Claude Code"
    install_command: str
    modes: Sequence[str]  # the first is the default

    def interactive(self, launch: Launch) -> Command: ...

    def headless(self, launch: Launch) -> Command: ...

    def new_conversation(self) -> str | None:
        """An id to start under, or None where the agent chooses its own."""

    def find_conversation(self, launch: Launch, since: float) -> str | None:
        """The id that the agent chose for a launch made at `since`, even with hooks off."""

    def has_conversation(self, conversation: str) -> bool:
        """Whether it can still be resumed."""

    def confine(self, argv: Sequence[str], launch: Launch) -> list[str]:
        """A command wrapped so that it has no more access than the agent has in this launch."""

    def guard_gap(self) -> str | None:
        """Why the guard will not run on this agent and how to mend that, or None when it will."""

    def invoke(self, skill: str, arguments: str) -> str:
        """What a user types to run a skill."""
