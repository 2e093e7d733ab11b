"""Who is in a repository's team."""

import os
import random
import re
import zlib
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from pydantic import Field

from relay_cli.config.models import Record, fields_of
from relay_cli.errors import RelayError
from relay_cli.git import repository
from relay_cli.mail import mailbox
from relay_cli.sessions import presence
from relay_cli.store import caller, paths, records
from relay_cli.store.clock import stamp

_RESERVED = (mailbox.PERSON, mailbox.RELAY, "spawn", "release")
_MOODS = ("Brave", "Calm", "Clever", "Eager", "Gentle", "Jolly", "Keen", "Lucky", "Merry", "Nimble", "Quiet", "Swift")
_ANIMALS = ("Badger", "Crane", "Falcon", "Fox", "Gecko", "Heron", "Lynx", "Marten", "Otter", "Panda", "Raven", "Wren")


class Member(Record):
    name: str
    agent: str  # or the name of another program
    cwd: str
    joined: str
    parent: str | None = None  # who spawned it; None for one that the user wrapped
    depth: int = 0
    branch: str | None = None  # of its own worktree, which is then `cwd`
    origin: str | None = None  # the id of the request that spawned it
    released: bool = False


class MemberFields(TypedDict):
    name: str
    agent: str
    cwd: str
    joined: str
    parent: str | None
    depth: int
    branch: str | None
    released: bool


class Roster(Record):
    root: str
    members: dict[str, Member] = Field(default_factory=dict)  # by name in lower case


@dataclass(frozen=True)
class Team:
    id: str
    root: Path

    def address(self, name: str) -> str:
        return f"{name.lower()}@{self.id}"

    def members(self) -> dict[str, Member]:
        return (records.read(_file(self.id), Roster) or Roster(root="")).members

    def member(self, name: str) -> Member | None:
        """Return the member of that name, unless it has been released."""
        found = self.members().get(name.lower())
        return None if found is None or found.released else found

    def join(self, name: str, program: str, folder: Path) -> Member:
        """Add a member, or take one back. One with a worktree of its own returns to that."""
        with self.edit() as listed:
            member = listed.members.get(name.lower())
            if member is None or member.released:
                member = listed.members[name.lower()] = Member(name=name, agent=program, cwd="", joined=stamp())
            member.agent = program
            if not (member.branch and Path(member.cwd).is_dir()):
                member.cwd = str(folder)
        return member

    def edit(self) -> AbstractContextManager[Roster]:
        return records.update(_file(self.id), Roster, Roster(root=str(self.root)))


def of_folder(folder: Path) -> Team:
    """Return a folder's team.

    All of a repository's worktrees share one team. Outside a repository, a folder has its own.
    """
    root = repo.root if (repo := repository.find(folder)) else folder.resolve()
    label = re.sub(r"[^a-z0-9]+", "-", root.name.lower())[:24]
    return Team(f"{label}-{zlib.crc32(os.fsencode(root)):08x}", root)


def load(team_id: str) -> Team | None:
    roster = records.read(_file(team_id), Roster)
    return Team(team_id, Path(roster.root)) if roster else None


def ids() -> list[str]:
    return sorted(path.stem for path in paths.teams().glob("*.json"))


def current() -> Team:
    """Return the caller's team: a member's own wherever it is, and for anyone else that of the current folder."""
    _, is_member, team_id = (caller.session() or "").partition("@")
    return (load(team_id) if is_member else None) or of_folder(Path.cwd())


def check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,31}", name):
        raise RelayError(f"{name!r} cannot be a name: use up to 32 letters, digits, - and _, and start with a letter")
    if name.lower() in _RESERVED:
        raise RelayError(f"{name} means something else in a message: choose another name")
    return name


def invent_name(team: Team) -> str:
    taken = team.members()
    names = [mood + animal for mood in _MOODS for animal in _ANIMALS if (mood + animal).lower() not in taken]
    return random.choice(names) if names else f"Member{len(taken) + 1}"


def _file(team_id: str) -> Path:
    return paths.teams() / f"{team_id}.json"


def view(team: Team) -> dict[str, Any]:
    """Return a team as plain data."""
    members = [
        {**fields_of(MemberFields, member), **presence.view(team.address(name))}
        for name, member in team.members().items()
    ]
    return {"team": team.id, "root": str(team.root), "members": members}
