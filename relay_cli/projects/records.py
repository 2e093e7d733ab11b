"""What a project keeps on disk: `manifest.json` says what it is, `state.json` how far it has come."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from relay_cli.config import workflows
from relay_cli.config.choices import Choice
from relay_cli.config.models import Record, upgraded_by
from relay_cli.config.own_phases import OwnPhase
from relay_cli.errors import RelayError
from relay_cli.findings.model import Finding, SeenFinding
from relay_cli.findings.reproductions import Reproduction
from relay_cli.git import remotes
from relay_cli.git.changes import Change
from relay_cli.git.remotes import Remotes
from relay_cli.projects import upgrade
from relay_cli.proof.reasons import Explanation, Pairing
from relay_cli.store import files, logs, records
from relay_cli.store.clock import stamp
from relay_cli.store.records import Damaged
from relay_cli.text import dollars

if TYPE_CHECKING:
    from relay_cli.forges.model import Destination

REPAIR = "relay doctor --fix"
QuestionKind = Literal["ask", "pause", "rounds", "base", "wakes", "budget", "approval", "doubt", "challenge", "network"]
StopKind = Literal["failed", "limit"]
WITHDRAWN = "(No longer asked.)"  # in place of an answer
REQUIREMENTS = ("task.md", "requirements.md")


class Saved(Record):
    """The commits that hold what an archived project's worktree did; see `git.snapshots`."""

    ref: str
    files: str
    index: str
    head: str
    tip: str
    branch_is_spent: bool  # it has merged, or never had a commit
    overlooked: dict[str, str] = Field(default_factory=dict)


class Budget(Record):
    amount: float
    unit: Literal["usd", "tokens"]

    def __str__(self) -> str:
        if self.unit == "tokens":
            return f"{self.amount:,.0f} tokens"
        return dollars(self.amount)


class Adopted(Record):
    """What is known of a branch that existed before its project. Relay never deletes it."""

    home: str  # where Relay's own worktree goes. Any other checkout of the branch is the user's
    skipped: list[str] = Field(default_factory=list)  # the phases that were done by hand
    strangers: list[str] = Field(default_factory=list)  # whose work it holds, until the user agrees to run that
    only_watches: bool = False


class Manifest(Record):
    _upgrade = upgraded_by(upgrade.manifest)

    slug: str
    title: str = ""
    repo: str
    branch: str
    agent: str = "claude"
    choices: dict[str, Choice] = Field(default_factory=dict)  # by agent, since a model's name suits only one
    wait: bool | None = None  # for a usage limit to reset, if the user has said
    budget: Budget | None = None
    base_branch: str = "main"
    start_sha: str = ""
    worktree: str = ""
    worktree_id: str | None = None  # git's name for the worktree, once that differs from its folder's
    remote_branch: str | None = None  # the pull request's, once the local branch has been renamed
    subfolder: str | None = None  # where in the repository the user was when they gave the task
    status: str = "active"  # creating, active, archiving or archived
    workflow: str = workflows.DEFAULT
    order: list[str] | None = None  # of the phases, if the repository defined the workflow
    own_phases: dict[str, OwnPhase] = Field(default_factory=dict)  # as the repository defined them at the start
    created: str = ""
    updated: str = ""
    archived: str | None = None
    trunk: str = ""  # the default branch, whose settings hold whatever the base is
    opens_in: str | None = None  # the repository that its pull request was bound for at creation
    port: int | None = None
    issue: str | None = None  # the URL of the issue that the pull request closes
    pause_after: list[str] = Field(default_factory=list)
    set_up: bool = True  # false while the worktree's set-up commands are still to run
    unready: str | None = None  # why they have not, and how to mend that
    # Set by the feature that made the project, which may add keys of its own; see `parents`
    parent: str | None = None
    background: str | None = None  # for every brief
    owner: str | None = None  # the address to wake for its pull request, when that is not its own session
    questions_to: str | None = None  # the address that gets its questions, in place of the user
    hold: str | None = None  # why its pull request may not open yet
    sections: dict[str, str] = Field(default_factory=dict)  # for the pull request's body
    saved: Saved | None = None
    adopted: Adopted | None = None


class PhaseState(Record):
    status: str = "pending"  # pending, in-progress or done
    starts: int = 0
    started: str | None = None
    finished: str | None = None


class PullRef(Record):
    number: int | None = None
    url: str | None = None


class Question(Record):
    """What a project waits on. An agent asks; Relay raises the other kinds."""

    _upgrade = upgraded_by(upgrade.question)

    id: int
    kind: QuestionKind = "ask"
    text: str
    asked: str
    answer: str | None = None
    phase: str | None = None  # the one that feedback goes back to, if this asks for a go-ahead
    is_sent_back: bool = False  # the answer was feedback, not a go-ahead
    is_approved: bool = False
    is_from_session: bool = False  # an agent's command raised it, and that agent may still be at work
    is_relayed: bool = False  # an agent recorded the answer
    shown: dict[str, str] | None = None  # what a go-ahead is for; see `approvals`
    gate: str | None = None  # the phase that asks for an approval
    change: Change | None = None  # and what it is of


