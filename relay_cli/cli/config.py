"""`relay config`: show and change the settings."""

from typing import Annotated

import typer

from relay_cli import agents
from relay_cli.agents import settings
from relay_cli.cli.output import JsonOption, emit_json, notice, say
from relay_cli.config import user
from relay_cli.store import caller

app = typer.Typer(name="config")

AgentArgument = Annotated[str, typer.Argument(help=", ".join(agents.NAMES), show_default=False)]
_MODES = "; ".join(f"{name}: {', '.join(agents.get(name).modes)}" for name in agents.NAMES)


@app.callback(invoke_without_command=True)
def config(context: typer.Context, as_json: JsonOption = False) -> None:
    """Show the settings, or change one.

    Example: relay config default-agent codex
    """
    if context.invoked_subcommand:
        return
    for line in settings.ignored():
        notice(f"warning: {line}")
    shown = settings.effective()
    if as_json:
        emit_json(shown)
        return
    say(f"branch-prefix    {shown['branch_prefix'] or '(none)'}")
    say(f"default-agent    {shown['default_agent']}")
    for name, mode in shown["permission_modes"].items():
        say(f"permission-mode  {name} {mode}")
    if shown["worktree_dir"]:
        say(f"worktree-dir     {shown['worktree_dir']}")
    if shown["skills_overlay"]:
        say(f"skills           {shown['skills_overlay']}")


@app.command("default-agent")
def default_agent(agent: AgentArgument) -> None:
    """Choose the agent that a project gets without --agent."""
    settings.change(default_agent=agent)
    say(f"default-agent is now {agent}")


@app.command("permission-mode")
def permission_mode(agent: AgentArgument, mode: Annotated[str, typer.Argument(help=_MODES)]) -> None:
    """Choose how much an agent may do without asking."""
    caller.require_person("change a permission mode")
    settings.change(modes={agent: mode})
    say(f"permission-mode for {agent} is now {mode}")


@app.command("branch-prefix")
def branch_prefix(prefix: Annotated[str, typer.Argument(help="Such as relay/, or '' for none.")]) -> None:
    """Choose how the names of new branches start."""
    settings.change(branch_prefix=prefix)
    say(f"branch-prefix is now {prefix or '(none)'}")


@app.command("worktree-dir")
def worktree_dir(
    folder: Annotated[
        str, typer.Argument(help="Such as ~/worktrees, a path from a repository's root, or '' for the default.")
    ],
) -> None:
    """Choose where new worktrees go, unless a repository says otherwise."""
    with user.update() as stored:
        stored.worktree_dir = folder.strip() or None
    say(f"worktree-dir is now {folder.strip() or 'the default'}")
