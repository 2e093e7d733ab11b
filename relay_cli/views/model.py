"""The keys that a project's view publishes."""

from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:  # a listing of projects need not load the proof
    from relay_cli.proof.view import ProofView

Json = dict[str, Any]


class Need(TypedDict):
    """Something that the user has to do, with the command or link that does it."""

    kind: str
    text: str
    command: str


class WatchFields(TypedDict):
    slug: str
    number: int
    url: str
    active: bool
    fix: bool
    error: str | None
    wakes: int
    hold: str | None


class WatchView(WatchFields):
    summary: str
    next_read: str | None
    # As last read
    last_read: str | None
    state: str | None
    head: str | None
    checks: str | None
    approved: bool | None
    ready: bool | None
    attention: list[str]
    for_person: list[str]


class PullView(TypedDict):
    number: int | None
    url: str | None


class PhaseView(TypedDict):
    status: str
    starts: int
    started: str | None
    finished: str | None


class ChangeFields(TypedDict):
    base: str
    head: str
    tree: str


class AnswerFields(TypedDict):
    id: int
    text: str
    answer: str | None
    is_relayed: bool


class QuestionFields(AnswerFields):
    kind: str
    asked: str
    phase: str | None
    is_sent_back: bool
    is_approved: bool
    is_from_session: bool
    shown: dict[str, str] | None
    gate: str | None
    change: ChangeFields | None


class QuestionView(QuestionFields):
    command: str


class AdoptedView(TypedDict):
    skipped: list[str]
    strangers: list[str]
    only_watches: bool


class ChoiceView(TypedDict):
    model: str | None
    effort: str | None
    arguments: list[str] | None


class BudgetView(TypedDict):
    amount: float
    unit: str


class ManifestFields(TypedDict):
    slug: str
    title: str
    workflow: str
    status: str
    created: str
    updated: str
    archived: str | None
    issue: str | None
    parent: str | None
    repo: str
    branch: str
    remote_branch: str | None
    base_branch: str
    start_sha: str
    worktree: str
    subfolder: str | None
    port: int | None
    set_up: bool
    unready: str | None
    agent: str
    pause_after: list[str]
    hold: str | None
    adopted: AdoptedView | None
    choices: dict[str, ChoiceView]
    budget: BudgetView | None


class ProjectView(ManifestFields):
    dir: str
    # Who works on it
    session: str
    launched: bool
    unread: int
    wake_pending: str | None
    activity: Json | None
    checking: Json | None
    # How far it has come
    phase: str | None
    phases: dict[str, PhaseView]
    deferred: bool
    has_merged: bool
    pr: PullView | None
    watch: WatchView | None
    conflicts: list[Json]
    questions: list[QuestionView]
    waiting: list[Need]


class AmendmentView(TypedDict):
    id: str
    text: str
    time: str
    is_relayed: bool


class ChangeView(TypedDict):
    base: str
    head: str
    tree: str  # with what is not committed
    is_past: bool  # it has merged or was archived, and is shown as it stood
    commits: list[Json]
    files: list[Json]
    uncommitted: list[str]
    unpushed: list[Json]
    checks: list[Json]
    dropped_checks: list[Json]
    checks_to_keep: str | None  # an offer to the person
    review: Json | None
    proof: "ProofView | None"
    waivers: list[Json]
    answers: list[Json]
    amendments: list[AmendmentView]
