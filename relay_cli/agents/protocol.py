"""What Relay needs of an agent program: `Agent` to run it headless, and `InteractiveAgent` for a terminal too."""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, TypeGuard

# The variables that any program needs, and that hold no key.
BASIC_VARIABLES = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_", "TERM", "TZ", "TMPDIR", "XDG_", "RELAY_HOME"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy"),
    *("SSL_CERT_", "NODE_EXTRA_CA_CERTS", "DBUS_SESSION_BUS_ADDRESS"),
)


def is_among(name: str, allowed: Sequence[str]) -> bool:
    """Whether a variable's name is allowed. An entry that ends in `_` matches every name with that prefix."""
    return any(name.startswith(entry) if entry.endswith("_") else name == entry for entry in allowed)


class Served(NamedTuple):
    """Tools of Relay's caller: the command of an MCP server, which the agent knows as `relay`, and their names."""

    command: Sequence[str]
    tools: Sequence[str]
    timeout: int = 24 * 3600  # a tool may be a whole agent, or wait for a person


def served_names(tools: Iterable[str]) -> set[str]:
    """Return every name under which an agent may call these served tools."""
    return {f"{prefix}{tool}" for tool in tools for prefix in ("relay-", "relay_", "relay__", "mcp__relay__")}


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
    model: str | None = None
    effort: str | None = None  # one of the agent's `efforts`
    arguments: Sequence[str] = ()  # the user's own, for the program's command line
    # For a headless run
    tools: Sequence[str] | None = None  # the program's own that it may use; None leaves them all
    subagents: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    served: Served | None = None
    max_budget_usd: float | None = None
    max_tokens: float | None = None  # in and out together. Relay stops the run, by the agent's transcript
    stream: bool = False  # also report each piece of a text as it comes, where the program offers that
    only_basic_variables: bool = False  # and those that the agent's own sign-in needs


@dataclass(frozen=True)
class AgentCommand:
    argv: list[str]
    env: dict[str, str] = field(default_factory=dict)  # added to the environment
    stdin: str | None = None


@dataclass(frozen=True)
class Event:
    """Something that a headless agent did, in terms common to all of them."""

    kind: Literal["text", "text_delta", "tool_call", "tool_result"]
    text: str  # the words; the shell command, or another tool's arguments as JSON; the result
    tool: str = ""  # of a call: "shell", or the program's own name for any other
    call_id: str = ""  # pairs a result with its call


class Fault(NamedTuple):
    """Why a run failed, when the cause is the model's service and not the work."""

    kind: Literal["passing", "limit"]  # worth trying again in a moment; or the account's usage limit
    resets: float | None = None  # when the limit ends, where the program says
    model: str | None = None  # a word in the names of the models that the limit is for, if it is not for all


class Usage(NamedTuple):
    """What a transcript says that one reply used or, with only `cost_usd`, what the replies before it cost."""

    at: float
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0  # since the prompt or the reply before
    cost_usd: float | None = None


@dataclass
class RunReport:
    """What is known of a headless run so far."""

    conversation: str | None = None
    began: float = field(default_factory=time.time)
    finished: bool = False
    mode: str | None = None  # the permission mode that the program says it is in, by its own name for it
    output: str = ""
    error: str | None = None
    fault: Fault | None = None  # means something only beside an error
    advice: str | None = None  # what the user could change, where the agent was refused something
    usage_reported: bool = False  # until then the counts are unknown
    used_tools: bool = False
    input_tokens: int = 0  # of this run alone, its subagents and cached input included
    output_tokens: int = 0
    cost_usd: float | None = None


class ObservedState(NamedTuple):
    """What an interactive agent's own files say that it is doing."""

    state: Literal["working", "idle", "dialog"]
    at: float
    holds_queue: bool = False  # it takes nothing from its queue until it has had another prompt


class AgentAdapter(Protocol):
    """An agent that Relay can run headless."""

    name: str
    program: str  # looked up on PATH
    title: str  # as its maker writes it
    install_command: str
    modes: Sequence[str]  # the default, then the one that asks, then any other
    efforts: Sequence[str]  # the levels of reasoning effort that it takes
    long_commands: str  # for a brief: how to run a twenty-minute command and wait for it
    subagents: str  # for a skill: a noun phrase, as in "Hand the phase to a subagent with {subagents}."
    honours: Collection[str]  # which of tools, agents, max_budget_usd and "role tools" (in a terminal) it can enforce
    model_pattern: str | None  # matches the start of the model names that imply this agent
    session_variables: Sequence[str]  # prefixes of those that it sets in its shell

    def sign_in_variables(self) -> Sequence[str]:
        """Return the environment variables that it needs to reach its model; see `is_among`."""

    def check_sign_in(self) -> bool:
        """Return True if it is signed in, and False if the program cannot tell. Raises if it is signed out."""

    def home(self) -> Path:
        """Return the program's own folder of settings and conversations."""

    def missing_flags(self) -> list[str]:
        """Return the flags that Relay needs and the installed program lacks."""

    def headless(self, launch: Launch) -> AgentCommand:
        """Return a command that runs the prompt to its end, and prints one JSON object a line."""

    def read(self, line: dict[str, Any], report: RunReport) -> Iterator[Event]:
        """Update `report` from one line of a headless run's output, and yield the events in it."""

    def conclude(self, launch: Launch, report: RunReport) -> None:
        """Complete `report` once the run has ended, such as with the usage in the program's own files."""

    def new_conversation(self) -> str | None:
        """Return an id for a new conversation, or None if the agent chooses its own."""

    def has_conversation(self, conversation: str) -> bool:
        """Whether the conversation can still be resumed."""

    def confine(self, argv: Sequence[str], launch: Launch) -> list[str]:
        """Wrap a command so that it has no more access than the agent has in this launch."""

    def guard_gap(self) -> str | None:
        """Say why the guard will not run on this agent and how to fix that, or return None if it will."""


class InteractiveAgent(AgentAdapter, Protocol):
    """An agent that can also run in the user's terminal, where Relay follows its state and wakes it."""

    has_waiter: bool  # its hooks run `relay hook --wait`, which wakes it
    start_dialogs: Mapping[str, str]  # a pattern on the screen at start-up, and what that dialog is about

    def interactive(self, launch: Launch) -> AgentCommand:
        """Return the command that opens the agent in the terminal."""

    def skill_folders(self) -> list[Path]:
        """Return the folders where it looks for personal skills. Relay links its own into the first."""

    def hooks_file(self) -> Path | None:
        """Return the user's file that set-up must add Relay's hooks to, or None if each launch passes them."""

    def invoke(self, skill: str, arguments: str) -> str:
        """Return what a user types to run a skill."""

    def find_conversation(self, launch: Launch, since: float) -> str | None:
        """Return the id that the agent chose for a launch made at `since`, even with hooks off."""

    def limit_reached(self, conversation: str, since: float) -> Fault | None:
        """Return the usage limit at which an interactive conversation's last turn stopped, if that was since then."""

    def observe(self, conversation: str, since: float) -> ObservedState | None:
        """Return its latest change of state, if there has been one since then."""

    def usage(self, conversation: str) -> Iterator[Usage]:
        """Yield what a conversation and its subagents have used, from the program's own transcripts."""

    def queue(self, conversation: str, line: str) -> AgentCommand | None:
        """Return the command that sends a prompt to a running conversation, or None if the agent has none."""

    def input_line(self, screen: str) -> str | None:
        """Return the text typed and not yet sent, or None if the screen has no line that Relay may type into."""


def is_interactive(agent: AgentAdapter) -> TypeGuard[InteractiveAgent]:
    return hasattr(agent, "interactive")
