"""`relay phase`: what an agent calls to move through a project."""

import os
from dataclasses import asdict
from typing import Annotated

import typer

from relay_cli import agents
from relay_cli.actions import handlers
from relay_cli.cli import options
from relay_cli.cli.agent_option import AgentArgOption, AgentOption, EffortOption, ModelOption, choice_of
from relay_cli.cli.options import ProjectOption
from relay_cli.cli.output import JsonOption, emit_json, notice, say
from relay_cli.config.models import fields_of
from relay_cli.errors import RelayError
from relay_cli.projects import catalog, choices
from relay_cli.projects.records import Project
from relay_cli.store import caller
from relay_cli.views.model import PullView
from relay_cli.workflow import briefs, phases, transitions
from relay_cli.workflow.phase import Phase

app = typer.Typer(help="Move through a project's phases.\n\nExample: relay phase done plan")

PhaseArgument = Annotated[str, typer.Argument(metavar="PHASE", help="clarify, plan, implement, review and so on.")]


@app.command("next")
def next_(project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Show the brief for the phase that is due."""
    _show_next(catalog.find_active(project), as_json)


@app.command()
def done(
    phase: PhaseArgument,
    override: Annotated[
        str | None, typer.Option(metavar="REASON", help="Waive the gate. For people; the pull request shows it.")
    ] = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Finish a phase, if its gate holds, and show the next one."""
    found = catalog.find_active(project)
    named = phases.get(found, phase)
    if override is not None:
        caller.require_person("waive a gate")
        transitions.waive(found, named, override)
    elif _run_for(found):
        transitions.try_gate(found, named, notice)
        return emit_json({"holds": True}) if as_json else say("The gate holds. End your turn: Relay goes on from here.")
    else:
        transitions.finish(found, named, notice)
    notice(f"{phase} is done.")
    return _show_next(found, as_json)


@app.command()
def reopen(phase: PhaseArgument, project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Go back to a phase, and show its brief."""
    found = _to_steer(project)
    transitions.reopen(found, named := phases.get(found, phase))
    _show_next(found, as_json, named.name)


@app.command()
def run(
    phase: PhaseArgument,
    agent: AgentOption = None,
    model: ModelOption = None,
    effort: EffortOption = None,
    agent_args: AgentArgOption = None,
    wait: options.WaitOption = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Have a fresh, headless agent do one phase, apply its gate, and show the next one."""
    found = _to_steer(project)
    assigned = choices.assigned_agent(found, phase)
    chosen = agents.get(agent or assigned or found.manifest.agent)
    if assigned and chosen is not agents.get(assigned):
        caller.require_person(f"take {phase} away from {assigned}")
    choice = choice_of(chosen, bool(agent), model, effort, agent_args).model_dump()
    handlers.perform("run-phase", notice, slug=found.slug, phase=phase, agent=agent, choice=choice, wait=wait)
    handlers.revive_watcher(notice)
    _show_next(found, as_json)


def _run_for(project: Project) -> Phase | None:
    """Return the one phase that this agent was started for, when Relay is the router."""
    name = os.environ.get("RELAY_PHASE") if os.environ.get("RELAY_PROJECT") == project.slug else None
    return phases.get(project, name) if name and name in project.state().order else None


def _to_steer(name: str | None) -> Project:
    project = catalog.find_active(name)
    if phase := _run_for(project):
        raise RelayError(f"this run is for {phase.name} alone: report what you found and end your turn; Relay goes on")
    return project


def _show_next(project: Project, as_json: bool, wanted: str | None = None) -> None:
    phase = _run_for(project)
    brief = briefs.compose(project, phase, alone=True) if phase else briefs.next_for_session(project, notice, wanted)
    if brief:
        return emit_json({**asdict(brief), "text": brief.render()}) if as_json else say(brief.render())
    url = (pull := project.state().pr) and pull.url
    if as_json:
        return emit_json({"project": project.slug, "phase": None, "pr": pull and fields_of(PullView, pull)})
    return say(f"Every phase of {project.slug} is done{f': {url}' if url else '.'}")
