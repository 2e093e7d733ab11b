"""Change a program's plan: its lifecycle, contracts, items and decisions."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from relay_cli import agents
from relay_cli.agents import choices
from relay_cli.config.choices import Choice
from relay_cli.errors import RelayError
from relay_cli.git import repository
from relay_cli.mail import mailbox
from relay_cli.programs import children, contracts, model, patrols, pools
from relay_cli.programs.model import UNDER_WAY, Contract, Decision, Item, ProgramPlan
from relay_cli.programs.parent import pool_of
from relay_cli.programs.records import PlanEdit, Program, digest
from relay_cli.projects import settings, watches
from relay_cli.store import caller, files
from relay_cli.store.clock import stamp
from relay_cli.text import quoted


def authority(program: Program) -> str:
    """Return who is changing the program, for its history. Raises if that is a worker."""
    session = caller.session()
    if session and session != program.slug:
        raise RelayError("only the person, or the lead on their word, can change a program", 'relay ask "QUESTION"')
    if session:
        return "relayed by the lead"
    return "by the person" if caller.is_person() else "relayed by an agent"


def move(program: Program, verb: str) -> ProgramPlan:
    by = authority(program)
    with program.edit(even_ended=True) as edit:
        model.move(edit.plan, verb)
        edit.events.append(f"{edit.plan.status}, {by}" if verb in ("approve", "abandon") else edit.plan.status)
        if verb == "abandon":
            for item in edit.plan.items:
                if not item.is_over:
                    _cancel(edit, item)
    if edit.plan.status in model.ENDED:
        patrols.stop(program.slug)
    return edit.plan


def update(program: Program, goal: str | None, max_building: int | None, max_open_prs: int | None) -> None:
    authority(program)
    with program.edit() as edit:
        if goal is not None:
            files.write_text(program.dir / "goal.md", f"{_required(goal, 'the goal')}\n")
            edit.events.append("the goal was rewritten")
        if max_building:
            edit.plan.max_building = max_building
            edit.events.append(f"at most {max_building} items are built at once")
        if max_open_prs:
            pools.set_limit(program.slug, max_open_prs)
            edit.events.append(f"at most {max_open_prs} pull requests are open at once")


def publish(program: Program, name: str, text: str) -> Contract:
    """Publish a contract's next version, unless the latest one says the same."""
    authority(program)
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", name, re.ASCII):
        raise RelayError(f"{name!r} cannot name a contract: use letters, digits, - and _")
    _required(text, "the contract")
    with program.edit() as edit:
        earlier = edit.plan.versions(name)
        contract = Contract(
            name=earlier[0].name if earlier else name, version=len(earlier) + 1, sha256=digest(text.encode())
        )
        if earlier and earlier[-1].sha256 == contract.sha256 and earlier[-1].status != "rejected":
            contract = earlier[-1]
        else:
            edit.plan.contracts.append(contract)
            edit.events.append(f"published {contract.ref}")
        files.write_text(program.contract_file(contract), text, mode=0o444)
    return contract


def judge(program: Program, ref: str, approve: bool, reason: str | None) -> tuple[Contract, list[str]]:
    """Approve or reject a version. Also returns what that did to each item that had an earlier one."""
    by = authority(program)
    with program.edit() as edit:
        contract = edit.plan.contract(ref)
        if contract.status == ("approved" if approve else "rejected"):
            return contract, []
        if contract.status != "pending":
            raise RelayError(f"{ref} is {contract.status} already: publish a new version instead")
        if approve and ref in program.altered(edit.plan):
            raise RelayError(f"{program.contract_file(contract)} was changed after it was published: publish it again")
        contract.status, contract.reason = "approved" if approve else "rejected", reason
        edit.events.append(f"{ref} {contract.status}, {by}{f': {reason}' if reason else ''}")
        if not approve and caller.session() != program.slug:
            words = f"The contract {ref} was rejected, {by}:\n{quoted(reason or '')}\nPublish a new version."
            mailbox.post(program.slug, mailbox.RELAY, words)
        return contract, contracts.rebind(program, edit, contract) if approve else []


def add_item(program: Program, **fields: Any) -> Item:
    authority(program)
    with program.edit() as edit:
        plan = edit.plan
        item = Item(id=f"w{len(plan.items) + 1}", title="", repo=plan.repo, agent=plan.agent, workflow="")
        plan.items.append(item)
        _set(plan, item, fields)
        edit.events.append(f"added {item.id}: {item.title}")
    return item


def update_item(program: Program, item_id: str, **fields: Any) -> Item:
    authority(program)
    given = {name: value for name, value in fields.items() if value is not None}
    with program.edit() as edit:
        item = edit.plan.item(item_id)
        if item.is_over or (item.status != "pending" and given.keys() - {"priority"}):
            fix = f"relay program worker request-change {program.slug} {item.id} --body TEXT"
            raise RelayError(
                f"cannot update {item.id}: it is {item.status}", None if item.status == "cancelled" else fix
            )
        _set(edit.plan, item, given)
        edit.events.append(f"updated {item.id}: {', '.join(given) or 'nothing'}")
    return item


