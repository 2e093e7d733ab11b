"""Move each layer onto the one below, with only its own commits. Nothing here touches the remote."""

from collections.abc import Callable
from dataclasses import dataclass

from relay_cli import agents
from relay_cli.agents import skills
from relay_cli.checkouts.consent import nobody_to_ask
from relay_cli.errors import RelayError
from relay_cli.git import changes, rebases, repository, snapshots, worktrees
from relay_cli.git.repository import is_ancestor, tip_of
from relay_cli.git.run import git
from relay_cli.projects import access, catalog, watches, workspace
from relay_cli.projects.records import Project
from relay_cli.pulls import rebasing
from relay_cli.sessions import presence
from relay_cli.stacks import lineage
from relay_cli.stacks.layers import continue_or_abort
from relay_cli.stacks.parent import stacked_on
from relay_cli.stacks.records import Move, Position, Stack
from relay_cli.stacks.survey import Survey
from relay_cli.store import caller
from relay_cli.text import Progress, listed, silent
from relay_cli.workflow import transitions


class RebaseConflict(RelayError):
    def __init__(self, stack: Stack, layer: Project, files: list[str]) -> None:
        skill = skills.path(agents.get(layer.manifest.agent), "rebase")
        super().__init__(
            f"{layer.slug} conflicts in {listed(files)}. Resolve that in {layer.worktree} as {skill} says",
            continue_or_abort(stack),
        )
        self.layer = layer


@dataclass(frozen=True)
class _Job:
    stack: Stack
    lock: int
    report: Progress


def run(
    stack: Stack, found: Survey, lock: int, report: Progress, onto_newest: bool, on_move: Callable[[str], object]
) -> dict[str, str]:
    """Rebase each layer onto the one below. Returns the layers that were left alone, each with the reason."""
    job, repo, layers = _Job(stack, lock, report), stack.project.repo, stack.open_layers()
    left: dict[str, str] = {}
    tips = repository.refs(repo, *(f"refs/heads/{layer.manifest.branch}" for layer in layers))
    onto, below_pushed, reordered = found.base_tip, None, stack.read().reordered
    lower_tips = lineage.tips_below(stack, found)
    onto_newest = onto_newest or _is_overtaken(stack, tips, found.base_tip)
    for layer in layers:
        branch, is_lowest = layer.manifest.branch, layer is layers[0]
        if (tip := tips.get(f"refs/heads/{branch}")) is None:
            raise RelayError(f"the branch of {layer.slug} is gone", f"relay resume {layer.slug}")
        if stuck := next((slug for slug in left if slug in reordered), None):  # it may still hold this one's commits
            left[layer.slug] = f"{stuck} has to move first"
            continue
        if layer.manifest.adopted and not worktrees.is_whole(layer.worktree):  # the user's checkout has left it
            workspace.ensure(layer, report, nobody_to_ask)
        # After a change of order, the branches below may hold the layer's own commits.
        bases = [found.base_tip] if layer.slug in reordered else [onto, below_pushed, found.base_tip]
        theirs = found.pushed.get(layer.remote_branch)
        is_foreign = theirs not in (None, tip) and rebasing.is_foreign(layer, str(theirs))
        since = lineage.since(layer, tip, bases, lower_tips.get(layer.slug, []))
        if is_foreign or _needs_move(layer, tip, since, onto, is_lowest and not onto_newest):
            if why := _users_own(layer) or busy(layer):
                left[layer.slug] = why
            else:
                if is_foreign and theirs:
                    move = Move(slug=layer.slug, tip=tip, onto=theirs, is_take_in=True)
                    tip = _rebase(job, layer, move, rebasing.unpushed_since(layer, theirs))
                    report(f"{layer.slug}: took in the commits on its remote branch")
                    since = lineage.since(layer, tip, bases, lower_tips.get(layer.slug, []))
                if _needs_move(layer, tip, since, onto, is_lowest and not onto_newest):
                    tip, since = _rebase(job, layer, Move(slug=layer.slug, tip=tip, onto=onto), since), onto
                    on_move(layer.slug)
                    report(f"{layer.slug}: moved onto {stacked_on(layer) or stack.base}")
        if since != layer.manifest.start_sha and is_ancestor(repo, since, tip):
            _set_start(layer, since)
        onto, below_pushed = tip, theirs
    with stack.edit() as record:
        record.before, record.order_before = {}, []
        record.reordered = [slug for slug in reordered if slug in left]
    return left


def end_last_rebase(stack: Stack, go_on: bool, report: Progress) -> None:
    """Deal with the rebase that the last sync began, whether it stopped at a conflict or was killed."""
    if (move := stack.read().move) is None:
        return
    layer = catalog.get(move.slug)
    if rebases.in_progress(layer.worktree):
        if not (move.conflicts or rebases.has_later_work(layer.worktree)):
            rebases.undo(layer.worktree, layer.manifest.branch, silent)
        elif not (move.conflicts or go_on):
            raise RelayError(
                f"{layer.worktree} is in a rebase that was cut short, and has been worked in since",
                continue_or_abort(stack, "to give it up and save that work under a ref"),
            )
        elif not (go_on and _proceed(layer, report)):
            raise _stop(stack, layer, move)
    tip = _tip(layer)  # a person may have finished the rebase, or given it up
    _finish(stack, layer, move, has_moved=tip != move.tip and is_ancestor(layer.repo, move.onto, tip))


