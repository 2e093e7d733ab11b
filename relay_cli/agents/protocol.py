"""What Relay needs of an agent program."""

import os
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

# Each program marks its shell as part of its session with these, and Claude adds the token for messaging it.
# An agent started from that shell is a session of its own.
_SESSION_MARKS = (
    "AI_AGENT",
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_EXECPATH",
    "CLAUDE_CODE_MESSAGING_",
    "CLAUDE_CODE_SESSION_",
    "CLAUDE_CODE_STARTER_",
    "CLAUDE_PID",
    "CODEX_CI",
    "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
    "CODEX_TOOL_CALL_ID",
    "COPILOT_AGENT_SESSION_ID",
    "COPILOT_CLI_RESOLVED_DIST_DIR",
    "COPILOT_LOADER_PID",
)
# The variables that any program needs, and that hold no key.
BASIC_VARIABLES = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_", "TERM", "TZ", "TMPDIR", "XDG_", "RELAY_HOME"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy"),
    *("SSL_CERT_", "NODE_EXTRA_CA_CERTS", "DBUS_SESSION_BUS_ADDRESS"),
)


def is_among(name: str, allowed: Sequence[str]) -> bool:
    """An entry that ends in `_` stands for every name that starts so."""
    return any(name.startswith(entry) if entry.endswith("_") else name == entry for entry in allowed)


@dataclass(frozen=True)
class Served:
    """Tools of Relay's caller: the command of an MCP server, which the agent knows as `relay`, and their names."""

    command: Sequence[str]
    tools: Sequence[str]
    timeout: int = 24 * 3600  # a tool may be a whole agent, or wait for a person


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
    caches: Sequence[Path] = ()  # folders that its build tools write, which matter only to a sandbox
    readable: Sequence[Path] = ()  # folders to read only, from which no instruction, skill or hook may load
    env: Mapping[str, str] = field(default_factory=dict)  # added to the environment
    # For a headless run
    model: str | None = None
    tools: Sequence[str] | None = None  # the program's own that it may use; None leaves them all
    subagents: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    served: Served | None = None
    max_budget_usd: float | None = None
    only_basic_variables: bool = False  # and those that the agent's own sign-in needs


@dataclass(frozen=True)
class Command:
    argv: list[str]
    env: dict[str, str] = field(default_factory=dict)  # added to the environment
    stdin: str | None = None

    def environment(self) -> dict[str, str]:
        """The whole environment to run it in."""
        return {name: value for name, value in os.environ.items() if not name.startswith(_SESSION_MARKS)} | self.env


@dataclass(frozen=True)
class Event:
    """Something that a headless agent did, in terms common to all of them."""

    kind: Literal["text", "tool_call", "tool_result"]
    text: str  # the words; the shell command, or another tool's arguments as JSON; the result
    tool: str = ""  # of a call: "shell", or the program's own name for any other
    call_id: str = ""  # pairs a result with its call


@dataclass
class Progress:
    """What a headless run has told so far."""

    conversation: str | None = None
    began: float = field(default_factory=time.time)
    finished: bool = False
    mode: str | None = None  # the permission mode that the program says it is in, by its own name for it
    output: str = ""
    error: str | None = None
    advice: str | None = None  # what the user could change, where the agent was refused something
    input_tokens: int = 0  # of this run alone, its subagents and cached input included
    output_tokens: int = 0
    cost_usd: float | None = None


@dataclass(frozen=True)
class Sighting:
    """What an interactive agent's own files say that it is doing."""

    state: Literal["working", "idle", "dialog"]
    at: float
    holds_queue: bool = False  # it takes nothing from its queue until it has had another prompt


class Agent(Protocol):
    name: str  # also the program's name
    title: str  # "Claude Code"
    install_command: str
    modes: Sequence[str]  # the default, then the one that asks, then any other
    long_commands: str  # for a brief: how to run a twenty-minute command and wait for it
    subagents: str  # for a skill: a noun phrase, as in "Hand the phase to a subagent with {subagents}."
    has_waiter: bool  # its hooks run `relay hook --wait`, which wakes it

    honours: Collection[str]  # which of tools, agents and max_budget_usd it can enforce

    def sign_in_variables(self) -> Sequence[str]:
        """What it needs of the environment to reach its model; see `is_among`."""

    def check_sign_in(self) -> bool:
        """Raise if it is signed out. False where the program cannot say."""

    def home(self) -> Path:
        """The program's own folder of settings and conversations."""

    def skill_folders(self) -> list[Path]:
        """Where it looks for personal skills. Relay links its own into the first."""

    def hooks_file(self) -> Path | None:
        """The user's file that set-up must add Relay's hooks to, or None where a launch brings them."""

    def missing_flags(self) -> list[str]:
        """The flags that Relay needs and the installed program lacks."""

    def interactive(self, launch: Launch) -> Command: ...

    def headless(self, launch: Launch) -> Command: ...

    def read(self, line: dict[str, Any], report: Progress) -> Iterator[Event]:
        """Take in one line of a headless run's output."""

    def conclude(self, launch: Launch, report: Progress) -> None:
        """Add what a headless run left in files, once it has ended."""

    def new_conversation(self) -> str | None:
        """An id to start under, or None where the agent chooses its own."""

    def find_conversation(self, launch: Launch, since: float) -> str | None:
        """The id that the agent chose for a launch made at `since`, even with hooks off."""

    def has_conversation(self, conversation: str) -> bool:
        """Whether it can still be resumed."""

    def observe(self, conversation: str, since: float) -> Sighting | None:
        """Its latest change of state, if there has been one since then."""

    def queue(self, conversation: str, line: str) -> Command | None:
        """The command that gives a running conversation a prompt, or None where there is none."""

    def input_line(self, screen: str) -> str | None:
        """What has been typed and not sent; None unless the screen shows a line that Relay may type into."""

    def confine(self, argv: Sequence[str], launch: Launch) -> list[str]:
        """A command wrapped so that it has no more access than the agent has in this launch."""

    def guard_gap(self) -> str | None:
        """Why the guard will not run on this agent and how to mend that, or None when it will."""

    def invoke(self, skill: str, arguments: str) -> str:
        """What a user types to run a skill."""
