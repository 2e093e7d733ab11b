"""Projects as plain data, for `--json` and for people. The list and the detail are the same view."""

from contextlib import suppress
from dataclasses import dataclass, field

from relay_cli.config.models import fields_of
from relay_cli.errors import RelayError
from relay_cli.git import rebases
from relay_cli.mail import mailbox
from relay_cli.projects import activity, catalog, check_status, known_conflicts, parents, questions, watches
from relay_cli.projects.records import Project, State
from relay_cli.projects.watches import Watch
from relay_cli.sessions import presence, registry
from relay_cli.store import locks
from relay_cli.store.clock import stamp
from relay_cli.text import counted, listed
from relay_cli.views.model import (
    Json,
    ManifestFields,
    Need,
    PhaseView,
    ProjectView,
    PullView,
    QuestionFields,
    WatchFields,
    WatchView,
)


@dataclass
class Listing:
    active: list[ProjectView] = field(default_factory=list)
    archived: list[ProjectView] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Index:
    """Which projects have a session, mail, a watch, a check or a run: listed once, not looked up for each."""

    live: set[str]
    mail: set[str]
    watched: set[str]
    checking: set[str]
    conflicts: dict[str, list[Json]]
    launched: set[str]
    busy: set[str]


def view(project: Project, state: State | None = None, index: _Index | None = None) -> ProjectView:
    manifest, slug, state = project.manifest, project.slug, state or project.state()
    seen = presence.view(slug, slug in index.live, slug in index.mail) if index else presence.view(slug)
    watch = watches.read(slug) if index is None or slug in index.watched else None
    has_merged = _has_merged(project, state, watch)
    if not has_merged:
        _mark_lapsed(project, state)
    if watch and watch.seen and watch.seen.approved and not (has_merged or watch.hold):
        watch.hold = findings_hold(project, state)
        watch.seen.ready &= not watch.hold
    doing = activity.latest(project) if slug in (index.busy if index else activity.busy()) else None
    phase = state.phase
    session = "working" if doing and seen["session"] == "gone" else seen["session"]
    return {
        **fields_of(ManifestFields, manifest),
        "dir": str(project.dir),
        "session": seen["session"],
        "launched": slug in index.launched if index else registry.was_launched(slug),
        "unread": seen["unread"],
        "wake_pending": seen["wake_pending"],
        "activity": doing,
        "checking": check_status.read(project) if index is None or slug in index.checking else None,
        "phase": phase,
        "phases": {name: fields_of(PhaseView, state.of(name)) for name in state.order},
        "deferred": state.deferred,
        "has_merged": has_merged,
        "pr": fields_of(PullView, state.pr) if state.pr and state.pr.number else None,
        "watch": watch_view(watch) if watch else None,
        "conflicts": (index.conflicts if index else known_conflicts.by_slug()).get(slug, []),
        "questions": [
            {**fields_of(QuestionFields, each), "command": questions.command(project, each, state)}
            for each in state.open_questions
        ],
        "waiting": [] if manifest.archived else _waiting(project, state, phase, session, seen["unread"], watch),
    }


def standing(view: ProjectView) -> str:
    """Say in a word where the project of a view is."""
    if view["archived"]:
        return "archived"
    if view["has_merged"]:
        return "merged"
    return "watching" if view["adopted"] and view["adopted"]["only_watches"] else view["phase"] or "done"


def adoption(view: ProjectView) -> str | None:
    """Say what it means that the project of a view was adopted, if it was."""
    if not view["adopted"]:
        return None
    watching = "only watches its pull request, and " * view["adopted"]["only_watches"]
    return f"Relay {watching}never deletes its branch"


def conflicts(projects: list[ProjectView]) -> list[str]:
    """Return each known conflict of these projects once, in words."""
    return list(dict.fromkeys(each["text"] for view in projects for each in view["conflicts"]))


def findings_hold(project: Project, state: State) -> str | None:
    """Say which findings of Relay's own review stand against a merge, unless a person has waived the review."""
    if project.is_archived or not state.evidence.last_reviewed:
        return None
    from relay_cli.evidence import review_file
    from relay_cli.findings.model import blockers
    from relay_cli.projects import workspace
    from relay_cli.workflow import phases, waivers  # with every gate, and `relay status` may need none

    with suppress(RelayError):
        ids = [finding.id for finding in blockers(review_file.written_findings(project))]
        if ids and not waivers.find(project, state, phases.get(project, "review"), workspace.change(project)):
            return f"{counted(len(ids), 'open finding')} ({listed(ids)})"
    return None


def _has_merged(project: Project, state: State, watch: Watch | None) -> bool:
    """Whether the forge has said so, or else git, of a project that had finished."""
    if watch and watch.seen and watch.seen.state == "merged":
        return project.is_archived or not _has_later_commits(project, state, watch.seen.head)
    if not state.evidence.changes() or state.phase:
        return False
    if project.is_archived:
        return bool(project.manifest.saved and project.manifest.saved.branch_is_spent)
    from relay_cli.views import history

    with suppress(RelayError):
        return history.has_merged(project, history.change(project, state))
    return False


