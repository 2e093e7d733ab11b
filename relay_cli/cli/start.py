"""`relay new`, and putting an agent on a project."""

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
from relay_cli.cli.details_output import show_unpublished
from relay_cli.cli.options import DetachOption, HeadlessOption, YesOption
from relay_cli.cli.output import JsonOption, emit_json, notice, say
from relay_cli.config import workflows
from relay_cli.config.choices import Choice
from relay_cli.errors import UsageError, Waiting
from relay_cli.forges import remotes
from relay_cli.git import repository
from relay_cli.projects import budgets, catalog, create, from_issue, upstream
from relay_cli.projects.records import Project
from relay_cli.sessions import launches, presence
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
    name: options.NameOption = None,
    branch: options.BranchOption = None,
    agent: AgentOption = None,
    model: ModelOption = None,
    effort: EffortOption = None,
    agent_args: AgentArgOption = None,
    wait: options.WaitOption = None,
    budget: options.BudgetOption = None,
    workflow: options.WorkflowOption = None,
    base: Annotated[str | None, typer.Option(metavar="REF", help="Start here, not from the default branch.")] = None,
    issue: Annotated[
        str | None, typer.Option(metavar="NUMBER", help="Take this issue as the task, and close it.")
    ] = None,
    pause_after: Annotated[
        list[str] | None, typer.Option(metavar="PHASE", help="Wait for your go-ahead after this phase.")
    ] = None,
    no_launch: options.NoLaunchOption = False,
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
        agents.require(agents.or_default(agent), for_terminal=not headless)
    spec = create.ProjectSpec(task, name, agent, workflow, base, pause_after or (), branch=branch)
    chosen = agents.get(agents.or_default(agent))
    choice = choice_of(chosen, bool(agent), model, effort, agent_args)
    budgets.check(limit := None if budget is None else budgets.parse(budget), chosen)
    _warn_of_flags(words or [])
    can_ask = options.can_ask_person() and not yes
    if can_ask or issue is not None:  # an issue's number is looked up in the repository that this settles on
        ask = partial(typer.confirm, default=None, err=True) if can_ask else None
        upstream.choose_remotes(repository.locate(Path.cwd()), Path.cwd(), notice, ask)
    if issue is not None or task.lstrip().startswith("http"):
        spec = from_issue.added_to(Path.cwd(), issue, spec, notice)
    remembered = {"choices": {chosen.name: choice} if choice != Choice() else {}, "wait": wait, "budget": limit}
    spec = replace(spec, extra=spec.extra | remembered)
    project = create.create(Path.cwd(), spec, notice, None if skip_setup else options.confirm_setup(yes))
    begin(project, None, no_launch, headless, detach, as_json, has_used_stdin=words == ["-"])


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


def begin(
    project: Project,
    agent: str | None,
    no_launch: bool,
    headless: bool,
    detach: bool,
    as_json: bool,
    has_used_stdin: bool,
) -> None:
    """Put an agent on a project that has just been made ready, or say how to."""
    if detach:
        start_in_tab(project, agent, False, as_json)
    elif not no_launch:
        if has_used_stdin and not headless and sys.stderr.isatty():  # the agent needs the keyboard again
            os.dup2(os.open(os.ttyname(2), os.O_RDWR), 0)
        launch(project, agent, headless=headless, as_json=as_json, skip_setup=True)
    elif as_json:
        emit_json(summary.view(project))
    else:
        say(f"Worktree: {project.worktree}\nLaunch its agent with: relay resume {project.slug}")
        say(f"Or do the phases yourself, starting from: relay phase next -p {project.slug}")


def start_in_tab(project: Project, agent: str | None, fresh: bool, as_json: bool) -> None:
    handlers.perform("detach", notice, slug=project.slug, agent=agent, fresh=fresh)
    state = presence.settled(project.slug)
    if as_json:
        return emit_json(summary.view(catalog.get(project.slug)))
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
    confirm = None if skip_setup else options.confirm_setup(yes)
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
            emit_json(summary.view(project))
        raise
    if as_json:
        emit_json(summary.view(project))
    elif (pull := project.state().pr) and pull.url:
        say(pull.url)
    else:
        show_unpublished(project)