class Amendment(Record):
    """A change that the person made to the requirements. Its id is also that of a criterion."""

    id: str
    text: str
    time: str
    is_relayed: bool = False  # an agent recorded it
    is_briefed: bool = False  # whoever writes the code has been shown it


class CheckResult(Record):
    run: str
    tree: str
    passed: bool
    outcome: str  # "passed", "failed with exit code 2", "timed out after 60 s", "could not run: ..."
    attempts: int  # those that ran
    seconds: float
    log: str
    remedy: str | None = None  # set when it could not run
    counts: dict[str, int] | None = None  # of tests passed, failed and skipped, where the runner reported them
    failing: list[str] = Field(default_factory=list)
    is_local: bool = False  # the changed code is known to have come from the checkout that it ran in
    on_base: bool = False
    advice: str | None = None  # how to mend what a linter found
    is_excused: bool = False  # a detected linter or migrations that cannot be checked here, whatever the change

    @property
    def failed(self) -> bool:
        return not (self.lets_pass or self.remedy)

    @property
    def lets_pass(self) -> bool:
        return self.passed or self.is_excused


class ReviewRecord(Record):
    change: Change
    findings: list[Finding]
    requirements: str | None = None  # a hash of what the change was held to
    agent: str | None = None  # set when Relay itself ran the reviewer
    explained: dict[str, str] | None = None  # the explanations of doubts that the reviewer could see
    pairings: dict[str, Pairing] = Field(default_factory=dict)  # by the criterion's number


class Waiver(Record):
    phase: str
    reason: str
    change: Change
    requirements: str | None = None
    time: str


class Evidence(Record):
    _upgrade = upgraded_by(upgrade.evidence)

    checks: list[CheckResult] = Field(default_factory=list)
    named_checks: list[str] = Field(default_factory=list)
    had_checks: list[str] = Field(default_factory=list)  # every one that has been due
    withdrawn_checks: list[str] = Field(default_factory=list)
    replaced_checks: dict[str, str] = Field(default_factory=dict)  # detected ones, with why each could not run
    redirect: dict[str, str] = Field(default_factory=dict)  # the variables that make checks load this worktree's code
    no_checks_reason: str | None = None
    validated: Change | None = None
    review: ReviewRecord | None = None  # the one that passed
    review_run: ReviewRecord | None = None  # the last one that Relay ran
    last_reviewed: Change | None = None
    seen_open: dict[str, SeenFinding] = Field(default_factory=dict)  # every finding that Relay has seen
    reproductions: dict[str, Reproduction] = Field(default_factory=dict)  # by the finding's id
    replacements: dict[str, list[str | None]] = Field(default_factory=dict)  # the commands as a reviewer left them
    unsettled: dict[str, str] = Field(default_factory=dict)  # those that have blocked since a review last passed
    rounds: dict[str, list[str]] = Field(default_factory=dict)  # in which each matter held the project up
    waivers: list[Waiver] = Field(default_factory=list)
    authors: list[str] = Field(default_factory=list)
    explanations: dict[str, Explanation] = Field(default_factory=dict)  # by the doubt's id
    gates: dict[str, Change] = Field(default_factory=dict)  # what each of the repository's own last held for

    def changes(self) -> list[Change]:
        """Return each change for which a gate has held or been waived."""
        known = (self.review.change if self.review else None, self.validated, *self.gates.values())
        return [*filter(None, known), *(waiver.change for waiver in self.waivers)]


class Published(Record):
    """What Relay last sent, which tells a person's edits on GitHub from its own text."""

    head: str
    base: str | None = None  # the commit after which those pushed are its own
    title: str
    description: str
    evidence: str
    amendments: int = 0  # how many of them it meets


class Stop(Record):
    """Why a headless run last stopped short."""

    kind: StopKind
    phase: str | None  # the one that was due
    text: str
    command: str


class State(Record):
    order: list[str]
    phases: dict[str, PhaseState] = Field(default_factory=dict)
    pr: PullRef | None = None
    evidence: Evidence = Field(default_factory=Evidence)
    questions: list[Question] = Field(default_factory=list)
    amendments: list[Amendment] = Field(default_factory=list)
    rework: str | None = None  # why the project went back to implement
    published: Published | None = None
    sent_texts: list[str] = Field(default_factory=list)  # hashes of titles and descriptions that GitHub may hold
    uploaded: dict[str, str] = Field(default_factory=dict)  # the forge's address of each picture, by its name
    deferred: bool = False  # it is ready to publish, and has to wait for its turn
    stopped: Stop | None = None

    @property
    def phase(self) -> str | None:
        return workflows.next_phase(self.order, {name: phase.status for name, phase in self.phases.items()})

    @property
    def unpublished_amendments(self) -> list[Amendment]:
        return self.amendments[self.published.amendments if self.published else 0 :]

    @property
    def hold(self) -> str | None:
        """Why the pull request should not be merged as it is."""
        return "a requested change is under way" if self.published and self.unpublished_amendments else None

    @property
    def open_questions(self) -> list[Question]:
        return [question for question in self.questions if question.answer is None]

    @property
    def answered(self) -> list[Question]:
        return [question for question in self.questions if question.answer not in (None, WITHDRAWN)]

    def of(self, phase: str) -> PhaseState:
        if phase not in self.phases:
            self.phases[phase] = PhaseState()
        return self.phases[phase]


