"""`relay program contract`, `item` and `decision`."""

from typing import Annotated

import typer

from relay_cli.cli.agent_option import AgentOption, EffortOption, ModelOption
from relay_cli.cli.options import ItemArgument, ProgramArgument, file_or_stdin
from relay_cli.cli.output import JsonOption, emit
from relay_cli.config.models import fields_of
from relay_cli.programs import contracts as versions
from relay_cli.programs import planning, records
from relay_cli.programs.model import Contract, Item
from relay_cli.programs.records import TEXT_LIMIT
from relay_cli.programs.view_model import ContractFields, DecisionView, ItemFields
from relay_cli.projects import catalog

contract = typer.Typer(help="Immutable agreements on interfaces and acceptance criteria.")
item = typer.Typer(help="The pieces of work, each of which ends in one pull request.")
decision = typer.Typer(help="Questions that are the person's to settle.")

Ref = Annotated[str, typer.Argument(metavar="NAME@vN")]
Body = Annotated[str | None, typer.Option(help="The assignment: what to build, and how to tell that it is done.")]
Priority = Annotated[str | None, typer.Option(help="P0 (first) to P3; P2 by default.")]
DependsOn = Annotated[list[str] | None, typer.Option(metavar="ITEM", help="Must merge first. Repeat, or use commas.")]
Contracts = Annotated[
    list[str] | None, typer.Option("--contract", metavar="NAME@vN", help="Binds it. Repeat for more.")
]
Repo = Annotated[str | None, typer.Option(metavar="PATH", help="Its repository, if not the program's.")]
Workflow = Annotated[str | None, typer.Option(help="deliver-pr, or quick.")]


@contract.command()
def publish(
    program: ProgramArgument,
    name: Annotated[str, typer.Argument(help="The contract's name.")],
    file: Annotated[str, typer.Option(help="Its text; - reads stdin.")],
    as_json: JsonOption = False,
) -> None:
    """Publish the next version of a contract."""
    _show_contract(planning.publish(records.find(program), name, file_or_stdin(file, TEXT_LIMIT)), [], as_json)


@contract.command()
def approve(program: ProgramArgument, ref: Ref, as_json: JsonOption = False) -> None:
    """Approve a contract, and move unfinished items on to it. This is the person's to say."""
    _show_contract(*planning.judge(records.find(program), ref, True, None), as_json=as_json)


@contract.command()
def reject(
    program: ProgramArgument,
    ref: Ref,
    reason: Annotated[str | None, typer.Option()] = None,
    as_json: JsonOption = False,
) -> None:
    """Reject a contract. This is the person's to say."""
    _show_contract(*planning.judge(records.find(program), ref, False, reason), as_json=as_json)


