"""Launch a program's tech lead."""

from dataclasses import replace
from pathlib import Path

from relay_cli import agents
from relay_cli.agents import setup, skills
from relay_cli.agents.protocol import Agent
from relay_cli.programs import patrols
from relay_cli.programs.records import Program
from relay_cli.sessions import launcher, launches
from relay_cli.sessions.launcher import LiveSession
from relay_cli.text import Progress

SKILL = "tl"


def run_agent(session: LiveSession, program: Program, agent: Agent, fresh: bool, report: Progress) -> int:
    """The lead's conversation if it is still there. Everything that matters is on disk in any case."""
    setup.before_launch(agent, report)
    slug, skill = program.slug, skills.path(agent, SKILL)
    if conversation := None if fresh else launcher.conversation(slug, agent):
        prompt = f"Carry on with the Relay program {slug}: run `relay program status {slug}`."
    else:
        linked = skills.is_linked(agent, SKILL)
        by_path = f"Read {skill} and follow it for the Relay program {slug}."
        prompt = agents.interactive(agent).invoke(SKILL, slug) if linked else by_path
    context = f"You are the tech lead of the Relay program {slug}, and {skill} says how to go about that."
    with patrols.edit(slug) as patrol:
        patrol.rung_for = []  # this session has been told nothing yet
    launch = launches.prepare(slug, agent, Path(program.read().repo), prompt, {})
    return launcher.run_agent(
        session, agent, replace(launch, conversation=conversation, resume=bool(conversation), context=context)
    )
