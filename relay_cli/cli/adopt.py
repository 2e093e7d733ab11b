"""`relay adopt`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from relay_cli import agents
from relay_cli.actions import handlers
from relay_cli.cli import options, start
from relay_cli.cli.agent_option import AgentOption, EffortOption, ModelOption, choice_of
from relay_cli.cli.options import DetachOption, HeadlessOption, TrustOption, YesOption
from relay_cli.cli.output import JsonOption, notice, say
from relay_cli.errors import UsageError
from relay_cli.projects import adopt as adoption
from relay_cli.projects import choices, create, hosting, watches, workspace

app = typer.Typer()


@app.command()
def adopt(
    work: Annotated[
        str | None,
        typer.Argument(
            metavar="BRANCH",
            help="A branch, or a pull request's number or URL; by default the current branch.",
            autocompletion=options.complete_branch,
        ),
    ] = None,
    task: Annotated[str, typer.Argument(help="What is still to do; - reads it from stdin.", show_default=False)] = "",
    name: options.NameOption = None,
    agent: AgentOption = None,
    model: ModelOption = None,
    effort: EffortOption = None,
    workflow: options.WorkflowOption = None,
    base: options.BaseOption = None,
    watch: Annotated[bool, typer.Option("--watch", help="Only follow its pull request.")] = False,
    trust: TrustOption = False,
    no_launch: options.NoLaunchOption = False,
    headless: HeadlessOption = False,
    detach: DetachOption = False,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Make a project of your own branch or pull request. It starts at review, or at implement if you give a task.

    Example: relay adopt my-branch "also accept a list"
    """
    options.check_way(as_json, watch=watch, no_launch=no_launch, headless=headless, detach=detach)
    if work and not task and (work == "-" or len(work.split()) > 1):  # no branch has such a name
        work, task = "", work
    if watch and task:
        raise UsageError("--watch only follows the pull request, so it takes no task")
    if not (watch or no_launch):
        agents.require(agents.or_default(agent), for_terminal=not headless)
    spec = create.ProjectSpec(options.text_or_stdin(task, create.TASK_LIMIT // 2), name, agent, workflow)
    chosen = agents.get(agents.or_default(agent))
    choice = choice_of(chosen, bool(agent), model, effort, None)
    found = adoption.find(Path.cwd(), (work or "").strip() or None, base, notice)
    project = adoption.adopt(found, spec, notice, partial(options.confirm_trust, trust=trust), watch)
    if model or effort:
        agent = chosen.name
        choices.remember(project, chosen, choice, None)
    if watch:
        watches.start(hosting.watch_for(project))
    if watches.read(project.slug):
        handlers.revive_watcher(notice)
    if not watch:
        workspace.ensure(project, notice, options.confirm_setup(yes))
    if watch and not as_json:
        say(f"Watching {found.pull and found.pull.url}. To put an agent on it: relay resume {project.slug}")
    else:
        start.begin(project, agent, watch or no_launch, headless, detach, as_json, has_used_stdin=task == "-")
