"""`relay team`."""

import json
import time
from pathlib import Path
from typing import Annotated

import typer

from relay_cli import agents
from relay_cli.actions import handlers
from relay_cli.cli import options
from relay_cli.cli.output import JsonOption, emit_json, local_time, notice, say, table
from relay_cli.mail import mailbox
from relay_cli.sessions import presence
from relay_cli.teams import post, roster

app = typer.Typer(
    help='Work with this repository\'s team of agents.\n\nExample: relay team spawn Tester codex "Test it"'
)

NameArgument = Annotated[str, typer.Argument(help="The member's name.")]


@app.command()
def spawn(
    name: NameArgument,
    agent: Annotated[str, typer.Argument(help=f"{agents.names(for_terminal=True)}.")],
    task: Annotated[str, typer.Argument(help="What it is to do; - reads that from stdin.")],
    worktree: Annotated[bool, typer.Option("--worktree", help="Give it a branch and a worktree of its own.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Start a member in a new tab, with a task."""
    team, text = roster.current(), options.text_or_stdin(task, mailbox.BODY_LIMIT)
    asked = {"name": name, "agent": agent, "task": text, "cwd": str(Path.cwd()), "worktree": worktree}
    member = handlers.perform("spawn", notice, root=str(team.root), by=post.me(team).address, **asked)
    emit_json(member) if as_json else say(f"Spawned {member['name']} in {member['cwd']}.")


@app.command()
def release(name: NameArgument, as_json: JsonOption = False) -> None:
    """End a member's session and take it off the team. Its work stays."""
    team = roster.current()
    member = handlers.perform("release", notice, root=str(team.root), by=post.me(team).address, name=name)
    kept = f" Its work is on {member['branch']}, in {member['cwd']}." if member["branch"] else ""
    emit_json(member) if as_json else say(f"Released {member['name']}.{kept}")


@app.command()
def status(as_json: JsonOption = False) -> None:
    """Show who is there, their parent, their state and their unread mail."""
    view = roster.view(roster.current())
    view["members"] = [member for member in view["members"] if not member["released"]]
    if as_json:
        return emit_json(view)
    if not view["members"]:
        return say("Nobody is in this team yet. Start a member with: relay wrap -n Lead claude")
    rows = [((m["name"], "bold"), m["agent"], m["parent"] or "", presence.describe(m)) for m in view["members"]]
    return table(("MEMBER", "AGENT", "PARENT", "STATE"), rows)


@app.command()
def log(
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Keep printing; with --json, an object a line.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Replay the team's whole conversation."""
    team = roster.current()
    seen: dict[str, set[str]] = {}
    if as_json and not follow:
        return emit_json(post.conversation(team, seen))
    while True:
        for message in post.conversation(team, seen):
            heading = f"{local_time(message['time'])}  {message['from']} → {message['to']}"
            say(json.dumps(message) if as_json else "\n    ".join([heading, *message["body"].splitlines()]))
        if not follow:
            return None
        time.sleep(0.5)
