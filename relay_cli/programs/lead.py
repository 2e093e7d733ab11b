"""Launch a program's tech lead."""

from dataclasses import replace
from pathlib import Path

from relay_cli import agents
from relay_cli.agents import setup, skills
from relay_cli.agents.protocol import AgentAdapter, Launch
from relay_cli.programs import patrols
from relay_cli.programs.records import Program
from relay_cli.sessions import launcher, launches, tabs
from relay_cli.sessions.launcher import LiveSession
from relay_cli.text import Progress

SKILL = "tl"


def run_agent(session: LiveSession, program: Program, agent: AgentAdapter, fresh: bool, report: Progress) -> int:
    """Run the lead in this terminal, in its earlier conversation if that is still there."""
    setup.before_launch(agent, report)
    slug, skill = program.slug, skills.path(agent, SKILL)
    context = f"You are the tech lead of the Relay program {slug}, and {skill} says how to go about that."
    with patrols.edit(slug) as patrol:
        patrol.woken_for = []  # this session has been told nothing yet

    def prepare(resumed: bool) -> Launch:
        if resumed:
            prompt = f"Carry on with the Relay program {slug}: run `relay program status {slug}`."
        elif skills.is_linked(agent, SKILL):
            prompt = agents.interactive(agent).invoke(SKILL, slug)
        else:
            prompt = f"Read {skill} and follow it for the Relay program {slug}."
        return replace(launches.prepare(slug, agent, Path(program.read().repo), prompt, {}), context=context)

    return launcher.resume_or_start(session, agent, fresh, prepare)


def start_in_tab(program: Program, fresh: bool) -> None:
    """Launch the lead in a tab of its own, unless it is running."""
    arguments = ["program", "resume", program.slug, *["--fresh"] * fresh]
    tabs.start(program.slug, program.slug, arguments, Path(program.read().repo), unless_live=True)
