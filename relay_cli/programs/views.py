"""A program as plain data. It reads files only: `tick` is what asks git and GitHub."""

from relay_cli.config.models import fields_of
from relay_cli.programs import children, contracts, model, needs, patrols, pools
from relay_cli.programs.children import Child
from relay_cli.programs.model import Item
from relay_cli.programs.records import Program
from relay_cli.programs.view_model import ItemFields, ItemView, LeadNeedView, PlanFields, ProgramView
from relay_cli.sessions import presence


def view(program: Program) -> ProgramView:
    plan = program.read()
    seen, altered, pool = children.look(plan), program.altered(plan), pools.read(program.slug)
    queue = model.queue(plan, altered)
    reasons, ready = {item.id: why for item, why in queue.blocked}, {item.id for item in queue.ready}
    items = {item.id: _item(item, seen.get(item.id), reasons.get(item.id, []), item.id in ready) for item in plan.items}
    found = needs.of(plan, queue, seen)
    return {
        **fields_of(PlanFields, plan),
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
        "needs": [fields_of(LeadNeedView, need) for need in found],
        "next_action": fields_of(LeadNeedView, needs.next_action(plan, found)),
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
        **fields_of(ItemFields, item),
        "state": item.status if item.status != "pending" else "ready" if is_ready else "blocked",
        "reasons": reasons,
        "warning": child.warning if child else None,
        "phase": seen.get("phase"),
        "session": seen.get("session"),
        "launched": seen.get("launched"),
        "pr": seen.get("pr"),
        "watch": seen.get("watch"),
    }
