"""Generate an agent's package of skills from the one source, with the user's overlay laid on top."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TypeGuard

from relay_cli import __version__
from relay_cli.agents.protocol import AgentAdapter, InteractiveAgent, is_interactive
from relay_cli.errors import RelayError
from relay_cli.store import files, paths

_PLACEHOLDER = re.compile(r"\{\{(subagents|long_commands|skill:([^{}\s]*))\}\}")
_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")  # the Agent Skills format

Rendered = dict[str, tuple[bytes, bool]]  # each file of a package: its path there, its content, whether it is a program


def source() -> Path:
    relay = Path(__file__).resolve().parents[1]
    return relay / "_skills" if (relay / "_skills").is_dir() else relay.parent / "skills"


def package(agent: AgentAdapter) -> Path:
    return paths.agents() / agent.name / "skills"


def path(agent: AgentAdapter, name: str) -> Path:
    return package(agent) / name / "SKILL.md"


def link(agent: InteractiveAgent, name: str) -> Path:
    return agent.skill_folders()[0] / name


def is_ours(agent: AgentAdapter, entry: Path) -> bool:
    """Whether an entry in a skills folder is Relay's link."""
    return entry.is_symlink() and os.path.realpath(entry) == os.path.realpath(package(agent) / entry.name)


def users_own(agent: InteractiveAgent, name: str) -> Path | None:
    """Return the user's own skill of that name, if there is one."""
    entries = (folder / name for folder in agent.skill_folders())
    return next((entry for entry in entries if os.path.lexists(entry) and not is_ours(agent, entry)), None)


def is_linked(agent: AgentAdapter, name: str) -> TypeGuard[InteractiveAgent]:
    """Whether invoking that name in the agent runs Relay's skill."""
    if not is_interactive(agent):
        return False
    return is_ours(agent, link(agent, name)) and path(agent, name).is_file() and not users_own(agent, name)


def collect(overlay: str | None) -> dict[str, Path]:
    """Return each skill's folder by name. One in the overlay replaces Relay's of that name."""
    found = _skills_in(source())
    if not found:
        raise RelayError(f"Relay's skills are missing from {source()}: install Relay again")
    if overlay:
        theirs = _skills_in(Path(overlay))
        if not theirs:
            raise RelayError(
                f"no skills in {overlay}: it must be a folder that holds NAME/SKILL.md for each",
                "relay setup AGENT --skills DIR (or --no-skills, to use Relay's alone)",
            )
        found |= theirs
    return found


def _skills_in(folder: Path) -> dict[str, Path]:
    found = {file.parent.name: file.parent for file in sorted(folder.glob("[!.]*/SKILL.md"))}
    for name, skill in found.items():
        if not _NAME.fullmatch(name):
            raise RelayError(f"{skill}: a skill's name must be lowercase letters, digits and single hyphens")
    return found


def render(agent: AgentAdapter, sources: dict[str, Path]) -> Rendered:
    """Return the files of the skills, with their placeholders filled in for this agent."""
    rendered = {}
    for name, folder in sources.items():
        for file in _files(folder):
            data = _fill(agent, file, sources).encode() if file.suffix == ".md" else file.read_bytes()
            rendered[f"{name}/{file.relative_to(folder)}"] = data, bool(file.stat().st_mode & 0o100)
    return rendered


def _files(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if entry.is_file():
            yield entry
        elif entry.is_dir() and entry.name not in (".git", "__pycache__"):
            yield from _files(entry)


def _fill(agent: AgentAdapter, file: Path, sources: dict[str, Path]) -> str:
    """Return a file's text with Relay's placeholders filled in. Other text in double braces is left alone."""

    def value(match: re.Match[str]) -> str:
        if match[2] is None:
            return agent.subagents if match[1] == "subagents" else agent.long_commands
        if match[2] not in sources:
            raise RelayError(f"{file}: {match[0]} names no skill: choose from {', '.join(sources)}")
        return str(path(agent, match[2]))

    return _PLACEHOLDER.sub(value, files.decode(file.read_bytes(), file))


def fingerprint(rendered: Rendered) -> str:
    listing = [(name, hashlib.sha256(data).hexdigest(), program) for name, (data, program) in rendered.items()]
    return hashlib.sha256(json.dumps([__version__, listing]).encode()).hexdigest()


def write(agent: AgentAdapter, rendered: Rendered) -> None:
    """Bring the package up to date a file at a time, so that a running agent never finds a skill missing."""
    root = package(agent)
    names = {name.partition("/")[0] for name in rendered}
    for entry in list(root.rglob("*")):
        relative = entry.relative_to(root)
        if entry.is_dir() and (relative.parts[0] not in names or str(relative) in rendered):
            shutil.rmtree(entry)
        elif entry.is_file() and str(relative) not in rendered:
            entry.unlink()
    for name, (data, program) in rendered.items():
        temporary = paths.make_dir((root / name).parent) / ".new"
        temporary.write_bytes(data)
        temporary.chmod(0o755 if program else 0o644)
        temporary.replace(root / name)
