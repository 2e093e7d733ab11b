"""Show a contract's versions, and move items on to a new one."""

import difflib
from collections.abc import Collection

from relay_cli.config.models import fields_of
from relay_cli.mail import mailbox
from relay_cli.programs import model
from relay_cli.programs.model import Contract, Item
from relay_cli.programs.records import PlanEdit, Program
from relay_cli.programs.view_model import ContractFields, ContractTextView, ContractView
from relay_cli.projects import catalog, watches
from relay_cli.store import caller, files
from relay_cli.text import quoted
from relay_cli.workflow import amendments

DIFFERENCE_MAILED = 8000  # characters


def outline(contract: Contract, altered: Collection[str]) -> ContractView:
    return {**fields_of(ContractFields, contract), "altered": contract.ref in altered}


def view(program: Program, ref: str, against: str | None) -> ContractTextView:
    """Return a version with its text, and its difference from another: by default, the one before it."""
    plan = program.read()
    contract = plan.contract_or_latest(ref)
    before = next((each for each in plan.versions(contract.name) if each.version == contract.version - 1), None)
    if against:
        before = plan.contract(against if "@" in against else f"{contract.name}@v{against.lower().removeprefix('v')}")
    return {
        **outline(contract, program.altered(plan)),
        "items": [item.id for item in plan.items if contract.ref in item.contracts],
        "text": _text(program, contract),
        "against": before.ref if before else None,
        "difference": difference(program, before, contract) if before else None,
    }


def difference(program: Program, old: Contract, new: Contract) -> str:
    texts = (_text(program, each).splitlines() for each in (old, new))
    return "\n".join(difflib.unified_diff(next(texts), next(texts), old.ref, new.ref, lineterm=""))


def rebind(program: Program, edit: PlanEdit, new: Contract) -> list[str]:
    """Bind to an approved version each unfinished item that has an earlier one. Returns a line for each item."""
    earlier = {each.ref: each for each in edit.plan.versions(new.name) if each.version < new.version}
    news = []
    for item in list(edit.plan.items):
        if not (old := next((earlier[ref] for ref in item.contracts if ref in earlier), None)):
            continue
        if item.status == "merged":
            news.append(f"{item.id} merged on {old.ref}: add an item if its code has to change")
        elif not item.is_over:
            item.contracts = list(dict.fromkeys(new.ref if ref in earlier else ref for ref in item.contracts))
            news.append(f"{item.id} is now bound to {new.ref}{_tell_worker(program, edit, item, old, new)}")
    edit.events.extend(news)
    return news


def _tell_worker(program: Program, edit: PlanEdit, item: Item, old: Contract, new: Contract) -> str:
    """Make the new version part of the item's task, and say what came of that."""
    if (project := catalog.lookup(item.project)) is None:
        return ""
    change = f"Meet the contract {new.ref}, which replaces {old.ref}."
    if watches.last_state(project.slug) == "merged":
        return f", but has just merged, so {model.follow_up(edit.plan, item, change).id} follows it up"
    task, heading = project.text("task.md"), f"## Contract {new.ref}, in place of {old.ref}"
    if heading not in task:
        files.write_text(project.dir / "task.md", f"{task}\n\n{heading}\n\n{_text(program, new)}\n")
    amendment = amendments.add(project, change, not caller.is_person())
    shown = quoted(difference(program, old, new)[:DIFFERENCE_MAILED])
    words = f"{change} Your task now holds all of it. What changed:\n{shown}\nGo on with: relay phase next"
    mailbox.post(project.slug, mailbox.RELAY, words, f"tell-{amendment.id}")
    return ", and its worker has been told"


def _text(program: Program, contract: Contract) -> str:
    return files.read_text(program.contract_file(contract)) or ""
