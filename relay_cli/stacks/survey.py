"""Learn what has happened to a stack on the remote: what merged, what closed, and what others pushed."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from relay_cli import forges
from relay_cli.errors import RelayError
from relay_cli.forges.model import Destination, PullId, PullRequest
from relay_cli.git import bases, changes, remotes, repository
from relay_cli.git.repository import commit_of, is_ancestor
from relay_cli.git.run import look_up
from relay_cli.projects import hosting, merged, watches, workspace
from relay_cli.projects.records import Project
from relay_cli.stacks.records import Revival, Stack
from relay_cli.store.locks import locked
from relay_cli.text import Progress


@dataclass
class Survey:
    base_tip: str
    target: Destination | None = None
    pushed: dict[str, str] = field(default_factory=dict)  # each branch's commit on the remote
    pulls: dict[str, PullRequest] = field(default_factory=dict)  # by slug

    def update_pull(self, slug: str, **changes: Any) -> None:
        """Change a layer's pull request on the forge, and keep what that answers."""
        assert self.target
        self.pulls[slug] = forges.update_pull(PullId(self.target.repository, self.pulls[slug].number), **changes)


def take(stack: Stack, report: Progress) -> Survey:
    """Record the layers that have merged, and reopen what GitHub closed. Raises where a person has to decide."""
    layers = stack.open_layers()
    published = [layer for layer in layers if layer.state().published]
    found = _fetch(stack, published, report)
    judged = (change.head for layer in layers for change in layer.state().evidence.changes())
    look_up(stack.project.repo, found.base_tip, *judged, *(merged.branch_tip(layer) or "" for layer in layers))
    found.target = hosting.destination(published[-1]) if published else None
    for layer in reversed(published):  # so that a child is never seen closed by a merge that is not seen
        if found.target and (known := layer.state().pr) and known.number:
            found.pulls[layer.slug] = forges.get_pull(PullId(found.target.repository, known.number))
    if any(pull.state != "open" for pull in found.pulls.values()):  # perhaps only since the fetch
        found = replace(_fetch(stack, published, report), target=found.target, pulls=found.pulls)
    _record_merges(stack, layers, found, report)
    if revival := stack.read().revival:
        _revive(stack, revival, found)
    for layer in stack.open_layers():
        if layer.is_archived:
            raise RelayError(
                f"the layer {layer.slug} is archived", f"relay restore {layer.slug}, or: {_drop(stack, layer)}"
            )
        if (pull := found.pulls.get(layer.slug)) and pull.state == "closed":
            if pull.base in found.pushed or layer.remote_branch not in found.pushed:
                message = f"{pull.url} was closed without merging. Reopen it, or drop the layer"
                raise RelayError(message, _drop(stack, layer))
            fork = workspace.change(layer, found.pushed[layer.remote_branch]).base
            _revive(stack, Revival(slug=layer.slug, branch=pull.base, commit=fork), found)
            report(f"{layer.slug}: reopened {pull.url}, which was closed when its base was deleted")
    return found


def _fetch(stack: Stack, published: list[Project], report: Progress) -> Survey:
    repo, chosen, pushed = stack.project.repo, stack.project.remotes, {}
    try:
        with locked(repository.locate(repo).lock):
            if chosen.push and published:
                pushed = _fetch_layers(repo, chosen.push, [layer.remote_branch for layer in published])
            if chosen.base:
                remotes.fetch(repo, chosen.base, stack.base)
    except remotes.Unreachable as error:
        if published:
            raise
        report(f"Using {stack.base} as last fetched: {error.message}")
    base = bases.known_commit(repo, chosen.base, stack.base)
    return Survey(base or stack.project.manifest.start_sha, pushed=pushed)


def _fetch_layers(repo: Path, remote: str, branches: list[str]) -> dict[str, str]:
    """Return every branch's commit on the remote, fetching those of the layers that are new here."""
    pushed = remotes.branches(repo, remote)
    tracked = {branch: remotes.tracking_ref(remote, branch) for branch in branches if branch in pushed}
    if new := [branch for branch, ref in tracked.items() if commit_of(repo, ref) != pushed[branch]]:
        remotes.fetch(repo, remote, *new)
        pushed |= {branch: commit_of(repo, tracked[branch]) or "" for branch in new}  # it may have moved in between
    return pushed


def _record_merges(stack: Stack, layers: list[Project], found: Survey, report: Progress) -> None:
    waiting: Project | None = None
    for layer in layers:
        pull = found.pulls.get(layer.slug)
        if waiting and not (pull or (layer.state().published and _base_touches(layer, waiting, found.base_tip))):
            continue
        has_landed = not (pull and pull.state == "open") and _has_landed(layer, found.base_tip)
        if not (has_landed or (pull and pull.state == "merged")):
            waiting = waiting or layer
            continue
        if pull and pull.base != stack.base and not has_landed:
            if carrier := _carrier(stack, layer, pull, found):
                _record_carried(stack, layer, carrier, report)
            else:
                _offer_again(stack, layer, pull, found, report)
                waiting = waiting or layer
            continue
        if waiting:
            message = f"{layer.slug} was merged out of order, before {waiting.slug}. Its change is on {stack.base}"
            raise RelayError(f"{message}, so take it out of the stack", _drop(stack, layer))
        if not (has_landed or layer.is_archived) and (left := merged.merge_status(layer, report).commits):
            _hand_up(layers, layer, pull)
            message = f"{layer.slug} merged without these commits: {', '.join(left)}. Move them to the next layer"
            raise RelayError(f"{message}, and reset {layer.manifest.branch} to what was pushed")
        stack.set_parts(stack.parts() | {layer.slug: True}, f"{layer.slug} merged")
        watches.stop(layer.slug)
        report(f"{layer.slug}: merged")


