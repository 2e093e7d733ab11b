"""Make a stack right: record merges, move the layers, then retarget, check and push them."""

import time
from dataclasses import dataclass, field

from relay_cli.errors import RelayError
from relay_cli.forges.errors import BaseLocked
from relay_cli.git import repository
from relay_cli.git.run import attempt
from relay_cli.projects import checks, merged, watches
from relay_cli.projects.records import Project
from relay_cli.pulls.publish import PendingPush
from relay_cli.stacks import layers, lookahead, restack, survey
from relay_cli.stacks.parent import base_is_pushed, stacked_on
from relay_cli.stacks.records import Stack
from relay_cli.stacks.survey import Survey
from relay_cli.text import Progress
from relay_cli.workflow import publishing, transitions
from relay_cli.workflow.phase import Outdated

# Each push costs a connection, so layers go together; but the lowest must not wait for slow checks above it.
GATHER_SECONDS = 10


@dataclass
class Synced:
    pushed: list[str] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)  # layers that a later sync may manage, with the reason
    unreviewed: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    finished: bool = False


def run(
    stack: Stack, report: Progress, go_on: bool = False, onto_newest: bool = False, retry_checks: bool = True
) -> Synced:
    """Record merges, rebase the layers, and push them.

    Every layer moves before any is pushed, so that `abort` has only local branches to restore.
    """
    with stack.alone() as lock:
        _set_due(stack, True)  # until this one has got through
        restack.end_last_rebase(stack, go_on, report)
        with lookahead.running(stack) as on_move:
            found = survey.take(stack, report)
            layers.describe(stack)
            synced = Synced(left=restack.run(stack, found, lock, report, onto_newest, on_move))
            _publish(stack, found, synced, report, retry_checks)
        layers.refresh_listings(stack)
        synced.finished = bool(stack.parts()) and all(stack.parts().values())
        if synced.finished and repository.current_branch(stack.project.worktree):  # the criteria are checked there
            attempt(stack.project.worktree, "merge", "--quiet", "--ff-only", "--no-overwrite-ignore", found.base_tip)
        _set_due(stack, bool(synced.left) and not synced.failed)  # or failing checks would run at every pulse
    for slug, why in synced.left.items():
        report(f"{slug}: left alone, because {why}")
    for slug in synced.unreviewed:
        report(f"{slug}: not pushed, because its change needs a review; run: relay stack deliver {stack.slug}")
    return synced


def abort(stack: Stack, report: Progress) -> None:
    with stack.alone():
        restack.abort(stack, report)
        layers.describe(stack)
        _set_due(stack, False)


def _publish(stack: Stack, found: Survey, synced: Synced, report: Progress, retry_checks: bool) -> None:
    pushes, began, on_remote, parked = [], time.monotonic(), dict(found.pushed), []
    branches = [layer.remote_branch for layer in stack.open_layers()]
    for layer in stack.open_layers():
        if layer.slug in synced.left:
            continue
        base = layer.manifest.base_branch
        if not _can_target(layer, found, on_remote):
            parked.append(layer)
            base = found.pulls[layer.slug].base
            if base in branches[branches.index(layer.remote_branch) :]:  # which is about to hold this layer
                base = stack.base
        if not _retarget(layer, base, found, synced, report):
            continue
        if push := _prepare_push(layer, found, synced, report, retry_checks):
            pushes.append(push)
            found.pushed[layer.remote_branch] = push.sent.head  # as far as the layer above need know
        if time.monotonic() - began > GATHER_SECONDS:
            _send(pushes, synced, report)
            pushes, began = [], time.monotonic()
    _send(pushes, synced, report)
    for layer in parked:
        if _can_target(layer, found, found.pushed):
            _retarget(layer, layer.manifest.base_branch, found, synced, report)
        else:
            synced.left.setdefault(layer.slug, f"{stacked_on(layer)} is not pushed yet")


def _can_target(layer: Project, found: Survey, pushed: dict[str, str]) -> bool:
    """Return whether the layer's pull request can have its base now. A base that holds its head counts as a merge."""
    pull, base = found.pulls.get(layer.slug), layer.manifest.base_branch
    if not (pull and pull.base != base and stacked_on(layer)):
        return True
    head = pushed.get(layer.remote_branch, pull.head_sha)
    return base in pushed and not repository.is_ancestor(layer.repo, head, pushed[base])


def _retarget(layer: Project, base: str, found: Survey, synced: Synced, report: Progress) -> bool:
    """Give the layer's pull request this base. False if the forge will not have that now."""
    if not ((pull := found.pulls.get(layer.slug)) and found.target and pull.base != base):
        return True
    try:
        found.update_pull(layer.slug, base=base)
    except BaseLocked as error:  # pushed now, it would show the wrong commits
        synced.left[layer.slug] = error.message
        return False
    report(f"{layer.slug}: retargeted to {base}")
    if watch := watches.read(layer.slug):  # it may be the lowest now
        watches.start(watch)
    return True


def _prepare_push(
    layer: Project, found: Survey, synced: Synced, report: Progress, retry_checks: bool
) -> PendingPush | None:
    """Put a layer through its gates, if it has something to push or a pull request to open."""
    state, manifest = layer.state(), layer.manifest
    if not (state.published or (state.deferred and not manifest.hold)):
        return None
    tip = merged.branch_tip(layer)
    is_there = found.pushed.get(layer.remote_branch) == tip or layer.remotes.push is None
    if state.published and state.published.head == tip and is_there and (state.pr or not found.target):
        return None
    has_base = found.pushed.get(manifest.base_branch) == manifest.start_sha or base_is_pushed(layer)
    if why := restack.busy(layer) if has_base else f"{stacked_on(layer)} is not pushed yet":
        synced.left[layer.slug] = why
    elif not retry_checks and tip and (failures := _known_failures(layer, tip)):
        synced.failed[layer.slug] = failures
    else:
        try:
            if not transitions.recheck(layer, report):
                publishing.pass_gates(layer, report)
            return publishing.prepare(layer)
        except Outdated:
            synced.unreviewed.append(layer.slug)
        except RelayError as error:
            synced.failed[layer.slug] = error.message
    return None


def _send(pushes: list[PendingPush], synced: Synced, report: Progress) -> None:
    for push, opened in zip(pushes, publishing.send_together(pushes, report), strict=True):
        if opened.pushed:
            synced.pushed.append(push.project.slug)
        if opened.url:  # without GitHub, publishing has said how it went
            report(f"{push.project.slug}: pushed to {opened.url}")


def _known_failures(layer: Project, tip: str) -> str:
    """Return the recorded failures of this very tree, if any.

    Polling must not run those checks again at every pulse.
    """
    state, tree = layer.state(), repository.tree_of(layer.repo, tip)
    if state.of("validate").status == "done":  # waived, or not yet tried since it moved
        return ""
    results = (checks.result_of(state, entry.run, tree) for entry in checks.not_passed(layer, tree))
    return checks.failure_report([result for result in results if result])


def _set_due(stack: Stack, is_due: bool) -> None:
    with stack.edit() as record:
        record.is_due = is_due
