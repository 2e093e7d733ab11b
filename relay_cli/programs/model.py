"""What a program is made of, and the rules over it. No I/O."""

import graphlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from pydantic import Field

from relay_cli.config.models import Record
from relay_cli.errors import RelayError
from relay_cli.text import one_line, suggestion

Status = Literal["draft", "pending-approval", "active", "held", "completed", "abandoned"]
ItemStatus = Literal["pending", "dispatched", "in-review", "merged", "cancelled"]

T = TypeVar("T")

UNDER_WAY = ("dispatched", "in-review")
INHERITED = {"priority", "contracts", "repo", "agent", "model", "effort", "workflow"}  # by a follow-up
ENDED = ("completed", "abandoned")
MOVES: dict[str, tuple[tuple[Status, ...], Status]] = {
    "submit": (("draft",), "pending-approval"),
    "approve": (("pending-approval",), "active"),
    "hold": (("active",), "held"),
    "release": (("held",), "active"),
    "finish": (("active", "held"), "completed"),
    "abandon": (("draft", "pending-approval", "active", "held"), "abandoned"),
}


class Contract(Record):
    name: str
    version: int
    sha256: str
    status: Literal["pending", "approved", "rejected"] = "pending"
    reason: str | None = None

    @property
    def ref(self) -> str:
        return f"{self.name}@v{self.version}"


class Item(Record):
    id: str
    title: str
    body: str = ""
    priority: str = "P2"
    depends_on: list[str] = Field(default_factory=list)
    contracts: list[str] = Field(default_factory=list)
    repo: str
    agent: str
    model: str | None = None
    effort: str | None = None
    workflow: str = "deliver-pr"
    status: ItemStatus = "pending"
    blocked: str | None = None  # by the lead, for this reason
    project: str | None = None
    closed: bool = False  # its pull request, without a merge
    cleaned: bool = False
    requests: dict[str, str] = Field(default_factory=dict)  # each change request's hash, and the item that got it

    @property
    def is_over(self) -> bool:
        return self.status in ("merged", "cancelled")


class Decision(Record):
    id: str
    question: str
    item: str | None = None  # or else it concerns the whole program
    opened: str
    answer: str | None = None
    resolved: str | None = None
    is_relayed: bool = False  # an agent recorded the answer


class ProgramPlan(Record):
    """The whole of `program.json`."""

    slug: str
    title: str
    repo: str
    agent: str
    status: Status = "draft"
    created: str
    max_building: int = Field(3, ge=1)
    contracts: list[Contract] = Field(default_factory=list)
    items: list[Item] = Field(default_factory=list)
    decisions: list[Decision] = Field(default_factory=list)

    @property
    def open_decisions(self) -> list[Decision]:
        return [decision for decision in self.decisions if decision.answer is None]

    def item(self, item_id: str) -> Item:
        return _pick({item.id: item for item in self.items}, item_id.lower().removeprefix(f"{self.slug}-"), "item")

    def contract(self, ref: str) -> Contract:
        return _pick({contract.ref: contract for contract in self.contracts}, ref, "contract")

    def versions(self, name: str) -> list[Contract]:
        return [contract for contract in self.contracts if contract.name.lower() == name.lower()]

    def contract_or_latest(self, ref: str) -> Contract:
        """Return the version that `NAME@vN` names, or the latest one of `NAME`."""
        return versions[-1] if (versions := self.versions(ref)) else self.contract(ref)

    def successor(self, ref: str) -> Contract | None:
        """Return the latest version after this one that has not been rejected."""
        old = self.contract(ref)
        return next(
            (c for c in self.versions(old.name)[::-1] if c.version > old.version and c.status != "rejected"), None
        )

    def decision(self, decision_id: str) -> Decision:
        return _pick({decision.id: decision for decision in self.decisions}, decision_id.lower(), "decision")


@dataclass
class Queue:
    ready: list[Item] = field(default_factory=list)
    active: list[Item] = field(default_factory=list)
    blocked: list[tuple[Item, list[str]]] = field(default_factory=list)


def queue(plan: ProgramPlan, altered: Collection[str] = ()) -> Queue:
    """Sort the items into ready, active and blocked.

    `altered` holds the contracts whose files no longer match their hashes.
    """
    found, items = Queue(), {item.id: item for item in plan.items}
    contracts, decisions = (
        {c.ref: "altered" if c.ref in altered else c.status for c in plan.contracts},
        plan.open_decisions,
    )
    newer = {contract.ref: later for contract in plan.contracts if (later := plan.successor(contract.ref))}
    for item in sorted(plan.items, key=lambda item: (item.priority, int(item.id[1:]))):
        if item.status in UNDER_WAY:
            found.active.append(item)
        elif item.status == "pending":
            reasons = _obstacles(plan.status, item, items, contracts, decisions)
            reasons += [_outdated(ref, newer[ref]) for ref in item.contracts if ref in newer]
            if reasons:
                found.blocked.append((item, reasons))
            else:
                found.ready.append(item)
    return found