def read_record(folder: Path, name: str, model: type[records.M]) -> records.M | None:
    try:
        return records.read(f"{folder}/{name}", model)
    except Damaged as error:
        raise Damaged(error.message, REPAIR) from None


@dataclass
class Project:
    dir: Path
    manifest: Manifest
    shares_remotes_with: "Project | None" = None  # one of the same repository, which reads them once for both

    @property
    def slug(self) -> str:
        return self.manifest.slug

    @property
    def repo(self) -> Path:
        return Path(self.manifest.repo)

    @property
    def worktree(self) -> Path:
        return Path(self.manifest.worktree)

    @cached_property
    def remotes(self) -> Remotes:
        return self.shares_remotes_with.remotes if self.shares_remotes_with else remotes.choose(self.repo)

    @cached_property
    def destination(self) -> "Destination | None":
        """Where its remotes would have a pull request open. None for plain git."""
        from relay_cli.forges.remotes import destination  # which loads every forge, and `relay status` needs none

        return (
            self.shares_remotes_with.destination if self.shares_remotes_with else destination(self.repo, self.remotes)
        )

    @property
    def is_in_users_checkout(self) -> bool:
        """Whether the worktree is the user's own, which Relay neither prepares nor removes."""
        return self.manifest.adopted is not None and self.manifest.worktree != self.manifest.adopted.home

    @property
    def strangers(self) -> list[str]:
        """The other people whose work its branch holds, until the user agrees to run that."""
        return self.manifest.adopted.strangers if self.manifest.adopted else []

    @property
    def remote_branch(self) -> str:
        return self.manifest.remote_branch or self.manifest.branch

    @property
    def is_archived(self) -> bool:
        return self.dir.parent.name == "archived"

    def text(self, name: str) -> str:
        """Return one of the project's documents; empty if nobody has written it."""
        return (files.read_text(self.dir / name) or "").strip()

    def require_text(self, name: str) -> str:
        if not (text := self.text(name)):
            raise RelayError(f"{self.dir / name} is missing or empty")
        return text

    def requirements(self) -> str:
        """Return a hash of the words in the task and the requirements."""
        words = " ".join(word for name in REQUIREMENTS for word in self.text(name).split())
        return hashlib.sha256(words.encode(errors="replace")).hexdigest()[:16]

    def has_new_requirements(self, earlier: str | None) -> bool:
        return earlier is not None and earlier != self.requirements()

    def task(self) -> str:
        return self.text("task.md").removeprefix("# Task\n").strip()

    def state(self) -> State:
        return read_record(self.dir, "state.json", State) or self._state_with_no_file()

    def _state_with_no_file(self) -> State:
        if (self.dir / "events.jsonl").exists():  # with no log either, nothing has happened yet
            raise Damaged(f"{self.dir}/state.json is missing", REPAIR)
        return self.first_state()

    def first_state(self) -> State:
        order = self.manifest.order or workflows.of_project(self.manifest.workflow).phases
        skipped = self.manifest.adopted.skipped if self.manifest.adopted else ()
        phases = {name: PhaseState(status="skipped" if name in skipped else "pending") for name in order}
        return State(order=list(order), phases=phases)

    @contextmanager
    def edit(self) -> Iterator[State]:
        self._still_here()
        path = self.dir / "state.json"
        with records.update(path, State, None if path.exists() else self._state_with_no_file()) as state:
            yield state

    @contextmanager
    def edit_manifest(self) -> Iterator[Manifest]:
        self._still_here()
        with records.update(self.dir / "manifest.json", Manifest) as manifest:
            yield manifest
            manifest.updated = stamp()
        self.manifest = manifest

    def log(self, event: str, text: str, **details: object) -> None:
        """Add a line to the project's timeline. No gate reads it, so it need not outlast a power cut."""
        if not (self.dir / "state.json").exists() and not (self.dir / "events.jsonl").exists():
            records.write(self.dir / "state.json", self.first_state())
        logs.append(
            self.dir / "events.jsonl", {"event": event, "text": text, "at": time.time(), **details}, durable=False
        )

    def timeline(self) -> list[dict[str, Any]]:
        return logs.read(self.dir / "events.jsonl") or [
            {"time": self.manifest.created, "event": "created", "text": "created"}
        ]

    def _still_here(self) -> None:
        if not self.dir.is_dir():
            raise RelayError(f"{self.slug} was archived meanwhile", f"relay restore {self.slug}")
