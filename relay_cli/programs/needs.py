"""What a program needs of its lead now. It only observes."""

from collections.abc import Collection
from dataclasses import dataclass

from relay_cli.programs import model
from relay_cli.programs.children import Child
from relay_cli.programs.model import Item, ProgramPlan, Queue
from relay_cli.sessions import presence


@dataclass(frozen=True)
class LeadNeed:
    key: str
    text: str
    command: str


def of(
    plan: ProgramPlan, queue: Queue, children: dict[str, Child], seen_merged: Collection[str] = ()
) -> list[LeadNeed]:
    """List what the program needs of its lead.

    Most pressing first. `seen_merged` holds items that git says have merged, where there is no GitHub.
    """
    slug, found = plan.slug, []
    for decision in () if plan.status in model.ENDED else plan.open_decisions:
        command = f'relay program decision resolve {slug} {decision.id} "ANSWER"'
        found.append(
            LeadNeed(decision.id, f"decision {decision.id} is the person's to make: {decision.question}", command)
        )
    for item in queue.active:
        found += _of_worker(slug, item, children[item.id], item.id in seen_merged)
    for item in plan.items:
        if item.is_over and item.project and not item.cleaned:
            command = f"relay program worker cleanup {slug} {item.id}"
            found.append(LeadNeed(f"clean {item.id}", f"{item.id} is {item.status}, and can be cleaned up", command))
    for item in queue.ready[: model.room_to_build(plan)]:
        found.append(LeadNeed(f"ready {item.id}", f"{item.id} is ready", f"relay program dispatch {slug} {item.id}"))
    if plan.status == "active" and plan.items and not found and all(item.is_over for item in plan.items):
        text = (
            "every item is merged or cancelled: try the goal's criteria on the merged code, then add an item or finish"
        )
        found.append(LeadNeed("finish", text, f"relay program finish {slug}"))
    return found


def next_action(plan: ProgramPlan, needs: list[LeadNeed]) -> LeadNeed:
    slug, waiting = plan.slug, [contract.ref for contract in plan.contracts if contract.status == "pending"]
    if plan.status in model.ENDED and not needs:
        return LeadNeed("", f"it is {plan.status}", "")
    if plan.status == "draft" and not plan.items:
        return LeadNeed("", "plan the work", f'relay program item add {slug} "TITLE"')
    if plan.status == "draft":
        return LeadNeed("", "when all its items are added, put the plan to the person", f"relay program submit {slug}")
    if plan.status == "pending-approval":
        return LeadNeed("", "the plan is the person's to approve", f"relay program approve {slug}")
    if needs:
        return needs[0]
    if waiting:
        return LeadNeed(
            "", f"{waiting[0]} is the person's to approve", f"relay program contract approve {slug} {waiting[0]}"
        )
    if plan.status == "held":
        return LeadNeed("", "it is held", f"relay program release {slug}")
    if any(item.status in model.UNDER_WAY for item in plan.items):
        return LeadNeed("", "wait for the workers, and for people to merge", "")
    return LeadNeed("", "nothing can start: see what blocks the items", f"relay program queue {slug}")


def _of_worker(slug: str, item: Item, child: Child, seen_merged: bool) -> list[LeadNeed]:
    def need(kind: str, text: str, command: str) -> list[LeadNeed]:
        return [LeadNeed(f"{kind} {item.id}", f"{item.id}: {text}", command)]

    view = child.view
    watch = view.get("watch") or {}
    seen = "merged" if seen_merged else watch.get("state")
    if seen == "merged" or (seen and watch["active"] and (seen == "closed") != item.closed):
        link = f" ({view['pr']['url']})" if view.get("pr") else ""
        return need(seen, f"its pull request is {seen}{link}", f"relay program tick {slug}")
    if child.warning:
        return need("unreadable", child.warning, "relay doctor")
    if item.closed:
        return need(
            "unmerged", "its pull request was closed without merging", f"relay program item cancel {slug} {item.id}"
        )
    if view["session"] == "gone":
        return need("dead", "its worker is not running", f"relay program worker start {slug} {item.id}")
    if asked := view["questions"]:
        return need(f"question {asked[0]['id']}", f"asks: {asked[0]['text']}", asked[0]["command"])
    waits = view["session"] != "dialog" and (view["phase"] is None or view["deferred"] or item.blocked)
    if not waits and presence.is_stuck(item.project or "", view["session"]):
        what = "at a dialog" if view["session"] == "dialog" else f"stuck, {view['session']} at {view['phase']}"
        return need(f"stuck {view['session']}", f"its worker is {what}", f"relay program worker focus {slug} {item.id}")
    return []