def _hand_up(layers: list[Project], layer: Project, pull: PullRequest | None) -> None:
    """Make the commits that missed a layer's merge the next layer's own, if that has them already."""
    for above in layers[layers.index(layer) + 1 :][:1]:
        if pull and is_ancestor(layer.repo, pull.head_sha, above.manifest.start_sha):
            with above.edit_manifest() as manifest:
                manifest.start_sha = pull.head_sha


def _carrier(stack: Stack, layer: Project, pull: PullRequest, found: Survey) -> Project | None:
    """Return the open layer whose pushed branch holds this one's change, and will take it to the base."""
    carrier = next((each for each in stack.open_layers() if each.remote_branch == pull.base), None)
    if not (carrier and (tip := found.pushed.get(pull.base))):
        return None
    is_whole = layer.is_archived or is_ancestor(layer.repo, merged.branch_tip(layer) or "", pull.head_sha)
    has_merge = pull.merge_sha and is_ancestor(layer.repo, pull.merge_sha, tip)
    return carrier if _has_landed(layer, tip) or (is_whole and has_merge) else None


def _record_carried(stack: Stack, layer: Project, carrier: Project, report: Progress) -> None:
    with stack.edit() as record:
        moved = {slug: carrier.slug for slug, into in record.carried.items() if into == layer.slug}
        record.carried |= {**moved, layer.slug: carrier.slug}
    stack.set_parts(stack.parts() | {layer.slug: True}, f"{layer.slug} merged into {carrier.slug}")
    watches.stop(layer.slug)
    report(f"{layer.slug}: merged into {carrier.slug}, and reaches {stack.base} with that")


def _offer_again(stack: Stack, layer: Project, pull: PullRequest, found: Survey, report: Progress) -> None:
    """Forget a pull request that merged where its change goes no further, so that the sync opens another."""
    branch, remote = layer.remote_branch, layer.remotes.push
    if remote and found.target and branch not in found.pushed:  # deleted at the merge, and the layer above needs it
        forge = forges.of(found.target.repository)
        remotes.fetch_refs(layer.repo, remote, forge.head_ref(pull.number))
        remotes.push(layer.repo, remote, remotes.Update(branch, pull.head_sha))
        found.pushed[branch] = pull.head_sha
        for slug, above in found.pulls.items():
            if above.base == branch and above.state == "closed":
                found.update_pull(slug, state="open")
    with layer.edit() as state:
        state.pr = None
    del found.pulls[layer.slug]
    news = f"{pull.url} merged into {pull.base}, not into {stack.base}, so it is offered again"
    layer.log("offered again", news)
    report(f"{layer.slug}: {news}")


def _base_touches(layer: Project, lowest: Project, base_tip: str) -> bool:
    """Return whether the base has changed any of a layer's files.

    If the base has changed none of a layer's files since the lowest open layer began, the layer is not in it.
    """
    repo, tip = layer.repo, merged.branch_tip(layer)
    own = changes.paths(repo, layer.manifest.start_sha, repository.tree_of(repo, tip)) if tip else []
    return not tip or not set(own).isdisjoint(changes.paths(repo, lowest.manifest.start_sha, base_tip))


def _has_landed(layer: Project, base_tip: str) -> bool:
    saved = layer.manifest.saved
    tip = merged.branch_tip(layer) or (saved and saved.tip)
    if not tip or tip == layer.manifest.start_sha:
        return False
    if is_ancestor(layer.repo, tip, base_tip):
        return merged.had_commits(layer, tip)
    return changes.landed(layer.repo, workspace.change(layer, tip), base_tip)


def _revive(stack: Stack, revival: Revival, found: Survey) -> None:
    """Put a deleted base branch back for a moment, to reopen the pull request above it.

    A closed pull request cannot be reopened or retargeted while its base is missing, nor after a force-push.
    """
    repo, remote, pull = stack.project.repo, stack.project.remotes.push, found.pulls.get(revival.slug)
    assert remote
    with stack.edit() as record:
        record.revival = revival
    if pull and found.target and pull.base == revival.branch:
        slugs = [layer.slug for layer in stack.open_layers()]
        below = stack.open_layers()[: slugs.index(revival.slug)][-1:]
        remotes.push(repo, remote, remotes.Update(revival.branch, revival.commit))
        if pull.state == "closed":
            found.update_pull(revival.slug, state="open")
        found.update_pull(revival.slug, base=below[0].remote_branch if below else stack.base)
    remotes.delete(repo, remote, revival.branch, revival.commit)
    with stack.edit() as record:
        record.revival = None


def _drop(stack: Stack, layer: Project) -> str:
    return f"relay stack drop {stack.slug} {layer.slug}"
