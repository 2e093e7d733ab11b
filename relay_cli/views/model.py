"""The keys that a project's view publishes."""

from typing import Any, TypedDict

Json = dict[str, Any]


class Need(TypedDict):
    """Something that the user has to do, with the command or link that does it."""

    kind: str
    text: str
    command: str


class ProjectView(TypedDict):
    slug: str
    title: str
    workflow: str
    status: str
    created: str
    updated: str
    archived: str | None
    issue: str | None
    parent: str | None
    # Where it is
    repo: str
    branch: str
    remote_branch: str | None
    base_branch: str
    start_sha: str
    worktree: str
    subfolder: str | None
    dir: str
    port: int | None
    adopted: Json | None
    set_up: bool
    unready: str | None
    # Who works on it
    agent: str
    choices: dict[str, Json]
    budget: Json | None
    session: str
    launched: bool
    unread: int
    wake_pending: str | None
    activity: Json | None
    checking: Json | None
    # How far it has come
    phase: str | None
    phases: dict[str, Json]
    pause_after: list[str]
    hold: str | None
    deferred: bool
    has_merged: bool
    pr: Json | None
    watch: Json | None
    conflicts: list[Json]
    questions: list[Json]
    waiting: list[Need]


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
    proof: Json | None
    waivers: list[Json]
    answers: list[Json]
    amendments: list[Json]
