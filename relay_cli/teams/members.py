"""Spawn and release members."""

from pathlib import Path

from relay_cli import agents
from relay_cli.agents import setup
from relay_cli.config import user
from relay_cli.errors import RelayError
from relay_cli.git import hooks, repository, worktrees
from relay_cli.git.run import git, query
from relay_cli.mail import mailbox
from relay_cli.projects import naming, places, settings
from relay_cli.sessions import launcher, registry, tabs
from relay_cli.store import paths
from relay_cli.store.clock import stamp
from relay_cli.store.locks import locked
from relay_cli.teams import post, roster
from relay_cli.teams.post import Party
from relay_cli.teams.roster import Member, Team
from relay_cli.text import Progress


def spawn(
    team: Team,
    parent: Party,
    name: str,
    agent_name: str,
    task: str,
    cwd: Path,
    report: Progress,
    own_worktree: bool = False,
    origin: str | None = None,
) -> Member:
    """Start a member in a new tab. It takes its permission mode from the config, and nothing from its parent."""
    roster.check_name(name)
    agent, config = agents.require(agent_name, for_terminal=True), user.load()
    agents.mode_of(agent, config)
    mailbox.check_body(task, "the task")
    address, origin = team.address(name), origin or mailbox.new_id()
    with locked(paths.lock_file(f"spawn-{team.id}")):  # or two spawns could both take the last place
        member = team.member(name)
        if member and not _never_started(address, member):
            if member.origin == origin:
                return member
            raise RelayError(
                f"{member.name} is in the team already: write to it, or release it", f"relay team release {name}"
            )
        above = team.member(parent.name) if parent.address == team.address(parent.name) else None
        depth = above.depth + 1 if above else 1
        if depth > config.team_max_depth:
            raise RelayError(
                f"members may be spawned only {config.team_max_depth} deep (team_max_depth in config.json)"
            )
        check_room(team)
        setup.before_launch(agent, report)
        branch = None
        if own_worktree:
            branch, cwd = _worktree(name, cwd, config.branch_prefix, report)
        member = Member(
            name=name, agent=agent.name, cwd=str(cwd), joined=stamp(), parent=parent.name, depth=depth, branch=branch
        )
        member.origin = origin
        registry.record_file(address).unlink(missing_ok=True)  # a namesake's conversation is not this one's
        with team.edit() as listed:
            listed.members[name.lower()] = member
        mailbox.post(address, parent.name, task, origin, name)
        try:
            tabs.start(address, name, ["wrap", "-n", name, agent.name], cwd, unless_live=True)
        except RelayError:
            mailbox.acknowledge(address, origin)
            _mark_released(team, name)
            raise
    return member


def release(team: Team, by: Party, name: str) -> Member:
    """End a member's session. Its worktree, its branch and its mail stay."""
    member = team.members().get(name.lower())
    if member is None:
        raise RelayError(f"nobody is named {name}", "relay team status")
    if member.parent is None and by != post.PERSON and by.address != team.address(name):
        raise RelayError(f"the user started {member.name}, so only the user can release it")
    _mark_released(team, name)
    launcher.stop(team.address(name))
    return member


def check_room(team: Team) -> None:
    cap = user.load().team_max_members
    if sum(registry.is_live(team.address(name)) for name in team.members()) >= cap:
        raise RelayError(f"the team has {cap} live members, which is the limit (team_max_members in config.json)")


def _never_started(address: str, member: Member) -> bool:
    """Return whether a spawn was killed before its tab opened. Asking again then finishes it."""
    return member.parent is not None and registry.read(address) is None and not registry.is_live(address)


def _mark_released(team: Team, name: str) -> None:
    with team.edit() as listed:
        listed.members[name.lower()].released = True


def _worktree(name: str, cwd: Path, prefix: str, report: Progress) -> tuple[str, Path]:
    """Make a member a branch and a worktree, starting from its parent's commit."""
    repo = repository.locate(cwd)
    taken = [ref.removeprefix("refs/heads/") for ref in repository.refs(repo.root, "refs/heads")]
    head = git(cwd, "rev-parse", "HEAD")
    place = places.for_worktrees(repo, settings.as_last_fetched(repo), head, report)
    branch, path = naming.free_place(prefix, name.lower(), taken, place)
    worktrees.add(repo, path, head, branch, report)
    hooks.carry_over(repo, Path(query(cwd, "rev-parse", "--show-toplevel") or cwd), path, report)
    return branch, path
