"""Tell a layer's own commits from those of the layers below, however the layer came by those."""

from collections.abc import Sequence
from itertools import pairwise

from relay_cli.git import changes, remotes, repository
from relay_cli.git.repository import commit_of, is_ancestor
from relay_cli.git.run import git
from relay_cli.projects import catalog
from relay_cli.projects.records import Project
from relay_cli.stacks.records import Stack
from relay_cli.stacks.survey import Survey


def tips_below(stack: Stack, found: Survey) -> dict[str, list[str]]:
    """Return, for each open layer, where the branches below it stand and have stood. Ask before any of them moves."""
    record, parts = stack.read(), stack.parts()
    order = list(parts)
    below = {
        slug: [
            *(lower for lower in order[: order.index(slug)] if record.carried.get(lower) != slug),
            *(dropped for dropped, above in record.dropped.items() if slug in above and dropped not in parts),
        ]
        for slug in order
        if not (parts[slug] or slug in record.reordered)  # in a new order, those below may hold its own commits
    }
    lowers = filter(None, map(catalog.lookup, {lower for each in below.values() for lower in each}))
    remote = stack.project.remotes.push
    tips = {lower.slug: _tips(lower, parts.get(lower.slug, False), found, remote) for lower in lowers}
    return {slug: [tip for lower in each for tip in tips.get(lower, ())] for slug, each in below.items()}


def since(layer: Project, tip: str, bases: Sequence[str | None], lower_tips: list[str]) -> str:
    """Return the commit after which the layer's commits are its own.

    After a squash, the base cannot say that. The recorded start can, unless somebody moved the layer by hand.
    """
    repo, last = layer.repo, layer.state().published
    known = list(dict.fromkeys(filter(None, (layer.manifest.start_sha, last.base if last else None, *bases))))
    forks = git(repo, "merge-base", "--all", tip, *dict.fromkeys([*known, *lower_tips])).split()
    if lower_tips and not set(forks) <= set(known):
        history = repository.reflog(repo, layer.manifest.branch)
        own = {commit for commit, what in history if repository.made_a_commit(commit, what)}.intersection(forks)
        if own:  # a branch that is below it now was once above it
            others = [each for each in lower_tips if not any(is_ancestor(repo, commit, each) for commit in own)]
            forks = git(repo, "merge-base", "--all", tip, *known, *others).split()
    # A branch that its base was merged into has several, and a rebase takes one.
    return forks[0] if len(forks) == 1 else changes.scratch_commit(repo, f"{forks[0]}^{{tree}}", *forks)


def _tips(layer: Project, has_merged: bool, found: Survey, remote: str | None) -> list[str]:
    repo, manifest, last = layer.repo, layer.manifest, layer.state().published
    pull = found.pulls.get(layer.slug)
    history = repository.reflog(repo, manifest.branch)
    # What a reset took off the branch may have been moved up on purpose, so only rewritten commits count.
    rewritten = [old for (_, what), (old, _) in pairwise(history) if what.startswith(("commit (amend)", "rebase"))]
    sent = [last and last.head, pull and pull.head_sha]
    named = [f"refs/heads/{manifest.branch}", manifest.saved and manifest.saved.tip]
    if remote and last:
        named.append(remotes.tracking_ref(remote, layer.remote_branch))
    present = dict.fromkeys(commit for name in (*sent, *named) if name and (commit := commit_of(repo, name)))
    # A commit made on its branch after the merge is not in the base.
    safe = [tip for tip in present if not has_merged or tip in sent or changes.has_merged(repo, tip, found.base_tip)]
    return [*safe, *rewritten]
