"""The actions on a team that start or end a session, and so are a launcher's to carry out."""

from pathlib import Path

from relay_cli.config.models import fields_of
from relay_cli.teams import members, post, roster
from relay_cli.teams.roster import MemberFields
from relay_cli.text import Progress


def spawn(
    report: Progress, root: str, by: str, name: str, agent: str, task: str, cwd: str, worktree: bool
) -> MemberFields:
    team = roster.of_folder(Path(root))
    member = members.spawn(team, post.at(team, by), name, agent, task, Path(cwd), report, worktree)
    return fields_of(MemberFields, member)


def release(report: Progress, root: str, by: str, name: str) -> MemberFields:
    team = roster.of_folder(Path(root))
    return fields_of(MemberFields, members.release(team, post.at(team, by), name))
