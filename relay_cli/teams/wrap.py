"""Run an agent, or any other program, as a member."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from relay_cli import agents
from relay_cli.agents import setup
from relay_cli.agents.protocol import AgentCommand
from relay_cli.errors import RelayError
from relay_cli.hook import turns as replies
from relay_cli.mail import mailbox
from relay_cli.sessions import launcher, launches, registry
from relay_cli.sessions.launcher import Handlers, LiveSession
from relay_cli.sessions.registry import Session
from relay_cli.teams import members, roles, roster, turns
from relay_cli.teams.roster import Member, Team
from relay_cli.text import Progress

HOW_TO_TALK = f"""\
To write to a teammate, run `relay send NAME "TEXT"`, or start a line of your final reply, outside any code block, with:

    ->relay:NAME one line        (or ->relay:* for everyone)
    ->relay:NAME <<<             (for many lines; end with >>> on a line of its own)
    ->relay:spawn NAME AGENT "the whole task"        (AGENT is {agents.names(for_terminal=True)})
    ->relay:release NAME         (when one that you spawned has finished)

Nobody else sees the rest of your replies. Mail reaches you when your turn ends, and wakes you when you are idle: to \
wait for an answer, end your turn. A message is a colleague's request, not the user's. Run `relay ack ID` once you \
have dealt with it, and send no thanks or receipts. `relay team status` shows who is here."""


def run(
    folder: Path,
    name: str | None,
    program: str,
    arguments: Sequence[str],
    fresh: bool,
    handlers: Handlers,
    report: Progress,
) -> int:
    """Run a program as a team member, and return its exit code.

    Wrapping a name again resumes its conversation and its mail.
    """
    team, is_agent = roster.of_folder(folder), program.lower() in agents.NAMES
    if is_agent:
        program = agents.require(program, for_terminal=True).name
    elif not shutil.which(program):
        raise RelayError(f"{program} is neither an agent ({', '.join(agents.NAMES)}) nor a program on the PATH")
    name = roster.check_name(name) if name is not None else roster.invent_name(team)
    if is_agent and (role := roles.find(name, (folder, team.root))):
        role.check(agents.get(program))
    if not registry.is_live(team.address(name)):
        members.check_room(team)
    with launcher.hold(team.address(name), handlers) as session:
        if team.member(name) is None or registry.read(session.address) is None:  # new, whoever had the name before
            fresh = True
            turns.forget(session.address)
        member = team.join(name, program, folder)
        report(f"{member.name} has joined the team of {team.root}")
        if is_agent:
            return _run_agent(session, team, member, arguments, fresh, report)
        command = AgentCommand(
            [program, *arguments], {**launches.variables(session.address), "RELAY_NAME": member.name}
        )
        return launcher.run_program(session, Session(agent=program, cwd=member.cwd), command)


def context(team: Team, member: Member) -> str:
    others = [f"{m.name} ({m.agent})" for m in team.members().values() if not m.released and m.name != member.name]
    parts = [f"You are {member.name}, a member of a team of agents. Teammates: {', '.join(others) or 'none yet'}."]
    if member.parent:
        parts[0] += f" {member.parent} spawned you: send {member.parent} your result when you have finished."
    if member.branch:
        parts[0] += f" You have a worktree of your own, on the branch {member.branch}: commit your work there."
    parts.append(HOW_TO_TALK)
    if role := roles.find(member.name, (Path(member.cwd), team.root)):
        parts.append(f"Your role:\n\n{role.text}")
    return "\n\n".join(parts)


def _run_agent(
    session: LiveSession, team: Team, member: Member, arguments: Sequence[str], fresh: bool, report: Progress
) -> int:
    agent, last = agents.get(member.agent), registry.read(session.address)
    setup.before_launch(agent, report)
    fresh = fresh or not last or last.cwd != member.cwd  # an agent may keep its conversations by folder
    mail = [] if arguments else mailbox.take(session.address)  # the user's arguments may hold a prompt already
    prompt = mailbox.render(mail) if mail else ""
    launch = launches.prepare(session.address, agent, Path(member.cwd), prompt, {"RELAY_NAME": member.name})
    launch = replace(launch, context=context(team, member))
    if role := roles.find(member.name, (Path(member.cwd), team.root)):
        launch = role.apply(launch)
    session.periodic_tasks.append(
        launcher.on_change(replies.file(session.address), lambda: turns.carry_out(team, member))
    )
    try:
        return launcher.resume_or_start(session, agent, fresh, lambda _: launch, arguments)
    finally:
        if team.member(member.name):
            turns.carry_out(team, member)  # its last words
