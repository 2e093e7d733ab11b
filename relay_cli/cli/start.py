"""`relay new` and `relay resume`."""

import os
import re
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from relay_cli import agents
from relay_cli.actions import handlers, launching
from relay_cli.agents.protocol import is_interactive
from relay_cli.cli import guesses, options
from relay_cli.cli.agent_option import AgentArgOption, AgentOption, EffortOption, ModelOption, choice_of
from relay_cli.cli.app import command_names
from relay_cli.cli.options import AnswerOption, DetachOption, HeadlessOption, YesOption
from relay_cli.cli.output import JsonOption, emit_json, notice, say
from relay_cli.cli.pr import show_unpublished
from relay_cli.config import user, workflows
from relay_cli.config.choices import Choice
from relay_cli.errors import UsageError, Waiting
from relay_cli.forges import remotes
from relay_cli.git import repository
from relay_cli.projects import budgets, catalog, choices, create, from_issue, upstream, workspace
from relay_cli.projects.records import Project
from relay_cli.runs import limits
from relay_cli.sessions import launcher, launches, presence, registry
from relay_cli.store import caller
from relay_cli.views import summary

app = typer.Typer()


@app.command()
def new(
    context: typer.Context,
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="TASK", help="What to do, a .md or .txt file that says so, or - for stdin.", show_default=False
        ),
    ] = None,
    name: Annotated[str | None, typer.Option("--name", "-n", help="The project's name.")] = None,
    branch: options.BranchOption = None,
    agent: AgentOption = None,
    model: ModelOption = None,
    effort: EffortOption = None,
    agent_args: AgentArgOption = None,
    wait: options.WaitOption = None,
    budget: options.BudgetOption = None,
    workflow: Annotated[str | None, typer.Option(help="One that `relay workflows` lists, such as quick.")] = None,
    base: Annotated[str | None, typer.Option(metavar="REF", help="Start here, not from the default branch.")] = None,
    issue: Annotated[
        str | None, typer.Option(metavar="NUMBER", help="Take this issue as the task, and close it.")
    ] = None,
    pause_after: Annotated[
        list[str] | None, typer.Option(metavar="PHASE", help="Wait for your go-ahead after this phase.")
    ] = None,
    no_launch: Annotated[bool, typer.Option("--no-launch", help="Only create the project.")] = False,
    headless: HeadlessOption = False,
    detach: DetachOption = False,
    yes: YesOption = False,
    skip_setup: Annotated[bool, typer.Option("--skip-setup", help="Do not prepare the worktree now.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Make a branch, a worktree and a project for a task, and launch an agent on it.

    Example: relay "Add retry logic" --agent codex --pause-after plan
    """
    options.check_way(as_json, no_launch=no_launch, headless=headless, detach=detach)
    if not words and issue is None:
        raise UsageError("say what to do", 'relay "Add retry logic"')
    if context.obj["is_bare"] and words and len(words) == 1 and words[0].lower().startswith("http"):
        _offer_if_pull_request(words[0])
    task = _task(words or [], is_bare=context.obj["is_bare"])
    if not no_launch:
        agents.require(agent or user.load().default_agent, for_terminal=not headless)
    spec = create.ProjectSpec(task, name, agent, workflow, base, pause_after or (), branch=branch)
    chosen = agents.get(agent or user.load().default_agent)
    choice = choice_of(chosen, bool(agent), model, effort, agent_args)
    budgets.check(limit := None if budget is None else budgets.parse(budget), chosen)
    _warn_of_flags(words or [])
    can_ask = options.can_ask_person() and not yes
    if can_ask or issue is not None:  # an issue's number is looked up in the repository that this settles on
        ask = partial(typer.confirm, default=None, err=True) if can_ask else None
        upstream.choose_remotes(repository.locate(Path.cwd()), Path.cwd(), notice, ask)
    if issue is not None or task.lstrip().startswith("http"):
        spec = from_issue.order_for(Path.cwd(), issue, spec, notice)
    remembered = {"choices": {chosen.name: choice} if choice != Choice() else {}, "wait": wait, "budget": limit}
    spec = replace(spec, extra=spec.extra | remembered)
    project = create.create(Path.cwd(), spec, notice, None if skip_setup else partial(options.confirm_setup, yes=yes))
    if detach:
        start_in_tab(project, None, False, as_json)
    elif not no_launch:
        if words == ["-"] and not headless:
            take_back_the_terminal()
        launch(project, headless=headless, yes=yes, as_json=as_json, skip_setup=True)
    elif as_json:
        _emit_view(project)
    else:
        say_how_to_start(project)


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
        from relay_cli.cli import flow  # with the whole feature, which a project must not wait for

        limits.set_wait(wait)
        return flow.resume(slug, answers, as_json, rerun_from)
    options.check_way(as_json, headless=headless, detach=detach)
    if name := options.program_named(slug):
        if model or effort or agent_args or budget or wait is not None:
            raise UsageError(f"{name} is a program, whose items make their own choices", "relay program item update -h")
        if headless:
            raise UsageError(f"{name} is a program, whose lead needs a terminal", f"relay resume {name} --detach")
        from relay_cli.cli import program  # likewise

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
        return launch(project, agent, fresh, headless, yes, as_json, skip_setup)
    if not (skip_setup or registry.is_live(project.slug)):
        workspace.ensure(project, notice, partial(options.confirm_setup, yes=yes))
    return start_in_tab(project, agent, fresh, as_json)


def _warn_of_flags(words: list[str]) -> None:
    """Warn if words after `--`, which are all the task's, look as if they were meant as flags."""
    flags = [word for word in words if re.fullmatch(r"--[a-z][\w-]*(=.*)?", word)]
    if flags and len(words) > 1:
        notice(
            f"warning: {' '.join(flags)} came after --, so it is part of the task. "
            "Put Relay's flags before --, and give the agent's with --agent-arg"
        )


def _offer_if_pull_request(url: str) -> None:
    """Given a pull request's URL, become `relay adopt` or `relay review`, as the user chooses."""
    if not (link := remotes.parse_reference(url)) or link.kind != "pull":
        return
    if options.can_ask_person():
        question = "That is a pull request. Adopt it as your own work, or review it? [a/r]"
        answer = typer.prompt(question, err=True).strip().lower()
        if command := next((name for name in ("adopt", "review") if answer and name.startswith(answer)), None):
            os.execv(sys.executable, [*launches.RELAY, command, *sys.argv[1:]])
    raise UsageError("that is a pull request: adopt it, or review it", f"relay adopt {url}, or: relay review {url}")


def _task(words: list[str], is_bare: bool) -> str:
    """Return the task's text. `is_bare` when the user did not type `new`, and so may have meant another command."""
    if len(words) == 1 and re.fullmatch(r".+\.(md|markdown|txt)", words[0], re.IGNORECASE):
        if os.path.isfile(words[0]):
            with open(words[0], "rb") as file:
                return options.text_within(file.read(create.TASK_LIMIT + 1), create.TASK_LIMIT, words[0])
        if is_bare and " " not in words[0]:
            raise UsageError(f"there is no file {words[0]}. To take those words as the task: relay new {words[0]}")
    if is_bare and words != ["-"]:
        _refuse_if_command(words)
    return options.text_or_stdin(" ".join(words), create.TASK_LIMIT)


def _refuse_if_command(typed: list[str]) -> None:
    words = " ".join(typed).split(maxsplit=3)
    if not 0 < len(words) <= 3 or re.match(r"(?i)https?://", words[0]):  # an address may be an issue's
        return
    command = guesses.meant(typed, command_names(), catalog.slugs("active"), workflows.phase_names())
    branches = (project.manifest.branch for project in catalog.readable())
    names = [*options.complete_slug_or_program(""), *catalog.slugs("archived"), *branches]
    if command or guesses.is_too_short(typed, names):
        raise guesses.refusal(words, command)


def _emit_view(project: Project) -> None:
    emit_json(summary.view(project))


def say_how_to_start(project: Project) -> None:
    say(f"Worktree: {project.worktree}\nLaunch its agent with: relay resume {project.slug}")
    say(f"Or do the phases yourself, starting from: relay phase next -p {project.slug}")


def start_in_tab(project: Project, agent: str | None, fresh: bool, as_json: bool) -> None:
    handlers.perform("detach", notice, slug=project.slug, agent=agent, fresh=fresh)
    state = presence.settled(project.slug)
    if as_json:
        return _emit_view(catalog.get(project.slug))
    if state == "dialog":
        return say(
            f"{project.slug} waits {presence.dialog(project.slug)}. Answer it in its tab: relay attach {project.slug}"
        )
    if state == "gone":
        return say(
            f"The agent of {project.slug} has already ended. To see why, start it here: relay resume {project.slug}"
        )
    return say(f"{project.slug} is running in a tab. Go to it with: relay attach {project.slug}")


def launch(
    project: Project,
    agent_name: str | None = None,
    fresh: bool = False,
    headless: bool = False,
    yes: bool = False,
    as_json: bool = False,
    skip_setup: bool = False,
) -> None:
    confirm = None if skip_setup else partial(options.confirm_setup, yes=yes)
    if not headless and not is_interactive(agent := agents.get(agent_name or project.manifest.agent)):
        notice(f"{agent.title} is headless only, so it runs headless.")
    elif not headless:
        code = launching.interactive(project, agent_name, fresh, notice, confirm)
        if project.dir.exists() and (phase := project.state().phase):
            how = "" if sys.stdin.isatty() else " --headless"
            notice(f"{project.slug} is at {phase}. Go on with: relay resume {project.slug}{how}")
        raise typer.Exit(1 if code else 0)
    try:
        launching.headless(project, agent_name, notice, confirm)
    except Waiting:
        if as_json:
            _emit_view(project)
        raise
    if as_json:
        _emit_view(project)
    elif (pull := project.state().pr) and pull.url:
        say(pull.url)
    else:
        show_unpublished(project)


def take_back_the_terminal() -> None:
    """Connect stdin to the terminal again.

    The task used up stdin, and the agent needs the keyboard. Stderr is open on the same terminal.
    """
    if sys.stderr.isatty():
        os.dup2(os.open(os.ttyname(2), os.O_RDWR), 0)