@contract.command("show")
def show_contract(
    program: ProgramArgument,
    ref: Annotated[str, typer.Argument(metavar="NAME[@vN]", help="By default, its latest version.")],
    against: Annotated[str | None, typer.Option(metavar="vN", help="Compare with this, not the one before.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show a contract, the items that it binds, and how it differs from the version before."""
    view = versions.view(records.find(program), ref, against)
    standing = "changed after it was published" if view["altered"] else view["status"]
    parts = [f"{view['ref']} ({standing}) binds {', '.join(view['items']) or 'no item'}.", view["text"].strip()]
    if view["against"]:
        parts.append(view["difference"] or f"It says the same as {view['against']}.")
    emit(view, "\n\n".join(parts), as_json)


@item.command()
def add(
    program: ProgramArgument,
    title: Annotated[str, typer.Argument(help="One line.")],
    body: Body = None,
    priority: Priority = None,
    depends_on: DependsOn = None,
    contracts: Contracts = None,
    repo: Repo = None,
    agent: AgentOption = None,
    model: ModelOption = None,
    effort: EffortOption = None,
    workflow: Workflow = None,
    as_json: JsonOption = False,
) -> None:
    """Add an item: w1, w2 and so on."""
    given = {"title": title, "body": body, "priority": priority, "repo": repo, "agent": agent, "workflow": workflow}
    given |= {"model": model, "effort": effort}
    lists = {"depends_on": _split(depends_on), "contracts": _split(contracts)}
    _show_item(planning.add_item(records.find(program), **given, **lists), "Added", as_json)


@item.command()
def update(
    program: ProgramArgument,
    item_id: ItemArgument,
    title: Annotated[str | None, typer.Option(help="One line.")] = None,
    body: Body = None,
    priority: Priority = None,
    depends_on: DependsOn = None,
    contracts: Contracts = None,
    repo: Repo = None,
    agent: AgentOption = None,
    model: ModelOption = None,
    effort: EffortOption = None,
    workflow: Workflow = None,
    as_json: JsonOption = False,
) -> None:
    """Change an item that has not started. A list replaces the old one, and "" empties it."""
    given = {"title": title, "body": body, "priority": priority, "repo": repo, "agent": agent, "workflow": workflow}
    given |= {"model": model, "effort": effort}
    lists = {"depends_on": _split(depends_on), "contracts": _split(contracts)}
    _show_item(planning.update_item(records.find(program), item_id, **given, **lists), "Updated", as_json)


@item.command("show")
def show_(program: ProgramArgument, item_id: ItemArgument, as_json: JsonOption = False) -> None:
    """Show an item, with its assignment."""
    found = records.find(program).read().item(item_id)
    project = catalog.lookup(found.project)
    pull = project.state().pr if project else None
    facts = {
        "Status": f"{found.status}, priority {found.priority}, on {found.agent}",
        "Model": found.model,
        "Effort": found.effort,
        "Depends on": ", ".join(found.depends_on),
        "Contracts": ", ".join(found.contracts),
        "Project": found.project,
        "Pull request": pull and pull.url,
    }
    lines = [f"{found.id}: {found.title}", *(f"{name}: {fact}" for name, fact in facts.items() if fact), ""]
    lines.append(found.body.rstrip() or "It has no assignment beyond its title.")
    emit(fields_of(ItemFields, found), "\n".join(lines), as_json)


@item.command()
def block(
    program: ProgramArgument,
    item_id: ItemArgument,
    reason: Annotated[str, typer.Option(help="What it waits for.")] = "no reason was given",
    as_json: JsonOption = False,
) -> None:
    """Keep an item from starting, or its pull request from opening."""
    _show_item(planning.block(records.find(program), item_id, reason), "Blocked", as_json)


@item.command()
def unblock(program: ProgramArgument, item_id: ItemArgument, as_json: JsonOption = False) -> None:
    """Let a blocked item go on."""
    _show_item(planning.block(records.find(program), item_id, None), "Unblocked", as_json)


@item.command()
def cancel(program: ProgramArgument, item_id: ItemArgument, as_json: JsonOption = False) -> None:
    """Give an item up, which frees its slots. Its work stays, and so does a pull request that it has opened."""
    _show_item(planning.cancel(records.find(program), item_id), "Cancelled", as_json)


@decision.command("open")
def open_(
    program: ProgramArgument,
    question: Annotated[str, typer.Argument(help="With the options, and what you recommend.")],
    item_id: Annotated[str | None, typer.Option("--item", help="The one item that it holds up; else all.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Open a decision. What it concerns does not start until it is resolved."""
    opened = planning.open_decision(records.find(program), question, item_id)
    emit(fields_of(DecisionView, opened), f"Opened {opened.id}.", as_json)


@decision.command()
def resolve(
    program: ProgramArgument,
    decision_id: Annotated[str, typer.Argument(metavar="DECISION", help="d1, d2 and so on.")],
    answer: Annotated[str, typer.Argument(help="What the person decided.")],
    as_json: JsonOption = False,
) -> None:
    """Record the person's decision."""
    resolved = planning.resolve_decision(records.find(program), decision_id, answer)
    emit(fields_of(DecisionView, resolved), f"Resolved {resolved.id}.", as_json)


def _split(values: list[str] | None) -> list[str] | None:
    return values and [word for value in values for word in value.replace(",", " ").split()]


def _show_contract(found: Contract, changes: list[str], as_json: bool) -> None:
    words = "\n".join([f"{found.ref} is {found.status} ({found.sha256[:12]}).", *changes])
    emit({**fields_of(ContractFields, found), "changes": changes}, words, as_json)


def _show_item(found: Item, verb: str, as_json: bool) -> None:
    emit(fields_of(ItemFields, found), f"{verb} {found.id}: {found.title}", as_json)