def abort(stack: Stack, report: Progress) -> None:
    """Put every branch back where it was before the sync that stopped."""
    record = stack.read()
    if not record.before:
        raise RelayError(f"no sync of {stack.slug} has stopped halfway")
    for slug, position in record.before.items():
        layer = catalog.get(slug)
        if why := _users_own(layer):
            raise RelayError(f"{slug} cannot be put back: {why}")
        rebases.undo(layer.worktree, layer.manifest.branch, report)
        if repository.current_branch(layer.worktree) != layer.manifest.branch:
            raise RelayError(f"{layer.worktree} has left its branch", f"git switch {layer.manifest.branch}")
        left = _tip(layer)
        git(layer.worktree, "reset", "--quiet", "--keep", position.tip)  # which refuses to lose uncommitted work
        _set_start(layer, position.start_sha)
        kept = ""
        if left != position.tip:  # somebody may have committed on it since the sync stopped
            kept = f"; where it stood is saved as {snapshots.save_commit(layer.repo, layer.manifest.branch, left)}"
        report(f"{slug}: back at {position.tip[:10]}{kept}")
    if record.order_before:
        present = stack.parts()
        stack.set_parts({slug: present[slug] for slug in record.order_before} | present, "put the layers back in order")
    with stack.edit() as edited:
        edited.before, edited.move, edited.order_before = {}, None, []


def _users_own(layer: Project) -> str | None:
    why = f"it is checked out in {layer.worktree}, where Relay moves nothing; switch that to another branch"
    return why if layer.is_in_users_checkout else None


def busy(layer: Project) -> str | None:
    """Return why a layer's worktree must not be touched now."""
    state = presence.state(layer.slug)
    if state not in ("gone", "idle") and caller.session() != layer.slug:
        return "its agent is working"
    if not worktrees.is_whole(layer.worktree):
        return f"its worktree is missing; run: relay resume {layer.slug}"
    if rebases.in_progress(layer.worktree):
        return "it is in the middle of a rebase"
    if repository.current_branch(layer.worktree) != layer.manifest.branch:
        return "its worktree is not on its branch"
    dirty = worktrees.uncommitted(layer.worktree)
    return f"it has uncommitted work: {listed(dirty)}" if dirty else None


def _is_overtaken(stack: Stack, tips: dict[str, str], base_tip: str) -> bool:
    """Return whether a layer holds commits of the base that the lowest lacks. Its code may need them."""
    ordered = [tips.get(f"refs/heads/{layer.manifest.branch}") for layer in stack.open_layers()]
    if len(present := list(filter(None, ordered))) < 2:
        return False
    repo = stack.project.repo
    return not is_ancestor(repo, changes.of(repo, base_tip, *present[1:]).base, present[0])


def _needs_move(layer: Project, tip: str, since: str, onto: str, may_lag: bool) -> bool:
    """Return whether a layer has to be rebased.

    Once published, the lowest layer may lag behind the base: moving it would run CI again, and may cost its approvals.
    """
    if since == onto:
        return False
    if not (may_lag and layer.state().published and is_ancestor(layer.repo, since, onto)):
        return True
    watch = watches.read(layer.slug)
    is_blocked = watch is not None and watch.seen is not None and watch.seen.is_behind and watch.seen.head == tip
    change = changes.Change(since, tip, repository.tree_of(layer.repo, tip))
    return is_blocked or changes.replay(layer.repo, change, onto) is None


def _proceed(layer: Project, report: Progress) -> bool:
    with access.hooks_confined(layer):
        return rebases.proceed(layer.worktree, report)


def _rebase(job: _Job, layer: Project, move: Move, since: str) -> str:
    transitions.remember(layer)  # a review names only its head, and what that changed cannot be told once it has moved
    with job.stack.edit() as record:
        record.before.setdefault(layer.slug, Position(tip=move.tip, start_sha=layer.manifest.start_sha))
        record.move = move
    replay = rebases.take_in if move.is_take_in else rebases.onto
    with access.hooks_confined(layer):
        is_done = replay(layer.worktree, move.onto, since, job.report, holding=job.lock)
    if not is_done:
        raise _stop(job.stack, layer, move)
    _finish(job.stack, layer, move, has_moved=True)
    return _tip(layer)


def _finish(stack: Stack, layer: Project, move: Move, has_moved: bool) -> None:
    if has_moved and not move.is_take_in:
        _set_start(layer, move.onto)
    with stack.edit() as record:
        record.move = None


def _tip(layer: Project) -> str:
    return tip_of(layer.repo, layer.manifest.branch) or ""


def _stop(stack: Stack, layer: Project, move: Move) -> RebaseConflict:
    move.conflicts = rebases.conflicts(layer.worktree) or move.conflicts
    with stack.edit() as record:
        record.move = move
    return RebaseConflict(stack, layer, move.conflicts)


def _set_start(layer: Project, commit: str) -> None:
    with layer.edit_manifest() as manifest:
        manifest.start_sha = commit
