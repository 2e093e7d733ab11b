"""The keys that a program's views publish."""

from typing import TypedDict

from relay_cli.views.model import Json, PullView, WatchView


class ItemFields(TypedDict):
    id: str
    title: str
    body: str
    priority: str
    depends_on: list[str]
    contracts: list[str]
    repo: str
    agent: str
    model: str | None
    effort: str | None
    workflow: str
    status: str
    blocked: str | None
    project: str | None
    closed: bool
    cleaned: bool


class ItemView(ItemFields):
    state: str  # the status, with ready or blocked in place of pending
    reasons: list[str]
    # Of its worker
    warning: str | None
    phase: str | None
    session: str | None
    launched: bool | None
    pr: PullView | None
    watch: WatchView | None


class DecisionView(TypedDict):
    id: str
    question: str
    item: str | None
    opened: str
    answer: str | None
    resolved: str | None
    is_relayed: bool


class ContractFields(TypedDict):
    name: str
    version: int
    sha256: str
    status: str
    reason: str | None
    ref: str


class ContractView(ContractFields):
    altered: bool


class ListedContractView(ContractView):
    file: str


class ContractTextView(ContractView):
    items: list[str]
    text: str
    against: str | None
    difference: str | None


class CapacityView(TypedDict):
    building: int
    max_building: int
    open_prs: int
    max_open_prs: int


class PatrolView(TypedDict):
    active: bool
    running: bool
    wakes: int
    error: str | None


class LeadNeedView(TypedDict):
    key: str
    text: str
    command: str


class PlanFields(TypedDict):
    slug: str
    title: str
    repo: str
    agent: str
    status: str
    created: str
    decisions: list[DecisionView]


class ProgramView(PlanFields):
    dir: str
    goal: str
    lead: Json
    items: list[ItemView]
    contracts: list[ListedContractView]
    ready: list[ItemView]
    active: list[ItemView]
    blocked: list[ItemView]
    capacity: CapacityView
    patrol: PatrolView
    needs: list[LeadNeedView]
    next_action: LeadNeedView
