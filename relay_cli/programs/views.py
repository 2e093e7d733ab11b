"""A program as plain data. It reads files only: `tick` is what asks git and GitHub."""

from relay_cli.programs import children, contracts, model, needs, patrols, pools
from relay_cli.programs.children import Child
from relay_cli.programs.model import Decision, Item
from relay_cli.programs.records import Program
from relay_cli.programs.view_model import DecisionView, ItemView, LeadNeedView, ProgramView
from relay_cli.sessions import presence


def view(program: Program) -> ProgramView:
    plan = program.read()
    seen, altered, pool = children.look(plan), program.altered(plan), pools.read(program.slug)
    queue = model.queue(plan, altered)
    reasons, ready = {item.id: why for item, why in queue.blocked}, {item.id for item in queue.ready}
    items = {item.id: _item(item, seen.get(item.id), reasons.get(item.id, []), item.id in ready) for item in plan.items}
    found = needs.of(plan, queue, seen)
    return {
        "slug": plan.slug,
        "title": plan.title,
        "repo": plan.repo,
        "agent": plan.agent,
        "status": plan.status,
        "created": plan.created,
        "decisions": [_decision(decision) for decision in plan.decisions],
        "dir": str(program.dir),
        "goal": program.goal(),
        "lead": presence.view(program.slug),
        "items": list(items.values()),
        "contracts": [
            {**contracts.outline(contract, altered), "file": str(program.contract_file(contract))}
            for contract in plan.contracts
        ],
        "ready": [items[item.id] for item in queue.ready],
        "active": [items[item.id] for item in queue.active],
        "blocked": [items[item.id] for item, _ in queue.blocked],
        "capacity": {
            "building": sum(item.status == "dispatched" for item in plan.items),
            "max_building": plan.max_building,
            "open_prs": len(pool.holders),
            "max_open_prs": pool.limit,
        },
        "patrol": patrols.view(program.slug),
        "needs": [_need(need) for need in found],
        "next_action": _need(needs.next_action(plan, found)),
    }


def _item(item: Item, child: Child | None, reasons: list[str], is_ready: bool) -> ItemView:
    seen = child.view if child else {}
    if child:
        reasons = [
            *([f"blocked: {item.blocked}"] if item.blocked else []),
            *(["its pull request was closed without merging"] if item.closed else []),
            *(["waiting for a pull request slot"] if seen.get("deferred") and not item.blocked else []),
            *(f"asks: {question['text']}" for question in seen.get("questions", ())),
        ]
    return {
        "id": item.id,
        "title": item.title,
        "body": item.body,
        "priority": item.priority,
        "depends_on": item.depends_on,
        "contracts": item.contracts,
        "repo": item.repo,
        "agent": item.agent,
        "model": item.model,
        "effort": item.effort,
        "workflow": item.workflow,
        "status": item.status,
        "blocked": item.blocked,
        "project": item.project,
        "closed": item.closed,
        "cleaned": item.cleaned,
        "state": item.status if item.status != "pending" else "ready" if is_ready else "blocked",
        "reasons": reasons,
        "warning": child.warning if child else None,
        "phase": seen.get("phase"),
        "session": seen.get("session"),
        "launched": seen.get("launched"),
        "pr": seen.get("pr"),
        "watch": seen.get("watch"),
    }


def _decision(decision: Decision) -> DecisionView:
    return {
        "id": decision.id,
        "question": decision.question,
        "item": decision.item,
        "opened": decision.opened,
        "answer": decision.answer,
        "resolved": decision.resolved,
        "is_relayed": decision.is_relayed,
    }


def _need(need: needs.LeadNeed) -> LeadNeedView:
    return {"key": need.key, "text": need.text, "command": need.command}