def _has_later_commits(project: Project, state: State, merged_head: str) -> bool:
    """Whether the branch has gone on since its last push, with work that the merge did not take."""
    from relay_cli.views import history

    with suppress(RelayError):
        made = history.change(project, state)
        if state.published and made.head not in (made.base, merged_head, state.published.head):
            return not history.has_merged(project, made)
    return False


def _mark_lapsed(project: Project, state: State) -> None:
    """Mark as pending, in this copy of the state, each phase whose evidence no longer holds."""
    if project.is_archived or not state.evidence.changes():
        return
    from relay_cli.workflow import transitions  # which loads every gate, and `relay status` may need none

    with suppress(RelayError):  # a broken repository or `.relay.toml` must not hide the project
        for phase in transitions.lapsed(project, state):
            state.of(phase).status = "pending"


def watch_view(watch: Watch) -> WatchView:
    seen = watch.seen
    return {
        **fields_of(WatchFields, watch),
        "summary": watches.summary(watch),
        "next_read": stamp(watch.next_read) if watch.active and watch.next_read else None,
        "last_read": seen.time if seen else None,
        "state": seen.state if seen else None,
        "head": seen.head if seen else None,
        "checks": seen.checks if seen else None,
        "approved": seen.approved if seen else None,
        "ready": seen.ready if seen else None,
        "attention": seen.attention if seen else [],
        "for_person": seen.for_person if seen else [],
    }


def listing(statuses: tuple[str, ...] = catalog.STATUSES) -> Listing:
    found = Listing()
    index = _Index(
        registry.live(),
        set(mailbox.addresses()),
        set(watches.slugs()),
        set(check_status.slugs()),
        known_conflicts.by_slug(),
        registry.launched(),
        activity.busy(),
    )
    for name in statuses:
        folder, views = catalog.status_dir(name), getattr(found, name)
        for slug in catalog.slugs(name):
            try:
                views.append(view(catalog.load(folder / slug), index=index))
            except (RelayError, OSError) as error:
                if (folder / slug).exists():  # else it was archived just now
                    found.damaged.append(str(error))
    return found


def _waiting(
    project: Project, state: State, phase: str | None, session: str, unread: int, watch: Watch | None
) -> list[Need]:
    """Return what the user has to do for the project to move, each with its command or link."""
    slug, owner = project.slug, project.manifest.owner
    has_lead = project.manifest.questions_to and registry.is_live(project.manifest.questions_to)
    asked = [question for question in state.open_questions if question.kind in questions.SPENDING or not has_lead]
    needs = [("question", question.text, questions.command(project, question, state)) for question in asked]
    if session == "gone" and rebases.in_progress(project.manifest.worktree):
        way = parents.of(project).rebase_command(project)
        needs.append(
            (
                "rebase",
                f"its worktree is in the middle of a rebase. To give that up: {way} --abort",
                f"{way} --continue",
            )
        )
    if session == "dialog":
        needs.append(("dialog", f"its agent is {presence.dialog(slug)}", f"relay attach {slug}"))
    if session == "idle" and (limit := presence.limit(slug)):
        needs.append(("limit", f"its agent waits for {limit}, and is woken then", "relay limits"))
    stop = state.stopped if phase or unread else None  # with nothing left to do, it no longer matters
    if stop and stop.phase == phase and session == "gone" and not needs:
        needs.append((stop.kind, stop.text, stop.command))
    unattended = not (needs or (registry.is_live(owner) if owner else session != "gone"))
    if watch and watch.seen and watch.seen.state == "merged":
        without = ", without a change that was asked for" * bool(state.hold)
        needs.append(
            ("merged", f"#{watch.number} has merged{without}", parents.of(project).command_after_merge(project))
        )
    elif watch and watch.active:
        needs += _pull_request_needs(watch, owner or slug, unattended)
    if unread and not phase and unattended and not needs:
        needs.append(
            ("attention", f"its agent has not dealt with {counted(unread, 'message')}", f"relay resume {slug}")
        )
    only_watches = project.manifest.adopted and project.manifest.adopted.only_watches
    if phase and unattended and session == "gone" and all(need[0] == "hold" for need in needs) and not only_watches:
        needs.append(("stopped", "no agent is running", f"relay resume {slug}"))
    return [Need(kind=kind, text=text, command=command) for kind, text, command in needs]


def _pull_request_needs(watch: Watch, address: str, unattended: bool) -> list[tuple[str, str, str]]:
    seen, name, restart, needs = watch.seen, f"#{watch.number}", f"relay pr watch start {watch.slug}", []
    if watch.error:
        needs.append(("stuck", f"{name} cannot be read: {watch.error}", restart))
    elif not locks.is_held(watches.process_lock()):
        needs.append(("stuck", "the watcher is not running", restart))
    if seen and seen.attention and unattended:
        needs.append(("attention", f"{name}: {'; '.join(seen.attention[:3])}", f"relay resume {address}"))
    if seen and seen.for_person:
        needs.append(("feedback", f"{name}: {'; '.join(seen.for_person[:3])}", f"relay pr watch digest {watch.slug}"))
    if watch.hold and seen and seen.state == "open":
        needs.append(("hold", f"hold the merge of {name}: {watch.hold}", f"relay status {watch.slug}"))
    elif seen and seen.ready:
        needs.append(("ready", f"{name} is {watches.good_news(seen.checks)}", watch.url))
    return needs
