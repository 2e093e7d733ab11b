"""`relay setup`: give an agent Relay's skills and hooks, or take them away."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from relay_cli import agents
from relay_cli.agents import settings
from relay_cli.agents import setup as installer
from relay_cli.agents.protocol import AgentAdapter
from relay_cli.cli.output import has_terminal, notice, say
from relay_cli.config import user
from relay_cli.errors import RelayError, UsageError

app = typer.Typer()


@app.command()
def setup(
    name: Annotated[str, typer.Argument(metavar="AGENT", help=", ".join(agents.NAMES))],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Take the defaults instead of asking.")] = False,
    uninstall: Annotated[bool, typer.Option("--uninstall", help="Remove what set-up added.")] = False,
    overlay: Annotated[
        Path | None, typer.Option("--skills", metavar="DIR", help="Lay these skills over Relay's, from now on.")
    ] = None,
    no_overlay: Annotated[bool, typer.Option("--no-skills", help="Forget the --skills folder.")] = False,
) -> None:
    """Give an agent Relay's skills and hooks.

    Example: relay setup codex --yes
    """
    agent = agents.get(name)
    if uninstall + bool(overlay) + no_overlay > 1:
        raise UsageError("give only one of --uninstall, --skills and --no-skills")
    if uninstall:
        say("\n".join(installer.uninstall(agent)) or f"Relay had added nothing to {agent.title}")
        return
    config = user.load()  # before anything is stored, which would write out the defaults as if they were chosen
    if overlay or no_overlay:
        installer.choose_overlay(agent, overlay)
    _choose_settings(agent, config, ask=not yes and has_terminal())
    say("\n".join(installer.install(agent)))
    if not shutil.which(agent.program):
        notice(f"{agent.title} is not installed yet. Install it with `{agent.install_command}`")
    if gap := agent.guard_gap():
        notice(gap)


def _choose_settings(agent: AgentAdapter, config: user.Config, ask: bool) -> None:
    """Ask for the settings that have not been chosen before."""

    def choose(question: str, default: str, check: Callable[[str], object]) -> str:
        while ask:
            answer = str(typer.prompt(question, default=default)).strip()
            try:
                check(answer)
            except RelayError as error:
                notice(error.message)
            else:
                return answer
        return default

    prefix = default_agent = None
    modes = {}
    if "branch_prefix" not in config.model_fields_set:
        prefix = choose("Branch prefix", config.branch_prefix, settings.valid_prefix)
    if "default_agent" not in config.model_fields_set:
        default_agent = choose(f"Default agent ({', '.join(agents.NAMES)})", agent.name, agents.get)
    mode = agents.mode_of(agent, config)
    if agent.name not in config.permission_modes:
        question = f"Permission mode for {agent.title} ({', '.join(agent.modes)})"
        modes[agent.name] = choose(question, mode, lambda answer: settings.valid_mode(agent, answer))
    settings.change(prefix, default_agent, modes)
