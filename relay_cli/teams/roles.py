"""A member's role: a Markdown file named like it, whose front matter may limit its tools and choose its model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from relay_cli.agents import choices
from relay_cli.agents.protocol import AgentAdapter, Launch
from relay_cli.errors import RelayError
from relay_cli.store import files

FOLDERS = (".claude/agents", ".openagents")


@dataclass(frozen=True)
class Role:
    file: Path
    text: str
    tools: list[str] | None
    model: str | None

    def check(self, agent: AgentAdapter) -> None:
        """Raise unless the agent can keep to the role's front matter."""
        if self.tools is not None and "role tools" not in agent.honours:
            raise RelayError(f"{self.file} limits its tools, which {agent.title} cannot honour: use another agent")
        if other := choices.other_maker(agent, self.model):
            raise RelayError(f"{self.file}: {self.model} is a model for {other.title}, not {agent.title}")

    def apply(self, launch: Launch) -> Launch:
        return replace(launch, tools=self.tools, model=self.model or launch.model)


def find(name: str, folders: Sequence[Path]) -> Role | None:
    paths = (path for folder in folders for place in FOLDERS for path in sorted((folder / place).glob("*")))
    return next((_read(path) for path in paths if path.name.lower() == f"{name.lower()}.md"), None)


def _read(path: Path) -> Role:
    text = (files.read_text(path) or "").strip()
    front = re.match(r"---[ \t]*\n(.*?)\n---[ \t]*(\n|$)", text, re.DOTALL)
    # Not as YAML, which these files often are not: a description has colons and no quotes.
    pairs = re.findall(r"(?m)^(\w+):(.*(?:\n[ \t-].*)*)", front[1] if front else "")
    fields = {key.lower(): re.sub(r"""\s#.*|["'\[\]]|(?<=\n)\s*- """, "", value).strip() for key, value in pairs}
    if "disallowedtools" in fields:
        raise RelayError(f"{path}: Relay cannot honour disallowedTools: list what it may use under tools")
    tools = None if fields.get("tools", "*") == "*" else re.findall(r"[\w-]+(?:\([^)]*\))?", fields["tools"])
    if limited := next((tool for tool in tools or () if "(" in tool), None):
        raise RelayError(f"{path}: Relay cannot honour {limited}: give a whole tool's name")
    model = fields.get("model") if fields.get("model") != "inherit" else None
    return Role(path, text[front.end() if front else 0 :].strip() or text, tools, model or None)
