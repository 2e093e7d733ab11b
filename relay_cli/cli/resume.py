"""`relay resume`."""

from typing import Annotated

import typer

from relay_cli import agents
from relay_cli.cli import flow, options, program, start
from relay_cli.cli.agent_option import AgentArgOption, AgentOption, EffortOption, ModelOption, choice_of
from relay_cli.cli.options import AnswerOption, DetachOption, HeadlessOption, YesOption
from relay_cli.cli.output import JsonOption, notice
from relay_cli.config.choices import Choice
from relay_cli.errors import UsageError
from relay_cli.projects import budgets, catalog, choices, workspace
from relay_cli.runs import limits
from relay_cli.sessions import launcher, registry
from relay_cli.store import caller

app = typer.Typer()


@app.command()
def resume(
    slug: options.WorkArgument,
    agent: AgentOption = None,
    model: ModelOption = None,
    effort: EffortOption = None,
    agent_args: AgentArgOption = None,
    wait: options.WaitOption = None,
    budget: options.BudgetOption = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start a new conversation, at the same phase.")] = False,
    headless: HeadlessOption = False,
    detach: DetachOption = False,
    yes: YesOption = False,
    skip_setup: Annotated[bool, typer.Option("--skip-setup", help="Leave the worktree as it is.")] = False,
    answers: AnswerOption = None,
    rerun_from: Annotated[
        str | None, typer.Option("--from", metavar="STEP", help="Of a flow: run this step, and all after it, again.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Go back to a project: the same conversation if it still exists, else the same phase. Or go on with a flow's run.

    Example: relay resume add-retry --agent copilot
    """
    if answers or rerun_from or options.is_run(slug):
        if model or effort or agent_args or budget:
            raise UsageError("a flow's steps choose their own model and budget, in its file")
        limits.set_wait(wait)
        return flow.resume(slug, answers, as_json, rerun_from)
    options.check_way(as_json, headless=headless, detach=detach)
    if name := options.program_named(slug):
        if model or effort or agent_args or budget or wait is not None:
            raise UsageError(f"{name} is a program, whose items make their own choices", "relay program item update -h")
        if headless:
            raise UsageError(f"{name} is a program, whose lead needs a terminal", f"relay resume {name} --detach")
        return program.resume(name, agent, fresh, detach=detach, as_json=as_json)
    project = catalog.find_active(slug)
    chosen = agents.get(agent or project.manifest.agent)
    choice = choice_of(chosen, bool(agent), model, effort, agent_args)
    budgets.check(limit := None if budget is None else budgets.parse(budget), chosen)
    if choice != Choice() or wait is not None or budget is not None:
        if registry.is_live(project.slug):
            raise launcher.already_live(project.slug)
        if budget is not None:
            caller.require_person("change a budget")
            budgets.set_to(project, limit)
        choices.remember(project, chosen, choice, wait)
    if not detach:
        return start.launch(project, agent, fresh, headless, yes, as_json, skip_setup)
    if not (skip_setup or registry.is_live(project.slug)):
        workspace.ensure(project, notice, options.confirm_setup(yes))
    return start.start_in_tab(project, agent, fresh, as_json)
