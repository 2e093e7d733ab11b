"""Prove a branch that belongs to no project."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from relay_cli.checkouts.checkout import Checkout
from relay_cli.checkouts.consent import Confirm
from relay_cli.checks import planning
from relay_cli.errors import RelayError
from relay_cli.git import bases, changes, remotes, repository, worktrees
from relay_cli.git.run import query
from relay_cli.projects import settings
from relay_cli.proof import explanations, prover
from relay_cli.proof.request import Request
from relay_cli.proof.verdict import Verdict
from relay_cli.store import caller
from relay_cli.text import Progress, listed


@dataclass(frozen=True)
class Proved:
    verdict: Verdict
    repo: Path
    branch: str  # or the commit, where there is none
    base: str


def prove(here: Path, base: str | None, report: Progress, confirm: Confirm, retries: bool = True) -> Proved:
    """Judge the commits of the checked-out branch. The settings are the base's, so the branch cannot weaken them."""
    repo = repository.locate(here)
    top, head = Path(query(here, "rev-parse", "--show-toplevel") or repo.root), repository.commit_of(here, "HEAD")
    name, tip = find_base(repo.root, here, base)
    if head is None or not query(repo.root, "merge-base", head, tip):
        raise RelayError(f"this branch shares no commit with {name}", "git fetch --unshallow, if the clone is shallow")
    change, found = changes.of(repo.root, head, tip), settings.read(repo.root, name, tip)
    if change.base == head:
        raise RelayError(
            f"there is nothing to prove: this branch has no commit that {name} lacks", "relay prove --base REF"
        )
    if dirty := worktrees.uncommitted(top):
        report(f"warning: only commits are proved, and these are not committed: {listed(dirty)}")
    changed = changes.paths(repo.root, change.base, change.tree)
    planned = planning.for_tree(repo.root, found.config, found.source, tip, change.tree, changed)
    checkout = Checkout(repo.root, top, found.main, is_watched_by_agent=not caller.is_person())
    branch = repository.current_branch(top) or head[:10]
    made = prover.prove(Request(checkout, change, planned, found.config, tip, report, confirm=confirm, retries=retries))
    given = explanations.that_hold(repo.root, made, found.config.proof, branch)
    return Proved(Verdict(made, given), repo.root, branch, name)


def explain(proved: Proved, ids: Sequence[str], reason: str, by_person: bool) -> None:
    explanations.remember(proved.repo, explanations.give(proved.verdict.report, ids, reason, by_person), proved.branch)


def find_base(repo: Path, here: Path, name: str | None) -> tuple[str, str]:
    """The base's name and commit, as last fetched."""
    remote = remotes.choose(repo).base
    if name is None:
        trunk = bases.known_trunk(repo, remote, here, "")
        return trunk.branch, trunk.commit
    if commit := repository.commit_of(here, name) or (remote and repository.commit_of(here, f"{remote}/{name}")):
        return name, commit
    raise RelayError(
        f"--base {name} is not a branch, tag or commit of this repository", "git fetch, or: git branch --all"
    )