def block(program: Program, item_id: str, reason: str | None) -> Item:
    """Block an item or, with no reason, unblock it. A worker that has begun is told."""
    authority(program)
    with program.edit() as edit:
        item, verb = edit.plan.item(item_id), "unblock" if reason is None else "block"
        if item.is_over or (reason is None and not item.blocked):
            raise RelayError(f"cannot {verb} {item.id}: it is {item.status if item.is_over else 'not blocked'}")
        item.blocked = None if reason is None else _required(reason, "the reason")
        edit.events.append(f"blocked {item.id}: {reason}" if reason else f"unblocked {item.id}")
        news = f"Your item is blocked: {reason}. Commit what you have, and wait." if reason else "Your item may go on."
        _tell_worker(item, news, hold=reason and f"its item is blocked: {reason}")
    return item


def cancel(program: Program, item_id: str) -> Item:
    authority(program)
    with program.edit() as edit:
        item = edit.plan.item(item_id)
        if item.status == "merged":
            raise RelayError(f"cannot cancel {item.id}: it is merged")
        if item.status != "cancelled":
            _cancel(edit, item)
    return item


def open_decision(program: Program, question: str, item_id: str | None) -> Decision:
    authority(program)
    with program.edit() as edit:
        plan, question = edit.plan, _required(question, "the question")
        concerns = None if item_id is None else plan.item(item_id).id
        decision = next((d for d in plan.open_decisions if (d.question, d.item) == (question, concerns)), None)
        if decision is None:
            decision = Decision(id=f"d{len(plan.decisions) + 1}", question=question, item=concerns, opened=stamp())
            plan.decisions.append(decision)
            edit.events.append(f"opened {decision.id}: {question}")
    return decision


def resolve_decision(program: Program, decision_id: str, answer: str) -> Decision:
    by = authority(program)
    with program.edit() as edit:
        decision, answer = edit.plan.decision(decision_id), _required(answer, "the answer")
        if decision.answer not in (None, answer):
            raise RelayError(f"{decision.id} is resolved already: {decision.answer}")
        if decision.answer is None:
            decision.answer, decision.resolved, decision.is_relayed = answer, stamp(), not caller.is_person()
            edit.events.append(f"resolved {decision.id}, {by}: {answer}")
    return decision


def _set(plan: ProgramPlan, item: Item, fields: dict[str, Any]) -> None:
    if fields.get("agent") and agents.get(fields["agent"]).name != item.agent:
        item.model = item.effort = None  # they were the other agent's
    for name, value in fields.items():
        if value is not None:
            setattr(item, name, value)
    item.title, item.priority = " ".join(_required(item.title, "the title").split()), item.priority.upper()
    if item.priority not in ("P0", "P1", "P2", "P3"):
        raise RelayError(f"unknown priority {item.priority}: choose from P0 (first), P1, P2, P3")
    if fields.get("repo"):
        item.repo = str(repository.locate(Path(item.repo).expanduser().resolve()).root)
    if fields.get("workflow") or not item.workflow:
        config = settings.as_last_fetched(repository.locate(Path(item.repo))).config
        item.workflow = item.workflow or config.workflow
        config.require_pull_request(item.workflow, "an item")
    item.agent = agents.get(item.agent).name
    choice = Choice(model=item.model, effort=item.effort)
    choices.check(agents.get(item.agent), choice)
    if fields.get("model") and not fields.get("agent"):
        choices.check_maker(agents.get(item.agent), choice)
    model.check_references(plan, item)


def _cancel(edit: PlanEdit, item: Item) -> None:
    _tell_worker(item, "Your item has been cancelled. Commit what you have, and stop.", hold="its item is cancelled")
    if item.project:
        pools.release(edit.plan.slug, item.project)
        watches.stop(item.project)
    item.status = "cancelled"
    edit.events.append(f"cancelled {item.id}")


def _tell_worker(item: Item, text: str, hold: str | None) -> None:
    """Send an item's worker a message.

    `hold` keeps its pull request from opening, whatever the worker makes of the message.
    """
    if item.project and item.status in UNDER_WAY:
        mailbox.post(item.project, mailbox.RELAY, text)
        with suppress(RelayError):
            with (project := children.project_of(item)).edit_manifest() as manifest:
                manifest.hold = hold
            if hold and (pool := pool_of(project)) and not project.state().published:  # it could not use a slot
                pools.release(pool, project.slug)


def _required(text: str, what: str) -> str:
    if not text.strip():
        raise RelayError(f"{what} is empty")
    return text.strip()
