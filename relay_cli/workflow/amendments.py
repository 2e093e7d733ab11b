"""Change what a project is to do, while it is under way or after its pull request has opened."""

from relay_cli.config.workflows import FINISHED
from relay_cli.errors import RelayError
from relay_cli.projects import questions, watches
from relay_cli.projects.records import Amendment, Project
from relay_cli.store import files
from relay_cli.store.clock import stamp
from relay_cli.text import one_line
from relay_cli.workflow import phases, transitions

LIMIT = 64 << 10
_HEADING = "## Changed later, by the person"


def add(project: Project, text: str, is_relayed: bool) -> Amendment:
    """Add to the task, which outdates the review, and reopen the code if it has been written."""
    if not (text := text.strip()):
        raise RelayError("say what should change", f'relay tell {project.slug} "TEXT"')
    if (watch := watches.read(project.slug)) and watch.seen and watch.seen.state == "merged":
        raise RelayError(f"{watch.url} has merged, so it cannot change any more", 'relay "TASK"')
    mark = questions.RELAYED * is_relayed
    with project.edit() as state:
        amendment = next((each for each in state.amendments[-1:] if each.text == text and not each.is_briefed), None)
        if amendment is None:
            amendment = Amendment(id=f"T{len(state.amendments) + 1}", text=text, time=stamp(), is_relayed=is_relayed)
            state.amendments.append(amendment)
        task = project.text("task.md")
        if f"\n{amendment.id}: " not in task.partition(_HEADING)[2]:
            heading = "" if _HEADING in task else f"{_HEADING}\n\n"
            files.write_text(project.dir / "task.md", f"{task}\n\n{heading}{amendment.id}: {text}{mark}\n")
    watches.set_hold(project.slug, state.hold)
    project.log("told", f"told{mark}: {one_line(text, 200)}")
    writer = next((phase for phase in phases.of(project) if phase.edits_code), None)
    if writer and project.state().of(writer.name).status in FINISHED:
        transitions.reopen(project, writer, f"the person changed the requirements: see {amendment.id} in the task")
    return amendment


def take_news(project: Project) -> list[Amendment]:
    """Return the changes that whoever writes the code has not been shown, and note that they now have."""
    if all(each.is_briefed for each in project.state().amendments):
        return []
    with project.edit() as state:
        for each in (news := [each for each in state.amendments if not each.is_briefed]):
            each.is_briefed = True
    return news