def _outdated(ref: str, newer: Contract) -> str:
    if newer.status == "pending":
        return f"contract {newer.ref}, which would replace {ref}, awaits approval"
    return f"contract {ref} has been replaced by {newer.ref}"


def way_to_start(plan: ProgramPlan, item: Item, altered: Collection[str]) -> str | None:
    """Return the command that deals with the first thing to keep a pending item from starting."""
    slug = plan.slug
    if plan.status != "active":
        verb = {"draft": "submit", "pending-approval": "approve", "held": "release"}.get(plan.status)
        return verb and f"relay program {verb} {slug}"
    if item.blocked:
        return f"relay program item unblock {slug} {item.id}"
    for decision in plan.open_decisions:
        if decision.item in (None, item.id):
            return f'relay program decision resolve {slug} {decision.id} "ANSWER"'
    for ref in item.contracts:
        contract = plan.successor(ref) or plan.contract(ref)
        if contract.status == "rejected" or contract.ref in altered:
            return f"relay program contract publish {slug} {contract.name} --file FILE"
        if contract.status == "pending":
            return f"relay program contract approve {slug} {contract.ref}"
        if contract.ref != ref:
            refs = ",".join(contract.ref if each == ref else each for each in item.contracts)
            return f"relay program item update {slug} {item.id} --contract {refs}"
    others = [plan.item(other) for other in item.depends_on]
    if any(other.status == "cancelled" for other in others):
        kept = ",".join(other.id for other in others if other.status != "cancelled")
        return f'relay program item update {slug} {item.id} --depends-on "{kept}"'
    return f"relay program {'tick' if any(other.status in UNDER_WAY for other in others) else 'queue'} {slug}"


def follow_up(plan: ProgramPlan, item: Item, body: str) -> Item:
    """Add an item that makes a further change once this one has merged."""
    inherited = item.model_dump(include=INHERITED)
    successors = (plan.successor(ref) for ref in item.contracts)
    inherited["contracts"] = [
        later.ref if later and later.status == "approved" else ref
        for ref, later in zip(item.contracts, successors, strict=True)
    ]
    title = one_line(f"Follow up {item.id}: {body.strip().splitlines()[0]}", 200)
    plan.items.append(Item(id=f"w{len(plan.items) + 1}", title=title, body=body, depends_on=[item.id], **inherited))
    return plan.items[-1]


def room_to_build(plan: ProgramPlan) -> int:
    """Return how many more items may be started. An item in review counts only toward the limit on pull requests."""
    return max(0, plan.max_building - sum(item.status == "dispatched" for item in plan.items))


def move(plan: ProgramPlan, verb: str) -> None:
    sources, target = MOVES[verb]
    if plan.status not in sources:
        raise RelayError(f"cannot {verb} {plan.slug}: it is {plan.status}, not {' or '.join(sources)}")
    if verb == "finish":
        left = [item.id for item in plan.items if not item.is_over] + [decision.id for decision in plan.open_decisions]
        if left:
            raise RelayError(
                f"cannot finish {plan.slug}: {', '.join(left)} still open", f"relay program queue {plan.slug}"
            )
    plan.status = target


def check_references(plan: ProgramPlan, item: Item) -> None:
    item.depends_on = list(dict.fromkeys(plan.item(other).id for other in item.depends_on))
    item.contracts = list(dict.fromkeys(plan.contract(ref).ref for ref in item.contracts))
    try:
        graphlib.TopologicalSorter({other.id: other.depends_on for other in plan.items}).prepare()
    except graphlib.CycleError as cycle:
        raise RelayError(f"that would make a cycle: {' → '.join(reversed(cycle.args[1]))}") from None


def _obstacles(
    status: Status, item: Item, items: Mapping[str, Item], contracts: Mapping[str, str], decisions: list[Decision]
) -> list[str]:
    words = {"pending": "awaits approval", "rejected": "was rejected", "altered": "was changed after it was published"}
    return [
        *([f"the program is {status}"] if status != "active" else []),
        *([f"blocked: {item.blocked}"] if item.blocked else []),
        *(f"decision {decision.id} is open" for decision in decisions if decision.item in (None, item.id)),
        *(
            f"{other} {'was cancelled' if items[other].status == 'cancelled' else 'has not merged'}"
            for other in item.depends_on
            if items[other].status != "merged"
        ),
        *(f"contract {ref} {words[contracts[ref]]}" for ref in item.contracts if contracts[ref] != "approved"),
    ]


def _pick(known: Mapping[str, T], key: str, kind: str) -> T:
    if key not in known:
        hint = suggestion(key, list(known)[-12:]) if known else "it has none"
        raise RelayError(f"this program has no {kind} {key}: {hint}")
    return known[key]
