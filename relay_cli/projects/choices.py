"""Which agent, model and effort work on a project, from its flags and from both settings files."""

from relay_cli import agents
from relay_cli.agents import choices
from relay_cli.agents.protocol import AgentAdapter
from relay_cli.config import repo, user
from relay_cli.config.choices import Assignment, Choice
from relay_cli.errors import RelayError
from relay_cli.projects import catalog, settings
from relay_cli.projects.records import Project


def remember(project: Project, agent: AgentAdapter, choice: Choice, wait: bool | None) -> None:
    """Keep what the user chose, for every later launch."""
    with project.edit_manifest() as manifest:
        if choice != Choice():
            manifest.choices[agent.name] = choices.combine([choice, manifest.choices.get(agent.name, Choice())])
        manifest.wait = manifest.wait if wait is None else wait


def assigned_agent(project: Project, phase: str) -> str | None:
    """Return the agent that the settings name for a phase."""
    return next((each.agent for each in assignments(project, phase) if each.agent), None)


def of(project: Project, agent: AgentAdapter, phase: str | None = None) -> Choice:
    """Return how to start an agent: as the phase's settings say, else the project's flags, else its stack's."""
    assigned = [each.choice for each in assignments(project, phase) if choices.suits(agent, each)] if phase else []
    return choices.combine(
        [*assigned, *(each.manifest.choices.get(agent.name, Choice()) for each in with_parent(project))]
    )


def wait(project: Project) -> bool | None:
    """Return what --wait or --no-wait said for the project or its stack."""
    return next((each.manifest.wait for each in with_parent(project) if each.manifest.wait is not None), None)


def fallback(project: Project) -> list[str]:
    named = settings.of(project).config.fallback
    return user.load().fallback if named is None else named


def with_parent(project: Project) -> list[Project]:
    """Return the project, and its stack if it is a layer."""
    return [project, *filter(None, [catalog.lookup(project.manifest.parent)])]


def check_settings(project: Project, agent: AgentAdapter) -> None:
    """Raise if the settings ask this project for an agent that is not installed, or a choice that one cannot take."""
    order = project.state().order
    for source, config in ((repo.FILE, settings.of(project).config), (user.path(), user.load())):
        try:
            for phase in config.agents.keys() & set(order):
                key, assignment = f"agents.{phase}", config.agents[phase]
                runs_it = agents.require(assignment.agent or assigned_agent(project, phase) or agent.name)
                if choices.suits(runs_it, assignment):
                    choices.check(runs_it, assignment)
            key = "fallback"
            for name in config.fallback or ():
                agents.get(name)
        except RelayError as error:
            raise RelayError(f"{source}: {key}: {error.message}", error.fix) from None


def not_honoured_in_terminal(project: Project, agent: AgentAdapter) -> list[str]:
    """Describe each choice that an interactive session cannot follow."""
    state, own = project.state(), of(project, agent)
    due = [phase for phase in state.order if state.of(phase).status != "done" and not assigned_agent(project, phase)]
    notes = [
        f"{phase} has a model or effort of its own, but a session keeps one throughout. "
        f"It applies with --headless, or to: relay phase run {phase}"
        for phase in due
        if of(project, agent, phase) != own
    ]
    if project.manifest.budget:
        notes.append(f"the budget of {project.manifest.budget} stops only headless runs, not this session")
    return notes


def assignments(project: Project, phase: str) -> list[Assignment]:
    """Return the repository's entry for a phase, then the user's."""
    return [table[phase] for table in (settings.of(project).config.agents, user.load().agents) if phase in table]
