"""Any agent that speaks the Agent Client Protocol. `runs/acp_bridge.py` speaks it, and prints what this reads."""

import json
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from relay_cli.agents import arguments, faults
from relay_cli.agents.protocol import AgentCommand, Event, Launch, RunReport
from relay_cli.config.user import ACP_TIMEOUT
from relay_cli.store import paths

_NEEDS_SIGN_IN = -32000
_FOLDERS = "--include-directories"


@dataclass(frozen=True)
class BridgeRequest:
    """What the bridge is asked to do."""

    command: Sequence[str]
    timeout: float
    prompt: str
    resume: str | None
    model: str | None
    may_use_own_tools: bool
    server: Sequence[str]  # the command that serves the caller's tools
    served_tools: Sequence[str]
    stops_when_refused: bool
    folders: Sequence[str]  # that it may write to, besides the one that it starts in


@dataclass
class AcpAgent:
    name: str
    title: str
    command: Sequence[str]
    install_command: str
    timeout: float = ACP_TIMEOUT
    variables: Sequence[str] = ()
    stops_when_refused: bool = False  # it ends its turn then, so Relay need not in order to say why
    allow_option: str | None = None  # allows a served tool, where a request for permission does not name it
    folder_option: str | None = None  # opens another folder to its file tools, where the protocol's way does not
    modes: Sequence[str] = ("auto", "prompt")
    efforts: Sequence[str] = ()
    honours: Collection[str] = ()
    model_pattern: str | None = None
    session_variables: Sequence[str] = ()
    subagents: str = "your tool for subagents (if you have none, do the work yourself)"
    long_commands: str = (
        "Give a long command a timeout of at least twenty minutes, and wait for it. Do not end your turn while it runs."
    )

    def __post_init__(self) -> None:
        self.program = self.command[0]

    def sign_in_variables(self) -> Sequence[str]:
        return [f"{self.name.upper()}_", "ANTHROPIC_", "OPENAI_", "GOOGLE_", "OPENROUTER_", *self.variables]

    def check_sign_in(self) -> bool:
        return False

    def home(self) -> Path:
        return Path.home() / f".{self.name}"

    def missing_flags(self) -> list[str]:
        return []

    def headless(self, launch: Launch) -> AgentCommand:
        folders = [str(folder) for folder in launch.writable if folder.is_dir()]
        opening = [f"{self.folder_option}={folder}" for folder in folders if self.folder_option]
        served = launch.served.tools if launch.served and self.allow_option else ()
        opening += [f"{self.allow_option}=mcp__relay__{tool}" for tool in served]
        job = BridgeRequest(
            folders=folders,
            stops_when_refused=self.stops_when_refused,
            command=[*self.command, *opening, *launch.arguments],
            timeout=self.timeout,
            prompt="\n\n".join(filter(None, (launch.context, arguments.prompt_input(launch)))),
            resume=launch.conversation if launch.resume else None,
            model=launch.model,
            may_use_own_tools=launch.mode == "auto" and launch.tools is None,
            server=launch.served.command if launch.served else (),
            served_tools=launch.served.tools if launch.served else (),
        )
        argv = [sys.executable, "-P", "-m", "relay_cli.runs.acp_bridge"]
        # Gemini CLI loads tools only in a folder that is trusted. This one is Relay's own, and holds nothing.
        trust = {"GEMINI_CLI_TRUST_WORKSPACE": "true"} if launch.cwd == paths.sdk_folder() else {}
        return AgentCommand(argv, {**launch.env, **trust}, json.dumps(asdict(job)))

    def read(self, line: dict[str, Any], report: RunReport) -> Iterator[Event]:
        match line:
            case {"event": fields}:
                if (event := Event(**fields)).kind == "text":
                    report.output = event.text
                yield event
            case {"conversation": conversation}:
                report.conversation = conversation
            case {"refused": _}:
                report.advice = (
                    f"{self.title} asked for a tool, and nobody can approve one in a headless run. "
                    f"To allow what the guard allows: `relay config permission-mode {self.name} auto`"
                )
            case {"input_tokens": read, "output_tokens": written}:
                report.usage_reported, report.input_tokens, report.output_tokens = True, read, written
            case {"cost_usd": cost}:
                report.cost_usd = cost
            case {"error": message, "code": code} if code == _NEEDS_SIGN_IN:
                report.error = f"{self.title} is not signed in ({message}). Start `{self.program}` once, and sign in"
            case {"error": message}:
                # Gemini CLI gives the HTTP status as the code, and 500 for any error that has none.
                status = code if 400 <= (code := line.get("code", 0)) < 600 and code != 500 else None
                report.error, report.fault = f"{self.title}: {message}", faults.of_message(message, status)
            case {"finished": True}:
                report.finished = True

    def conclude(self, launch: Launch, report: RunReport) -> None:
        """Add nothing: the protocol is all that Relay knows of the agent."""

    def new_conversation(self) -> str | None:
        return None

    def has_conversation(self, conversation: str) -> bool:
        return True  # the bridge names a conversation only if the agent says that it can resume one

    def confine(self, argv: Sequence[str], launch: Launch) -> list[str]:
        return list(argv)

    def guard_gap(self) -> str | None:
        return f"warning: the guard is not assured on {self.title}: it sees only the commands that the agent asks about"


KNOWN = (
    AcpAgent("opencode", "OpenCode", ("opencode", "acp"), "npm install -g opencode-ai", stops_when_refused=True),
    AcpAgent("gemini", "Gemini CLI", ("gemini", "--acp"), "npm install -g @google/gemini-cli", folder_option=_FOLDERS),
    AcpAgent(
        "qwen",
        "Qwen Code",
        ("qwen", "--acp"),
        "npm install -g @qwen-code/qwen-code",
        folder_option=_FOLDERS,
        allow_option="--allowed-tools",
    ),
    AcpAgent("goose", "Goose", ("goose", "acp"), "brew install block-goose-cli"),
    AcpAgent("cursor", "Cursor", ("cursor-agent", "acp"), "brew install --cask cursor-cli"),
)
