"""A program as plain data. It reads files only: `tick` is what asks git and GitHub."""

from dataclasses import asdict
from typing import Any

from relay_cli.programs import children, model, needs, patrols, pools
from relay_cli.programs.children import Child
from relay_cli.programs.model import Item
from relay_cli.programs.records import Program
from relay_cli.sessions import presence

View = dict[str, Any]


def view(program: Program) -> View:
    plan = program.read()
    seen, altered, pool = children.look(plan), program.altered(plan), pools.read(program.slug)
    queue = model.queue(plan, altered)
    reasons, ready = {item.id: why for item, why in queue.blocked}, {item.id for item in queue.ready}
    items = {item.id: _item(item, seen.get(item.id), reasons.get(item.id, []), item.id in ready) for item in plan.items}
    found = needs.of(plan, queue, seen)
    return {
        **plan.model_dump(include={"slug", "title", "repo", "agent", "status", "created", "decisions"}),
        "dir": str(program.dir),
        "goal": program.goal(),
        "lead": presence.view(program.slug),
        "items": list(items.values()),
        "contracts": [
            {**c.model_dump(), "ref": c.ref, "file": str(program.contract_file(c)), "altered": c.ref in altered}
            for c in plan.contracts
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
        "needs": [asdict(need) for need in found],
        "next_action": asdict(needs.next_action(plan, found)),
    }


def _item(item: Item, child: Child | None, reasons: list[str], is_ready: bool) -> View:
    seen = child.view if child else {}
    if child:
        reasons = [
            *([f"blocked: {item.blocked}"] if item.blocked else []),
            *(["its pull request was closed without merging"] if item.closed else []),
            *(["waiting for a pull request slot"] if seen.get("deferred") and not item.blocked else []),
            *(f"asks: {question['text']}" for question in seen.get("questions", ())),
        ]
    return {
        **item.model_dump(exclude={"requests"}),
        "state": item.status if item.status != "pending" else "ready" if is_ready else "blocked",
        "reasons": reasons,
        "warning": child and child.warning,
        **{key: seen.get(key) for key in ("phase", "session", "pr", "watch")},
    }
